#include "methods/mcmc/marginal_product.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"

namespace retrodict::impl::mcmc {
namespace {

// The support is ±kReach. A bridge needs only that the two sides overlap.
constexpr size_t kCells = 128;
constexpr double kReach = 10, kCell = 2 * kReach / kCells;
constexpr size_t kTerms = 4;
/// The cubic holds between the draws of this share from each end. The score runs straight beyond.
constexpr double kEndShare = 0.003;
constexpr double kLeastTailCurvature = 0.2;
constexpr double kRidge = 1;  // draws the fit towards a standard normal, as one point would

/// The score of one whitened coordinate.
class MarginalScore {
 public:
  MarginalScore(std::span<const double> values, std::span<const double> scores) {
    Vector sorted(values.begin(), values.end());
    const auto end = static_cast<size_t>(kEndShare * sorted.size());
    std::ranges::nth_element(sorted, sorted.begin() + end);
    low_ = sorted[end];
    std::ranges::nth_element(sorted, sorted.end() - 1 - end);
    high_ = sorted[sorted.size() - 1 - end];

    Matrix powers(kTerms, values.size(), 1.0);
    Vector excess(values.size());
    for (size_t p = 0; p < values.size(); ++p) {
      const double inside = std::clamp(values[p], low_, high_);
      for (size_t k = 1; k < kTerms; ++k) powers(k, p) = powers(k - 1, p) * inside;
      excess[p] = scores[p] + values[p];
    }
    Matrix moments = kRidge * Matrix::identity(kTerms);
    for (size_t n = 0; n < kTerms * kTerms; ++n)
      moments.values()[n] += dot(powers.row(n / kTerms), powers.row(n % kTerms));
    const std::optional<Matrix> factor = cholesky(moments);
    if (factor && all_finite(excess)) terms_ = solve_cholesky(*factor, powers * excess);
    terms_[1] -= 1;
  }

  double operator()(double value) const {
    const double z = std::clamp(value, low_, high_);
    const double slope = terms_[1] + z * (2 * terms_[2] + z * 3 * terms_[3]);
    return terms_[0] + z * (terms_[1] + z * (terms_[2] + z * terms_[3])) +
           std::min(slope, -kLeastTailCurvature) * (value - z);
  }

 private:
  double low_ = 0, high_ = 0;
  Vector terms_ = Vector(kTerms);
};

/// Fills in the normalised log density and the distribution function at the knots.
void tabulate(const MarginalScore& score, std::span<double> logs, std::span<double> cumulative) {
  for (size_t k = 0; k < kCells; ++k)
    logs[k + 1] = logs[k] + kCell * score(-kReach + (k + 0.5) * kCell);
  const double top = std::ranges::max(logs);
  for (size_t k = 0; k < kCells; ++k) {
    const double fall = std::abs(logs[k + 1] - logs[k]);
    cumulative[k + 1] = cumulative[k] + kCell * std::exp(std::max(logs[k], logs[k + 1]) - top) *
                                            (fall > 0 ? -std::expm1(-fall) / fall : 1);
  }
  const double total = cumulative.back();
  for (double& value : logs) value -= top + std::log(total);
  for (double& value : cumulative) value /= total;
}

}  // namespace

MarginalProduct::MarginalProduct(AffineMap frame, const Matrix& points, const Matrix& scores)
    : frame_(std::move(frame)),
      log_densities_(points.rows(), kCells + 1),
      cumulative_(points.rows(), kCells + 1) {
  const Matrix whitened = frame_.whiten(points);
  Matrix whitened_scores(scores.rows(), scores.cols());
  frame_.whiten_gradients(scores, whitened_scores);
  parallel_for(points.rows(), 30.0 * points.cols(), [&](size_t i) {
    tabulate(MarginalScore(whitened.row(i), whitened_scores.row(i)), log_densities_.row(i),
             cumulative_.row(i));
  });
}

Matrix MarginalProduct::draw(size_t count, Random& random) const {
  Matrix whitened(dimension(), count, random.uniforms(dimension() * count));
  parallel_for(dimension(), 40.0 * count, [&](size_t i) {
    const std::span<const double> cumulative = cumulative_.row(i);
    for (double& value : whitened.row(i)) {
      const size_t k = std::ranges::upper_bound(cumulative, value) - cumulative.begin() - 1;
      const double share = (value - cumulative[k]) / (cumulative[k + 1] - cumulative[k]);
      const double rise = log_densities_(i, k + 1) - log_densities_(i, k);
      const double within = rise == 0 ? share : std::log1p(share * std::expm1(rise)) / rise;
      value = -kReach + kCell * (k + std::clamp(within, 0.0, 1.0));
    }
  });
  Matrix points(dimension(), count);
  frame_.place(whitened, points);
  return points;
}

Vector MarginalProduct::log_density(const Matrix& points) const {
  const Matrix whitened = frame_.whiten(points);
  Vector logs(points.cols(), -frame_.log_determinant());
  for (size_t i = 0; i < dimension(); ++i) {
    for (size_t p = 0; p < logs.size(); ++p) {
      const double place = (whitened(i, p) + kReach) / kCell;
      if (!(place >= 0 && place < kCells)) {
        logs[p] = -kInfinity;
        continue;
      }
      const auto k = static_cast<size_t>(place);
      const double left = log_densities_(i, k);
      logs[p] += left + (place - k) * (log_densities_(i, k + 1) - left);
    }
  }
  return logs;
}

}  // namespace retrodict::impl::mcmc
