#include "linalg/field/circulant.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"

namespace retrodict::impl {
namespace {

/// Beyond this many points on the torus, threads share each transform and not the batch, so that
/// memory does not grow with their number.
constexpr size_t kMostPrivateTorus = 1 << 20;

/// Two real fields share one complex transform, as its real and imaginary parts.
using Pair = std::array<Vector, 2>;

/// Calls body(first, parts) for the first row of each pair, with working memory that is 0.
void for_each_pair(size_t rows, const Fft& fft, const std::function<void(size_t, Pair&)>& body) {
  const double cost = fft.size() > kMostPrivateTorus ? 1 : fft.nanoseconds();
  parallel_ranges((rows + 1) / 2, cost, [&](size_t first, size_t last) {
    Pair parts;
    for (size_t pair = first; pair < last; ++pair) {
      for (Vector& part : parts) part.assign(fft.size(), 0);
      body(2 * pair, parts);
    }
  });
}

double magnitude_of(std::span<const double> values) {
  double most = 0;
  for (const double value : values) most = std::max(most, std::abs(value));
  return std::isnormal(most) ? most : 1;
}

}  // namespace

Extents extents_of(const FieldLayout& layout) {
  Extents extents{1, 1, 1};
  std::ranges::copy(layout.grid, extents.begin());
  return extents;
}

Extents Circulant::doubled(const FieldLayout& layout) {
  Extents torus = extents_of(layout);
  for (size_t& extent : torus) extent = fft_length(2 * extent - 2);
  return torus;
}

Circulant::Lags Circulant::lags_of(const Kernel& kernel, const FieldLayout& layout,
                                   const Extents& torus) {
  Matrix line(layout.dimensions(), torus[0] / 2 + 1);
  for (size_t i = 0; i < line.cols(); ++i) line(0, i) = i * layout.spacing[0];
  return [&kernel, &layout, line](size_t second, size_t third, std::span<double> out) {
    Vector point(layout.dimensions());
    for (size_t d = 1; d < point.size(); ++d)
      point[d] = (d == 1 ? second : third) * layout.spacing[d];
    kernel.add_covariances(point, line, 1, out);
  };
}

Circulant::Circulant(const FieldLayout& layout, const Extents& torus, const Lags& lags)
    : corner_(extents_of(layout)), fft_(torus), eigenvalues_(fft_.size()) {
  places_.reserve(layout.size());
  const std::uint32_t across = corner_[0], down = corner_[1];
  for (const std::uint32_t cell : layout.cells) {
    const std::uint32_t line = cell / across;
    places_.push_back(cell % across + torus[0] * (line % down + torus[1] * (line / down)));
  }
  const size_t half = torus[0] / 2 + 1, halves = torus[1] / 2 + 1;
  parallel_for(halves * (torus[2] / 2 + 1), 5.0 * half, [&](size_t task) {
    const size_t second = task % halves, third = task / halves;
    Vector line(torus[0]);
    lags(second, third, std::span(line).first(half));
    for (size_t i = 0; i < half; ++i) line[i] /= fft_.size();
    for (size_t i = half; i < torus[0]; ++i) line[i] = line[torus[0] - i];
    for (const size_t j : {second, (torus[1] - second) % torus[1]}) {
      for (const size_t k : {third, (torus[2] - third) % torus[2]})
        std::ranges::copy(line, &eigenvalues_[torus[0] * (j + torus[1] * k)]);
    }
  });
  Vector imaginary(fft_.size());
  fft_.forward(eigenvalues_, imaginary, torus);
}

Matrix Circulant::multiply(const Matrix& fields) const {
  Matrix products(fields.rows(), fields.cols());
  for_each_pair(fields.rows(), fft_, [&](size_t first, Pair& parts) {
    const size_t count = std::min<size_t>(2, fields.rows() - first);
    // Each is scaled to 1, or the rounding of one could swamp the other.
    std::array<double, 2> scales{};
    for (size_t k = 0; k < count; ++k) {
      const std::span<const double> field = fields.row(first + k);
      const double inverse = 1 / (scales[k] = magnitude_of(field));
      for (size_t i = 0; i < field.size(); ++i) parts[k][places_[i]] += inverse * field[i];
    }
    fft_.forward(parts[0], parts[1], corner_);
    for (Vector& part : parts) {
      for (size_t i = 0; i < part.size(); ++i) part[i] *= eigenvalues_[i];
    }
    fft_.backward(parts[0], parts[1], corner_);
    for (size_t k = 0; k < count; ++k) {
      for (size_t i = 0; i < places_.size(); ++i)
        products(first + k, i) = scales[k] * parts[k][places_[i]];
    }
  });
  return products;
}

Matrix Circulant::draw(size_t count, const Random& random) const {
  Matrix draws(count, places_.size());
  Vector roots = eigenvalues_;
  for (double& root : roots) root = std::sqrt(std::max(root, 0.0));
  for_each_pair(count, fft_, [&](size_t first, Pair& parts) {
    Random own = random.child(first);
    for (Vector& part : parts) {
      part = own.normals(fft_.size());
      for (size_t i = 0; i < part.size(); ++i) part[i] *= roots[i];
    }
    fft_.backward(parts[0], parts[1], corner_);
    for (size_t k = 0; k < 2 && first + k < count; ++k) {
      for (size_t i = 0; i < places_.size(); ++i) draws(first + k, i) = parts[k][places_[i]];
    }
  });
  return draws;
}

}  // namespace retrodict::impl
