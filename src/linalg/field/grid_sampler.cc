#include "linalg/field/grid_sampler.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "linalg/blocked.h"

namespace retrodict::impl {
namespace {

using Gaussian = GridSampler::Gaussian;

/// Of the kernel's variance: what a term, or the rest of a term's factor, may be if it is left out.
constexpr double kNegligibleVariance = 1e-10;
constexpr double kGaussianReach = 6.5;  ///< in lengths, beyond which a correlation is under 10⁻⁹
constexpr double kLogStep = 0.4;        ///< the rule's error is about exp(−π² / step)
/// The most padding, as a share of the grid, by its dimensions. With less, the long terms need more
/// columns; with more, the torus grows.
constexpr std::array<double, 3> kMostPadding{2, 0.5, 0.28};

/// The terms of the kernel's mixture that matter, down to those that are short on any grid.
std::vector<Gaussian> gaussians_of(const Kernel& kernel, const FieldLayout& layout) {
  std::vector<Gaussian> terms;
  for (const KernelTerm& term : kernel.terms) {
    const auto add = [&](double share, double stretch) {
      if (share * term.variance < kNegligibleVariance * kernel.variance()) return;
      Gaussian& gaussian = terms.emplace_back(Gaussian{share * term.variance, {0, 0, 0}});
      for (size_t d = 0; d < layout.dimensions(); ++d) {
        if (layout.grid[d] > 1) gaussian.lengths[d] = stretch * term.lengths[d] / layout.spacing[d];
      }
    };
    if (term.shape == Correlation::rbf) {
      add(1, 1);
      continue;
    }
    const double nu = term.shape == Correlation::matern12   ? 0.5
                      : term.shape == Correlation::matern32 ? 1.5
                                                            : 2.5;
    for (int step = -120; step <= 12; ++step) {
      const double t = kLogStep * step;
      add(kLogStep * std::pow(nu, nu) / std::tgamma(nu) * std::exp(nu * (t - std::exp(t))),
          std::exp(t / 2));
    }
  }
  return terms;
}

Extents padding_for(const Kernel& kernel, const FieldLayout& layout) {
  const Extents grid = extents_of(layout);
  const size_t dimensions = std::ranges::count_if(grid, [](size_t count) { return count > 1; });
  Extents padding{0, 0, 0};
  for (const Gaussian& term : gaussians_of(kernel, layout)) {
    for (size_t d = 0; d < 3; ++d) {
      const double most = kMostPadding[std::max<size_t>(dimensions, 1) - 1] * grid[d];
      padding[d] =
          std::max<size_t>(padding[d], std::ceil(std::min(kGaussianReach * term.lengths[d], most)));
    }
  }
  return padding;
}

std::vector<Gaussian> long_terms_of(const Kernel& kernel, const FieldLayout& layout,
                                    const Extents& padding) {
  std::vector<Gaussian> terms = gaussians_of(kernel, layout);
  std::erase_if(terms, [&](const Gaussian& term) {
    return std::ranges::equal(term.lengths, padding, [](double length, size_t room) {
      return kGaussianReach * length <= room;
    });
  });
  return terms;
}

/// At lags 0 … count − 1.
Vector gaussian_correlations(double length, size_t count) {
  constexpr double kFarthest = 12;  // lengths: smaller numbers would only turn subnormal
  Vector values(count);
  values[0] = 1;
  for (size_t i = 1; i < count && i < kFarthest * length; ++i)
    values[i] = std::exp(-0.5 * (i / length) * (i / length));
  return values;
}

/// Fᵀ, by Cholesky's method with pivoting, until no variance above `tolerance` is left.
Matrix gaussian_factor(double length, size_t count, double tolerance) {
  const Vector correlations = gaussian_correlations(length, count);
  Matrix factor(0, count);
  Vector left(count, 1.0);
  for (size_t pivot = 0; left[pivot] > tolerance;
       pivot = std::ranges::max_element(left) - left.begin()) {
    Matrix row(1, count);
    if (factor.rows() > 0) row = Matrix(1, factor.rows(), factor.column(pivot)) * factor;
    const double root = std::sqrt(left[pivot]);
    for (size_t i = 0; i < count; ++i) {
      row(0, i) = (correlations[i > pivot ? i - pivot : pivot - i] - row(0, i)) / root;
      left[i] -= row(0, i) * row(0, i);
    }
    left[pivot] = 0;
    factor.append_rows(row);
  }
  return factor;
}

}  // namespace

GridSampler::GridSampler(const FieldLayout& layout, const Kernel& kernel)
    : layout_(layout),
      padding_(padding_for(kernel, layout)),
      long_terms_(long_terms_of(kernel, layout, padding_)),
      remainder_(remainder(kernel)) {
  // The axes that the grid lacks come first, so that the last product does most of the work.
  const size_t missing = 3 - layout.dimensions();
  Matrix last;
  for (const Gaussian& term : long_terms_) {
    const auto factor = [&](size_t axis) {
      if (axis < missing) return Matrix(1, 1, 1.0);
      return gaussian_factor(term.lengths[axis - missing], layout.grid[axis - missing],
                             0.5 * kNegligibleVariance * kernel.variance() / term.variance);
    };
    const Matrix own = std::sqrt(term.variance) * factor(2);
    factors_.push_back({factor(0), transpose(factor(1)), own.rows()});
    last.append_rows(own);
  }
  last_factors_ = transpose(last);
}

Circulant GridSampler::remainder(const Kernel& kernel) const {
  Extents torus = extents_of(layout_);
  for (size_t d = 0; d < 3; ++d)
    torus[d] = fft_length(std::max(torus[d] + padding_[d], 2 * padding_[d]));
  std::vector<std::array<Vector, 3>> tables(long_terms_.size());
  for (size_t k = 0; k < tables.size(); ++k) {
    for (size_t d = 0; d < 3; ++d)
      tables[k][d] = gaussian_correlations(long_terms_[k].lengths[d], torus[d] / 2 + 1);
  }
  const Circulant::Lags whole = Circulant::lags_of(kernel, layout_, torus);
  return {layout_, torus, [&](size_t second, size_t third, std::span<double> out) {
            whole(second, third, out);
            for (size_t k = 0; k < tables.size(); ++k) {
              const double factor =
                  long_terms_[k].variance * tables[k][1][second] * tables[k][2][third];
              for (size_t i = 0; i < out.size(); ++i) out[i] -= factor * tables[k][0][i];
            }
          }};
}

Vector GridSampler::draw_long_terms(Random random) const {
  const size_t plane = factors_[0].first.cols() * factors_[0].second.rows();
  Matrix planes(last_factors_.cols(), plane);
  size_t next = 0;
  for (const auto& [first, second, last_rank] : factors_) {
    const size_t rank = second.cols();
    const Matrix lines = random.normals(last_rank * rank, first.rows()) * first;
    for (size_t k = 0; k < last_rank; ++k)
      std::ranges::copy((second * lines.row_block(k * rank, rank)).values(),
                        planes.row(next++).data());
  }
  return plane == 1 ? last_factors_ * planes.values()
                    : std::move(blocked_product(last_factors_, planes).values());
}

Matrix GridSampler::draw(size_t count, const Random& random) const {
  Matrix draws = remainder_.draw(count, random.child("remainder"));
  if (factors_.empty()) return draws;
  const Random long_terms = random.child("long terms");
  parallel_for(count, 0.1 * last_factors_.cols() * layout_.size(), [&](size_t k) {
    const Vector smooth = draw_long_terms(long_terms.child(k));
    for (size_t i = 0; i < draws.cols(); ++i) draws(k, i) += smooth[layout_.cells[i]];
  });
  return draws;
}

}  // namespace retrodict::impl
