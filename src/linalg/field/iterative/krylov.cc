#include "linalg/field/iterative/krylov.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "linalg/blocked.h"

namespace retrodict::impl {
namespace {

/// Of the residual, relative. The error of a quadrature is about the square of it.
constexpr double kSolveTolerance = 1e-8, kQuadratureTolerance = 1e-5;
constexpr size_t kMostIterations = 400;

/// The coefficients of conjugate gradients for one right side.
struct Recurrence {
  double first_square = 0, square = 0;  ///< of the residual
  Vector steps, ratios;                 ///< α and β
  bool done = false;

  /// The Lanczos matrix that they amount to (Saad 2003).
  Matrix tridiagonal() const {
    Matrix t(steps.size(), steps.size());
    for (size_t i = 0; i < steps.size(); ++i) {
      t(i, i) = 1 / steps[i] + (i > 0 ? ratios[i - 1] / steps[i - 1] : 0);
      if (i > 0) t(i, i - 1) = t(i - 1, i) = std::sqrt(ratios[i - 1]) / steps[i - 1];
    }
    return t;
  }
};

struct Iterated {
  Matrix solutions;
  std::vector<Recurrence> recurrences;
};

Iterated conjugate_gradients(const SymmetricProduct& product, Matrix residuals, double tolerance) {
  Iterated found{Matrix(residuals.rows(), residuals.cols()),
                 std::vector<Recurrence>(residuals.rows())};
  for (size_t k = 0; k < residuals.rows(); ++k) {
    Recurrence& own = found.recurrences[k];
    own.first_square = own.square = dot(residuals.row(k), residuals.row(k));
    own.done = !std::isnormal(own.square);
  }
  Matrix directions = residuals;
  for (size_t step = 0;
       step < kMostIterations && !std::ranges::all_of(found.recurrences, &Recurrence::done);
       ++step) {
    const Matrix images = product(directions);
    parallel_for(residuals.rows(), 3.0 * residuals.cols(), [&](size_t k) {
      Recurrence& own = found.recurrences[k];
      if (own.done) return;
      const std::span<double> x = found.solutions.row(k), r = residuals.row(k),
                              p = directions.row(k);
      const double alpha = own.steps.emplace_back(own.square / dot(p, images.row(k)));
      for (size_t i = 0; i < x.size(); ++i) {
        x[i] += alpha * p[i];
        r[i] -= alpha * images(k, i);
      }
      const double square = dot(r, r), beta = own.ratios.emplace_back(square / own.square);
      for (size_t i = 0; i < x.size(); ++i) p[i] = r[i] + beta * p[i];
      own.square = square;
      own.done = square <= tolerance * tolerance * own.first_square;
    });
  }
  return found;
}

}  // namespace

Matrix solve_iteratively(const SymmetricProduct& product, Matrix rows) {
  auto [solutions, recurrences] = conjugate_gradients(product, std::move(rows), kSolveTolerance);
  for (size_t k = 0; k < recurrences.size(); ++k) {
    if (!recurrences[k].done || !std::isfinite(recurrences[k].square))
      std::ranges::fill(solutions.row(k), kNaN);
  }
  return solutions;
}

void LogDeterminant::add_forms(const Matrix& rows, Vector& logs, Vector& plain) const {
  for (const Recurrence& own :
       conjugate_gradients(product_, rows, kQuadratureTolerance).recurrences) {
    const bool usable = own.done && !own.steps.empty();
    const auto logarithm = [](double value) { return std::log(value); };
    logs.push_back(usable ? own.first_square *
                                symmetric_spectrum(own.tridiagonal()).map(logarithm)(0, 0)
                          : kNaN);
    plain.push_back(usable ? own.first_square * (1 / own.steps[0] - 1) : kNaN);
  }
}

void LogDeterminant::probe(size_t count) {
  for (size_t done = 0; done < count; done += batch_) {
    Random random = random_.child(streams_++);
    const size_t rows = std::min(batch_, count - done);
    Matrix signs(rows, size_, random.uniforms(rows * size_));
    for (double& sign : signs.values()) sign = sign < 0.5 ? -1 : 1;
    if (!basis_.empty()) {
      const Matrix along = blocked_product(signs, MatrixView(basis_).transposed());
      signs = std::move(signs) - blocked_product(along, basis_);
    }
    add_forms(signs, logs_, plain_);
  }
}

void LogDeterminant::deflate(size_t rank) {
  constexpr int kPowers = 2;
  Matrix span(rank, size_);
  for (size_t first = 0; first < rank; first += batch_) {
    Matrix rows = random_.child(streams_++).normals(std::min(batch_, rank - first), size_);
    for (int k = 0; k < kPowers; ++k) rows = product_(rows) - rows;
    std::ranges::copy(rows.values(), span.row(first).data());
  }
  span = orthonormal_rows(span);
  basis_ = orthonormal_rows(span);
  logs_ = plain_ = deflated_logs_ = deflated_plain_ = {};
  for (size_t first = 0; first < basis_.rows(); first += batch_) {
    add_forms(basis_.row_block(first, std::min(batch_, basis_.rows() - first)), deflated_logs_,
              deflated_plain_);
  }
}

// The regression of the probes' logs on their plain forms, at the mean that those should have.
LogDeterminant::Estimate LogDeterminant::estimate() const {
  const double count = logs_.size(), log_mean = sum(logs_) / count, mean = sum(plain_) / count;
  const Vector y = logs_ - Vector(logs_.size(), log_mean), x = plain_ - Vector(logs_.size(), mean);
  const double rounding = std::numeric_limits<double>::epsilon() * size_;
  const double spread = dot(x, x) + count * rounding * rounding, slope = dot(x, y) / spread;
  const double gap = -sum(deflated_plain_) - mean;
  const double variance = std::pow(norm(y - slope * x), 2) / (count - 2);
  return {sum(deflated_logs_) + log_mean + slope * gap,
          std::sqrt(variance * (1 / count + gap * gap / spread))};
}

}  // namespace retrodict::impl
