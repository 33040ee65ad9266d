#include "problem/target/data_pull.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

/// Beyond these, the whole precision costs more than the search that it prepares.
constexpr size_t kMostDenseDimension = 200;
constexpr double kMostRootEntries = 2e7;
constexpr double kStep = 1e-4;  // of the prior's spread

size_t width_of(const ParameterBlock& block) { return block.joint ? block.size / block.rows : 1; }

/// −∇² of the log-likelihood: its Fisher information, or else differences of its gradient.
Matrix whole_precision(const Target& likelihood, const Vector& point, const Vector& gradient) {
  if (likelihood.traits().has_information) {
    const Matrix root = likelihood.linearise(Matrix::repeat(point))[0].root;
    return transpose(root) * root;
  }
  const Vector steps = kStep * likelihood.traits().scale;
  const Evaluation nudged =
      likelihood.evaluate(shifted(Matrix::diagonal(steps), point), Target::Extra::gradient);
  Matrix precision(point.size(), point.size());
  for (size_t j = 0; j < point.size(); ++j) {
    if (!std::isfinite(nudged.log_likelihood[j])) continue;
    precision.set_column(j, (0.5 / steps[j]) * (gradient - nudged.gradient.column(j)));
  }
  return precision + transpose(precision);
}

/// The squares on the diagonal of a precision, one under another.
Matrix squares_of(const Matrix& precision, const ParameterBlock& block) {
  const size_t width = width_of(block);
  Matrix squares(block.size, width);
  for (size_t i = 0; i < block.size; ++i) {
    for (size_t j = 0; j < width; ++j)
      squares(i, j) = precision(block.first + i, block.first + i / width * width + j);
  }
  return squares;
}

/// The same from differences that move one column of every row at once, with random signs (Bekas,
/// Kokiopoulou and Saad 2007). That is exact where no observation depends on two rows.
Matrix probed_squares(const Target& likelihood, const Vector& point, const Vector& gradient,
                      const ParameterBlock& block) {
  const size_t width = width_of(block), probes = block.size == width ? 1 : 16;
  Random random(0);
  Matrix squares(block.size, width);
  for (size_t j = 0; j < width; ++j) {
    Matrix steps(point.size(), probes);
    for (size_t i = block.first + j; i < block.first + block.size; i += width) {
      for (double& step : steps.row(i))
        step = ((random.bits() & 1) != 0 ? kStep : -kStep) * likelihood.traits().scale[i];
    }
    const Evaluation nudged = likelihood.evaluate(shifted(steps, point), Target::Extra::gradient);
    for (size_t p = 0; p < probes; ++p) {
      if (!std::isfinite(nudged.log_likelihood[p])) continue;
      for (size_t i = 0; i < block.size; ++i) {
        const size_t at = block.first + i, moved = block.first + i / width * width + j;
        squares(i, j) += (gradient[at] - nudged.gradient(at, p)) / (probes * steps(moved, p));
      }
    }
  }
  return squares;
}

DataPull pull_on(const ParameterBlock& block, const Matrix& squares, const Vector& point,
                 const Vector& gradient) {
  const auto positive = [](double value) { return std::max(value, 0.0); };
  const size_t width = width_of(block);
  DataPull data;
  for (size_t first = 0; first < block.size; first += width) {
    Matrix square = squares.row_block(first, width);
    square = width == 1 ? Matrix(1, 1, positive(square(0, 0)))
                        : symmetric_spectrum(0.5 * (square + transpose(square))).map(positive);
    const auto part = [&](const Vector& whole) {
      const auto begin = whole.begin() + block.first + first;
      return Vector(begin, begin + width);
    };
    append(data.precision, square.values());
    append(data.pull, part(gradient) + square * part(point));
  }
  return data;
}

}  // namespace

std::vector<DataPull> data_pulls(const Target& likelihood, const Vector& point,
                                 const std::vector<ParameterBlock>& blocks) {
  const Evaluation local = likelihood.evaluate(Matrix::repeat(point), Target::Extra::gradient);
  if (!std::isfinite(local.log_likelihood[0])) return {};
  const Vector& gradient = local.gradient.values();
  const TargetTraits& traits = likelihood.traits();
  const bool whole =
      !traits.exact_gradient || (point.size() <= kMostDenseDimension &&
                                 1.0 * traits.information_rows * point.size() <= kMostRootEntries);
  const Matrix precision = whole ? whole_precision(likelihood, point, gradient) : Matrix();
  std::vector<DataPull> pulls;
  pulls.reserve(blocks.size());
  for (const ParameterBlock& block : blocks) {
    pulls.push_back(pull_on(
        block,
        whole ? squares_of(precision, block) : probed_squares(likelihood, point, gradient, block),
        point, gradient));
  }
  return pulls;
}

}  // namespace retrodict::impl
