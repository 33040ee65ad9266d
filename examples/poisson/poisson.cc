// The forward model of Aristoff and Bangerth's benchmark (SIAM Review 65(4), 2023):
// −∇·(a ∇u) = 10 on the unit square with u = 0 on its edge, where a is constant on each of 8 × 8
// squares. Bilinear elements on a 32 × 32 mesh give u, which is read at 13 × 13 points.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

#include "retrodict/model.h"

namespace {

constexpr int kCells = 32, kSquares = 8, kSensors = 13;  // each along one side
constexpr int kInputs = kSquares * kSquares, kOutputs = kSensors * kSensors;
constexpr int kUnknowns = (kCells - 1) * (kCells - 1);
constexpr int kBand = kCells;  // a node's farthest neighbour is one row up and one along
constexpr double kSource = 10;

/// Values at the unknowns, then a spare place that stands for every node on the edge.
constexpr int kEdge = kUnknowns;
template <int Width>
using Field = std::vector<std::array<double, Width>>;

/// A cell's nodes, anticlockwise from the lower left.
std::array<int, 4> corners(int i, int j) {
  const auto node = [](int x, int y) {
    return x % kCells == 0 || y % kCells == 0 ? kEdge : (x - 1) + (kCells - 1) * (y - 1);
  };
  return {node(i, j), node(i + 1, j), node(i + 1, j + 1), node(i, j + 1)};
}

/// Calls visit(square, row, column, entry) for each entry of each cell's stiffness at a = 1.
template <class Visit>
void for_each_stiffness(Visit visit) {
  constexpr double kByDistance[] = {4.0 / 6, -1.0 / 6, -2.0 / 6, -1.0 / 6};
  constexpr int kCellsInSquare = kCells / kSquares;
  for (int j = 0; j < kCells; ++j) {
    for (int i = 0; i < kCells; ++i) {
      const int square = i / kCellsInSquare + kSquares * (j / kCellsInSquare);
      const std::array<int, 4> nodes = corners(i, j);
      for (int a = 0; a < 4; ++a) {
        for (int b = 0; b < 4; ++b) {
          if (nodes[a] == kEdge || nodes[b] == kEdge) continue;
          visit(square, nodes[a], nodes[b], kByDistance[(a - b + 4) % 4]);
        }
      }
    }
  }
}

/// Calls visit(sensor, node, weight) for the interpolation of u at each sensor; y runs fastest.
template <class Visit>
void for_each_sensor_weight(Visit visit) {
  for (int sensor = 0; sensor < kOutputs; ++sensor) {
    const int across = 1 + sensor / kSensors, up = 1 + sensor % kSensors;
    const double x = kCells * across / (kSensors + 1.0), y = kCells * up / (kSensors + 1.0);
    const int i = static_cast<int>(x), j = static_cast<int>(y);
    const double s = x - i, t = y - j;
    const std::array<int, 4> nodes = corners(i, j);
    const double weights[] = {(1 - s) * (1 - t), s * (1 - t), s * t, (1 - s) * t};
    for (int a = 0; a < 4; ++a) visit(sensor, nodes[a], weights[a]);
  }
}

/// The stiffness matrix A = L D Lᵀ and the solution of A u = f, at the latest coefficients.
class Solution {
 public:
  /// False where A is not positive definite. The adjoint at the same point factorises nothing.
  bool update(const double* coefficients) {
    if (valid_ && std::equal(at_.begin(), at_.end(), coefficients)) return true;
    std::copy_n(coefficients, kInputs, at_.begin());
    band_.assign(kUnknowns + kBand, {});
    for_each_stiffness([&](int square, int row, int column, double entry) {
      if (row >= column) band_[column][row - column] += at_[square] * entry;
    });
    valid_ = factorise();
    if (!valid_) {
      std::puts("the stiffness matrix is not positive definite");
      return false;
    }
    u_.assign(kUnknowns + 1, {kSource / (kCells * kCells)});
    solve<1>(u_);
    return true;
  }

  void observe(double* outputs) const {
    std::fill_n(outputs, kOutputs, 0.0);
    for_each_sensor_weight(
        [&](int sensor, int node, double w) { outputs[sensor] += w * u_[node][0]; });
  }

  /// ∂u/∂a_k = −A⁻¹ A_k u, for all k in one pass over the factors.
  void jacobian(double* entries) const {
    Field<kInputs> change(kUnknowns + 1);
    for_each_stiffness([&](int square, int row, int column, double entry) {
      change[row][square] -= entry * u_[column][0];
    });
    solve<kInputs>(change);
    std::fill_n(entries, kOutputs * kInputs, 0.0);
    for_each_sensor_weight([&](int sensor, int node, double w) {
      for (int k = 0; k < kInputs; ++k) entries[sensor * kInputs + k] += w * change[node][k];
    });
  }

  /// With A λ = the weights spread onto the nodes, the gradient is −λᵀ A_k u.
  void gradient(const double* weights, double* gradient) const {
    Field<1> adjoint(kUnknowns + 1);
    for_each_sensor_weight(
        [&](int sensor, int node, double w) { adjoint[node][0] += w * weights[sensor]; });
    solve<1>(adjoint);
    std::fill_n(gradient, kInputs, 0.0);
    for_each_stiffness([&](int square, int row, int column, double entry) {
      gradient[square] -= adjoint[row][0] * entry * u_[column][0];
    });
  }

 private:
  bool factorise() {
    for (int column = 0; column < kUnknowns; ++column) {
      const std::array<double, kBand + 1> below = band_[column];
      if (!(below[0] > 0) || std::isinf(below[0])) return false;
      for (int k = 1; k <= kBand; ++k) {
        const double factor = band_[column][k] = below[k] / below[0];
        for (int r = k; r <= kBand; ++r) band_[column + k][r - k] -= factor * below[r];
      }
    }
    return true;
  }

  template <int Width>
  void solve(Field<Width>& b) const {
    const auto reach = [](int column) { return std::min(kBand, kUnknowns - 1 - column); };
    for (int column = 0; column < kUnknowns; ++column) {
      const std::array<double, Width> known = b[column];
      for (int k = 1; k <= reach(column); ++k) {
        for (int w = 0; w < Width; ++w) b[column + k][w] -= band_[column][k] * known[w];
      }
    }
    for (int column = kUnknowns - 1; column >= 0; --column) {
      std::array<double, Width> value = b[column];
      for (double& each : value) each /= band_[column][0];
      for (int k = reach(column); k >= 1; --k) {
        for (int w = 0; w < Width; ++w) value[w] -= band_[column][k] * b[column + k][w];
      }
      b[column] = value;
    }
    b[kEdge] = {};
  }

  std::array<double, kInputs> at_{};
  bool valid_ = false;
  Field<kBand + 1> band_;  ///< band_[c][k] is row c + k of column c: D at k = 0, and L below it
  Field<1> u_;
};

Solution solution;

}  // namespace

int retrodict_model(int* input_count, int* output_count, int* batch) {
  *input_count = kInputs;
  *output_count = kOutputs;
  *batch = 16;
  return RETRODICT_MODEL_VERSION;
}

int retrodict_evaluate(int count, const double* inputs, double* outputs) {
  for (int p = 0; p < count; ++p) {
    if (!solution.update(inputs + p * kInputs)) return 1;
    solution.observe(outputs + p * kOutputs);
  }
  return 0;
}

int retrodict_jacobian(int count, const double* inputs, double* outputs, double* jacobians) {
  for (int p = 0; p < count; ++p) {
    if (retrodict_evaluate(1, inputs + p * kInputs, outputs + p * kOutputs) != 0) return 1;
    solution.jacobian(jacobians + p * kOutputs * kInputs);
  }
  return 0;
}

int retrodict_adjoint(int count, const double* inputs, const double* weights, double* gradients) {
  for (int p = 0; p < count; ++p) {
    if (!solution.update(inputs + p * kInputs)) return 1;
    solution.gradient(weights + p * kOutputs, gradients + p * kInputs);
  }
  return 0;
}
