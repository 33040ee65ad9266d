#include "linalg/field/scattered_sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/linalg.h"
#include "core/parallel.h"
#include "linalg/blocked.h"
#include "linalg/field/field_kernels.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostFactorised = 4096, kNeighbours = 50;
constexpr size_t kUsualSteps = 5, kMostLanczosSteps = 60;
constexpr double kRootTolerance = 1e-3;  ///< relative, of the last step: the next is far smaller
constexpr double kJitter = 1e-10;        ///< of the variance, since C may be singular to rounding

/// The Lanczos process from one vector z, for M^½ z.
class LanczosRoot {
 public:
  explicit LanczosRoot(std::span<const double> start) : length_(norm(start)) {
    basis_.push_back((1 / length_) * Vector(start.begin(), start.end()));
  }

  const Vector& latest() const { return basis_.back(); }

  /// Takes M times the latest vector. True once the root has settled.
  bool advance(Vector image) {
    const size_t size = basis_.size();
    diagonal_.push_back(dot(image, latest()));
    for (const Vector& vector : basis_) image = image - dot(image, vector) * vector;
    Matrix tridiagonal = Matrix::diagonal(diagonal_);
    for (size_t i = 1; i < size; ++i)
      tridiagonal(i, i - 1) = tridiagonal(i - 1, i) = beside_[i - 1];
    Vector before = std::move(coefficients_);
    before.push_back(0);
    coefficients_ = symmetric_spectrum(tridiagonal)
                        .map([](double value) { return std::sqrt(std::max(value, 0.0)); })
                        .column(0);
    beside_.push_back(norm(image));
    basis_.push_back((beside_.back() > 0 ? 1 / beside_.back() : 0) * std::move(image));
    return norm(coefficients_ - before) < kRootTolerance * norm(coefficients_);
  }

  Vector root() const {
    Vector total(latest().size());
    for (size_t i = 0; i < coefficients_.size(); ++i)
      total = std::move(total) + (length_ * coefficients_[i]) * basis_[i];
    return total;
  }

 private:
  double length_;
  std::vector<Vector> basis_;
  Vector diagonal_, beside_, coefficients_;
};

}  // namespace

ScatteredSampler::ScatteredSampler(const FieldLayout& layout, const Kernel& kernel)
    : layout_(layout), kernel_(kernel) {
  if (layout.size() <= kMostFactorised) return;
  // In a random order, the neighbours of the early points are far off, and carry the long scales.
  const Indices order = Random(0).permutation(layout.size());
  const Matrix ordered = layout.points.columns(order);
  rows_.resize(layout.size());
  parallel_for(layout.size(), 2.0 * layout.size(),
               [&](size_t rank) { rows_[rank] = row_for(order, rank, ordered); });
}

double ScatteredSampler::nanoseconds(size_t size, double product) {
  return size <= kMostFactorised ? 0.04 * size * size : kUsualSteps * product;
}

Matrix ScatteredSampler::factor_of(const Indices& elements) const {
  const Matrix points = layout_.points.columns(elements);
  for (double jitter = kJitter;; jitter *= 10) {
    Matrix lower(elements.size(), elements.size());
    for (size_t i = 0; i < elements.size(); ++i) {
      kernel_.add_covariances(points.column(i), points, 1, lower.row(i).first(i + 1));
      lower(i, i) += kernel_.nugget + jitter * kernel_.variance();
    }
    if (blocked_cholesky(lower) || jitter > 1) return lower;
  }
}

ScatteredSampler::Row ScatteredSampler::row_for(const Indices& order, size_t rank,
                                                const Matrix& ordered) const {
  Vector squares(rank);
  for (size_t d = 0; d < ordered.rows(); ++d) {
    field_kernels().add_squares(ordered.row(d).data(), ordered(d, rank),
                                1 / kernel_.terms[0].lengths[d], squares.data(), rank);
  }
  Indices nearest(rank);
  std::iota(nearest.begin(), nearest.end(), 0);
  const size_t count = std::min(rank, kNeighbours);
  std::ranges::partial_sort(nearest, nearest.begin() + count, {},
                            [&](size_t k) { return squares[k]; });
  nearest.resize(count);
  nearest.push_back(rank);
  Row row{pick(order, nearest), Vector(count + 1)};
  row.weights.back() = 1;
  row.weights = solve_lower_transposed(factor_of(row.elements), row.weights);
  return row;
}

Matrix ScatteredSampler::whitened_product(const Matrix& fields, const Product& product) const {
  Matrix spread(fields.rows(), fields.cols()), images(fields.rows(), fields.cols());
  for (size_t k = 0; k < fields.rows(); ++k) {
    for (size_t r = 0; r < rows_.size(); ++r) {
      for (size_t j = 0; j < rows_[r].elements.size(); ++j)
        spread(k, rows_[r].elements[j]) += rows_[r].weights[j] * fields(k, r);
    }
  }
  spread = product(spread) + (kJitter * kernel_.variance()) * spread;
  for (size_t k = 0; k < fields.rows(); ++k) {
    for (size_t r = 0; r < rows_.size(); ++r) {
      for (size_t j = 0; j < rows_[r].elements.size(); ++j)
        images(k, r) += rows_[r].weights[j] * spread(k, rows_[r].elements[j]);
    }
  }
  return images;
}

std::optional<Matrix> ScatteredSampler::whitened_roots(const Matrix& normals,
                                                       const Product& product) const {
  std::vector<LanczosRoot> roots;
  for (size_t k = 0; k < normals.rows(); ++k) roots.emplace_back(normals.row(k));
  Matrix fields = normals;
  for (size_t step = 0; step < kMostLanczosSteps; ++step) {
    for (size_t k = 0; k < roots.size(); ++k)
      std::ranges::copy(roots[k].latest(), fields.row(k).data());
    fields = whitened_product(fields, product);
    size_t settled = 0;
    for (size_t k = 0; k < roots.size(); ++k)
      settled += roots[k].advance({fields.row(k).begin(), fields.row(k).end()}) ? 1 : 0;
    if (settled < roots.size()) continue;
    for (size_t k = 0; k < roots.size(); ++k)
      std::ranges::copy(roots[k].root(), fields.row(k).data());
    return fields;
  }
  return std::nullopt;
}

Matrix ScatteredSampler::draw(size_t count, Random random, const Product& product) const {
  const Matrix normals = random.normals(count, layout_.size());
  const std::optional<Matrix> roots =
      rows_.empty() ? std::nullopt : whitened_roots(normals, product);
  if (!roots) {
    const Matrix& lower = lower_.get([&] {
      Indices all(layout_.size());
      std::iota(all.begin(), all.end(), 0);
      return factor_of(all);
    });
    return triangular_product(normals, lower, true);
  }
  Matrix draws(count, layout_.size());
  for (size_t k = 0; k < count; ++k) {
    for (size_t r = 0; r < rows_.size(); ++r) {
      const auto& [elements, weights] = rows_[r];
      double rest = (*roots)(k, r);
      for (size_t j = 0; j + 1 < elements.size(); ++j) rest -= weights[j] * draws(k, elements[j]);
      draws(k, elements.back()) = rest / weights.back();
    }
  }
  return draws;
}

}  // namespace retrodict::impl
