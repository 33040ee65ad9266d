#include "linalg/field/kernel_prior.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "linalg/blocked.h"
#include "linalg/field/grid_sampler.h"
#include "linalg/field/scattered_sampler.h"

namespace retrodict::impl {
namespace {

constexpr double kSolveNanoseconds = 0.02;  ///< for each entry of L, in a strip of columns

/// Some elements of a field, with rising positions.
struct Elements {
  std::vector<std::uint32_t> positions;
  Matrix points;
};

class KernelPrior final : public FieldPrior {
 public:
  /// The covariance is `scale` times that of the kernel.
  KernelPrior(std::shared_ptr<const FieldLayout> layout, std::uint64_t digest, Kernel kernel,
              double scale, Memo& memo)
      : layout_(std::move(layout)),
        digest_(digest_of({digest, kernel.digest()})),
        kernel_(std::move(kernel)),
        scale_(scale),
        memo_(memo) {}

  size_t size() const override { return layout_->size(); }
  Vector variances() const override { return Vector(size(), scale_ * kernel_.variance()); }

  Matrix multiply(const Matrix& fields) const override { return scale_ * unit_product(fields); }

  Matrix draw(size_t count, const Random& random) const override {
    if (!on_grid()) {
      const auto& sampler =
          scattered_sampler_.get([&] { return ScatteredSampler(*layout_, kernel_); });
      return std::sqrt(scale_) * sampler.draw(count, random, [&](const Matrix& fields) {
        return unit_product(fields);
      });
    }
    Matrix draws =
        grid_sampler_.get([&] { return GridSampler(*layout_, kernel_); }).draw(count, random);
    if (kernel_.nugget > 0)
      draws = std::move(draws) +
              std::sqrt(kernel_.nugget) * random.child("nugget").normals(count, size());
    return std::sqrt(scale_) * std::move(draws);
  }

  Matrix covariance(const LinearMap& a, const LinearMap& b) const override {
    if (a.sparse() == nullptr || b.sparse() == nullptr) return FieldPrior::covariance(a, b);
    if (pairwise_nanoseconds(a, b) < a.rows() * product_nanoseconds()) return pairwise(a, b);
    // The products serve every scale of the field and of the noise.
    Matrix result =
        *memo_.get<Matrix>(digest_of({digest_, a.sparse()->digest(), b.sparse()->digest()}), [&] {
          return std::make_shared<Matrix>(
              KernelPrior(layout_, 0, kernel_, 1, memo_)
                  .FieldPrior::covariance(a.with_scales(Vector(a.rows(), 1.0)),
                                          b.with_scales(Vector(b.rows(), 1.0))));
        });
    for (size_t i = 0; i < a.rows(); ++i) {
      for (size_t j = 0; j < b.rows(); ++j) result(i, j) *= scale_ * a.scales()[i] * b.scales()[j];
    }
    return result;
  }

  Vector explained_variances(const LinearMap& root, const Matrix& lower) const override {
    if (!(pointwise_nanoseconds(root) < root.rows() * product_nanoseconds()))
      return FieldPrior::explained_variances(root, lower);
    constexpr size_t kStrips = 8;  // whose covariances are worked out together
    constexpr size_t kBlock = kStrips * kSolveStrip;
    Vector explained(size());
    const double cost = pointwise_nanoseconds(root) * kBlock / size();
    parallel_for((size() + kBlock - 1) / kBlock, cost, [&](size_t block) {
      const size_t first = block * kBlock, count = std::min(kBlock, size() - first);
      Elements elements{{}, layout_->points.columns(first, count)};
      for (size_t i = 0; i < count; ++i) elements.positions.push_back(first + i);
      const Matrix cross = cross_covariance(root, elements);
      for (size_t at = 0; at < count; at += kSolveStrip) {
        const Matrix solved =
            solve_lower(lower, cross.columns(at, std::min(kSolveStrip, count - at)));
        double* sums = &explained[first + at];
        for (size_t j = 0; j < solved.rows(); ++j) {
          for (size_t i = 0; i < solved.cols(); ++i) sums[i] += solved(j, i) * solved(j, i);
        }
      }
    });
    return explained;
  }

  Costs nanoseconds(const LinearMap& root) const override {
    const double product = product_nanoseconds(), products = root.rows() * product;
    const double draw = on_grid() ? 2 * product : ScatteredSampler::nanoseconds(size(), product);
    return {product, draw, std::min(pairwise_nanoseconds(root, root), products),
            std::min(pointwise_nanoseconds(root), products)};
  }

 private:
  bool on_grid() const { return !layout_->grid.empty(); }
  double pair_nanoseconds() const { return kCovarianceNanoseconds * kernel_.terms.size(); }

  /// In a batch.
  double product_nanoseconds() const {
    if (!on_grid()) return (pair_nanoseconds() / fields_at_once(size()) + 0.04) * size() * size();
    const double torus = volume_of(Circulant::doubled(*layout_));
    return 0.25 * torus * std::log2(torus + 1);
  }

  double pairwise_nanoseconds(const LinearMap& a, const LinearMap& b) const {
    if (a.sparse() == nullptr || b.sparse() == nullptr) return kInfinity;
    const double seen = std::min(b.sparse()->values.size(), size());
    return a.sparse()->values.size() * seen * pair_nanoseconds() + a.rows() * b.nanoseconds();
  }

  double pointwise_nanoseconds(const LinearMap& root) const {
    if (root.sparse() == nullptr) return kInfinity;
    return size() * (root.sparse()->values.size() * pair_nanoseconds() +
                     kSolveNanoseconds * root.rows() * root.rows());
  }

  Matrix unit_product(const Matrix& fields) const {
    Matrix products;
    if (on_grid()) {
      products =
          circulant_
              .get([&] {
                const Extents torus = Circulant::doubled(*layout_);
                return Circulant(*layout_, torus, Circulant::lags_of(kernel_, *layout_, torus));
              })
              .multiply(fields);
    } else {
      products = pairwise_product(fields);
    }
    return kernel_.nugget > 0 ? std::move(products) + kernel_.nugget * fields : products;
  }

  Matrix pairwise_product(const Matrix& fields) const {
    constexpr size_t kBlock = 48;  // rows of the covariance that exist at once, on each thread
    const Matrix columns = transpose(fields);
    Matrix products(size(), fields.rows());
    parallel_for(
        (size() + kBlock - 1) / kBlock, pair_nanoseconds() * kBlock * size(), [&](size_t block) {
          const size_t first = block * kBlock;
          Matrix rows(std::min(kBlock, size() - first), size());
          for (size_t i = 0; i < rows.rows(); ++i) {
            kernel_.add_covariances(layout_->points.column(first + i), layout_->points, 1,
                                    rows.row(i));
          }
          std::ranges::copy(blocked_product(rows, columns).values(), products.row(first).data());
        });
    return transpose(products);
  }

  /// Those columns of A C, from the kernel itself.
  Matrix cross_covariance(const LinearMap& a, const Elements& elements) const {
    const SparsePattern& pattern = *a.sparse()->pattern;
    const std::vector<std::uint32_t>& positions = elements.positions;
    Matrix cross(a.rows(), positions.size());
    const double cost =
        pair_nanoseconds() * positions.size() * (1 + 1.0 * pattern.entries() / a.rows());
    parallel_ranges(a.rows(), cost, [&](size_t first, size_t last) {
      Vector point(layout_->dimensions());
      for (size_t i = first; i < last; ++i) {
        for (size_t p = pattern.starts[i]; p < pattern.starts[i + 1]; ++p) {
          const std::uint32_t element = pattern.columns[p];
          const double factor = scale_ * a.scales()[i] * a.sparse()->values[p];
          for (size_t d = 0; d < point.size(); ++d) point[d] = layout_->points(d, element);
          kernel_.add_covariances(point, elements.points, factor, cross.row(i));
          if (kernel_.nugget == 0) continue;
          const auto same = std::ranges::lower_bound(positions, element);
          if (same != positions.end() && *same == element)
            cross(i, same - positions.begin()) += factor * kernel_.nugget;
        }
      }
    });
    return cross;
  }

  /// A C Bᵀ, over the elements that B sees.
  Matrix pairwise(const LinearMap& a, const LinearMap& b) const {
    SparsePattern narrow = *b.sparse()->pattern;
    Elements seen{narrow.columns};
    std::vector<std::uint32_t>& positions = seen.positions;
    std::ranges::sort(positions);
    positions.erase(std::ranges::unique(positions).begin(), positions.end());
    seen.points = layout_->points.columns(Indices(positions.begin(), positions.end()));
    narrow.cols = positions.size();
    for (std::uint32_t& column : narrow.columns)
      column = std::ranges::lower_bound(positions, column) - positions.begin();
    return LinearMap({std::make_shared<SparsePattern>(std::move(narrow)), b.sparse()->values},
                     b.scales())
        .apply(cross_covariance(a, seen));
  }

  std::shared_ptr<const FieldLayout> layout_;
  std::uint64_t digest_;
  Kernel kernel_;
  double scale_;
  Memo& memo_;
  Lazy<Circulant> circulant_;
  Lazy<GridSampler> grid_sampler_;
  Lazy<ScatteredSampler> scattered_sampler_;
};

}  // namespace

FieldPriorPtr kernel_prior(std::shared_ptr<const FieldLayout> layout, std::uint64_t layout_digest,
                           Kernel kernel, Memo& memo) {
  if (!kernel.is_valid()) return nullptr;
  const double scale = kernel.variance();
  for (KernelTerm& term : kernel.terms) term.variance /= scale;
  kernel.nugget /= scale;
  return std::make_shared<KernelPrior>(std::move(layout), layout_digest, std::move(kernel), scale,
                                       memo);
}

}  // namespace retrodict::impl
