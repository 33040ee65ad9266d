#include "linalg/field/kernel_prior.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/linalg.h"
#include "core/parallel.h"
#include "linalg/blocked.h"
#include "linalg/field/grid_sampler.h"
#include "linalg/field/iterative/iterative.h"
#include "linalg/field/iterative/preconditioner.h"
#include "linalg/field/scattered_sampler.h"
#include "retrodict/error.h"

namespace retrodict::impl {
namespace {

/// Up to so many data, S is factorised in a second or two, and all that follows is exact.
constexpr size_t kMostDataAlwaysFactorised = 6000;
constexpr double kMostPreconditioningNanoseconds = 2e11;

/// Some elements of a field, with rising positions.
struct Elements {
  std::vector<std::uint32_t> positions;
  Matrix points;
};

bool sees_single_elements(const LinearMap& a) {
  return a.sparse() != nullptr &&
         std::ranges::equal(a.sparse()->pattern->starts, std::views::iota(size_t{0}, a.rows() + 1));
}

class KernelPrior final : public FieldPrior {
 public:
  /// The covariance is `scale` times that of the kernel.
  KernelPrior(std::shared_ptr<const FieldLayout> layout, std::uint64_t digest, Kernel kernel,
              double scale, Memo& memo)
      : layout_(std::move(layout)),
        layout_digest_(digest),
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

  ConditionalPtr given(const LinearMap& root) const override {
    if (root.rows() <= kMostDataAlwaysFactorised || root.sparse() == nullptr)
      return FieldPrior::given(root);
    const KernelPreconditioner preconditioner(*this, *layout_, kernel_, scale_, root);
    const double factorising = kBlockedFlopNanoseconds * std::pow(root.rows(), 3) / 3;
    if (root.rows() <= kMostDenseData && (!on_grid() || preconditioner.nanoseconds() > factorising))
      return FieldPrior::given(root);
    if (preconditioner.nanoseconds() > kMostPreconditioningNanoseconds) {
      throw InputError(fmt::format(
          "each of the field's {} observations sees about {} elements, with weights of its own; "
          "under a kernel, the limit on such observations is {}",
          root.rows(), root.sparse()->values.size() / root.rows(), kMostDenseData));
    }
    std::optional<VecchiaFactor> factor = preconditioner.factor(layout_digest_, memo_);
    return factor ? iterative_conditional(shared_from_this(), root, std::move(*factor)) : nullptr;
  }

  Matrix lower_covariance(const LinearMap& a) const override {
    if (!sees_single_elements(a)) return covariance(a, a);
    const std::vector<std::uint32_t>& seen = a.sparse()->pattern->columns;
    const Matrix points = layout_->points.columns(Indices(seen.begin(), seen.end()));
    Vector factors = a.scales();
    for (size_t i = 0; i < a.rows(); ++i) factors[i] *= a.sparse()->values[i];
    Matrix lower(a.rows(), a.rows());
    parallel_for(a.rows(), pair_nanoseconds() * a.rows(), [&](size_t i) {
      const std::span<double> row = lower.row(i).first(i + 1);
      kernel_.add_covariances(points.column(i), points, 1, row);
      for (size_t j = 0; kernel_.nugget > 0 && j <= i; ++j)
        row[j] += seen[j] == seen[i] ? kernel_.nugget : 0;
      const double own = scale_ * factors[i];
      for (size_t j = 0; j <= i; ++j) row[j] *= own * factors[j];
    });
    return lower;
  }

  Matrix covariance(const LinearMap& a, const LinearMap& b) const override {
    if (a.sparse() == nullptr || b.sparse() == nullptr) return FieldPrior::covariance(a, b);
    if (pairwise_nanoseconds(a, b) < a.rows() * product_nanoseconds()) return pairwise(a, b);
    // The products serve every scale of the field and of the noise.
    Matrix result = *memo_.get<Matrix>(
        digest_of({layout_digest_, kernel_.digest(), a.sparse()->digest(), b.sparse()->digest()}),
        [&] {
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

  Vector explained_variances(const LinearMap& root, const Matrix& lower,
                             const Budget& budget) const override {
    if (!(pointwise_nanoseconds(root) < root.rows() * product_nanoseconds()))
      return FieldPrior::explained_variances(root, lower, budget);
    constexpr size_t kBlock = 240;  // elements whose covariances are worked out together
    Vector explained(size());
    const double cost = pointwise_nanoseconds(root) * kBlock / size();
    parallel_for((size() + kBlock - 1) / kBlock, cost, [&](size_t block) {
      budget.require(0);
      const size_t first = block * kBlock, count = std::min(kBlock, size() - first);
      Elements elements{{}, layout_->points.columns(first, count)};
      for (size_t i = 0; i < count; ++i) elements.positions.push_back(first + i);
      Matrix solved = cross_covariance(root, elements);
      blas::trsm(lower, false, solved);
      double* sums = &explained[first];
      for (size_t j = 0; j < solved.rows(); ++j) {
        for (size_t i = 0; i < count; ++i) sums[i] += solved(j, i) * solved(j, i);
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
    constexpr double kMostCachedTorus = 1 << 19;
    return (torus > kMostCachedTorus ? 0.6 : 0.25) * torus * std::log2(torus + 1);
  }

  double pairwise_nanoseconds(const LinearMap& a, const LinearMap& b) const {
    if (a.sparse() == nullptr || b.sparse() == nullptr) return kInfinity;
    const double seen = std::min(b.sparse()->values.size(), size());
    return a.sparse()->values.size() * seen * pair_nanoseconds() + a.rows() * b.nanoseconds();
  }

  double pointwise_nanoseconds(const LinearMap& root) const {
    if (root.sparse() == nullptr) return kInfinity;
    return size() * (root.sparse()->values.size() * pair_nanoseconds() +
                     kBlockedFlopNanoseconds * root.rows() * root.rows());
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
    Matrix products(size(), fields.rows());
    parallel_for(
        (size() + kBlock - 1) / kBlock, pair_nanoseconds() * kBlock * size(), [&](size_t block) {
          const size_t first = block * kBlock;
          Matrix rows(std::min(kBlock, size() - first), size());
          for (size_t i = 0; i < rows.rows(); ++i) {
            kernel_.add_covariances(layout_->points.column(first + i), layout_->points, 1,
                                    rows.row(i));
          }
          std::ranges::copy(blocked_product(rows, MatrixView(fields).transposed()).values(),
                            products.row(first).data());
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
  std::uint64_t layout_digest_;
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
