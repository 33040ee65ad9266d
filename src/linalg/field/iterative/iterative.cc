#include "linalg/field/iterative/iterative.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "linalg/blocked.h"
#include "linalg/field/data_space.h"
#include "linalg/field/iterative/krylov.h"
#include "linalg/field/memo.h"

namespace retrodict::impl {
namespace {

constexpr size_t kSearchingProbes = 16;  ///< the same ones at every value of the hyperparameters
constexpr size_t kLeastProbes = 32;      ///< for an error that is itself known to an eighth
constexpr size_t kMostProbes = 512;
constexpr size_t kMostDeflated = 256, kMostDeflatedValues = 20'000'000;
constexpr size_t kVarianceDraws = 128;  ///< they give each sd to 6%
constexpr double kUsualIterations = 8;

/// It iterates with M = G S Gᵀ, so S⁻¹ = Gᵀ M⁻¹ G.
class Iterative final : public DataSpace {
 public:
  Iterative(FieldPriorPtr prior, const LinearMap& map, VecchiaFactor factor)
      : DataSpace(std::move(prior), map), factor_(std::move(factor)) {}

  double log_determinant() const override { return factor_.log_determinant() + rough_rest(); }

  // The log density has half of the determinant's error.
  Refinement refine(double tolerance, const Budget& budget, const Random& random) const override {
    LogDeterminant rest(product(), root.rows(), batch(), random);
    const auto wanted = [&] {
      return rest.probes() * std::pow(0.5 * rest.estimate().error / tolerance, 2);
    };
    rest.probe(kLeastProbes);
    if (wanted() > kMostProbes && !budget.has_ended()) {
      rest.deflate(std::min({kMostDeflated, kMostDeflatedValues / root.rows(), root.rows() / 4}));
      rest.probe(kLeastProbes);
    }
    while (rest.probes() < std::min<double>(wanted(), kMostProbes) && !budget.has_ended())
      rest.probe(kLeastProbes);
    const auto [value, error] = rest.estimate();
    return {-0.5 * (value - rough_rest()), 0.5 * error};
  }

  double misfit(const Vector& data) const override { return dot(data, weights(data)); }

  // As for a factor, but with S's largest eigenvalue, since the FFT's rounding follows that.
  double rounding(const Vector& /*data*/) const override {
    const Vector pull = root.apply_transposed(Vector(root.rows(), 1.0));
    const double largest = 1 + dot(pull, prior_->multiply(pull)) / root.rows();
    return std::numeric_limits<double>::epsilon() * largest * root.rows();
  }

  size_t variance_draws() const override { return kVarianceDraws; }

  Vector variances(const Budget& budget) const override {
    Vector total(root.cols());
    for (size_t done = 0; done < kVarianceDraws; done += batch()) {
      budget.require(0);
      const Matrix draws = draw(std::min(batch(), kVarianceDraws - done), Random(done));
      for (size_t k = 0; k < draws.rows(); ++k) {
        for (size_t i = 0; i < total.size(); ++i) total[i] += draws(k, i) * draws(k, i);
      }
    }
    return (1.0 / kVarianceDraws) * std::move(total);
  }

  Marginal marginal(const LinearMap& b, const Vector& data) const override {
    const Matrix shared = prior_->covariance(b, root), solved = solve(shared);
    return {solved * data,
            prior_->covariance(b, b) - blocked_product(solved, MatrixView(shared).transposed())};
  }

  Costs nanoseconds() const override {
    const FieldPrior::Costs prior = prior_->nanoseconds(root);
    const double solving =
        kUsualIterations * (prior.product + 2 * (root.nanoseconds() + factor_.nanoseconds()));
    return {factor_.making_nanoseconds() + kSearchingProbes * solving, prior.draw + solving,
            kVarianceDraws * (prior.draw + solving)};
  }

 private:
  size_t batch() const { return fields_at_once(std::max(root.rows(), root.cols())); }

  SymmetricProduct product() const {
    return [this](const Matrix& rows) {
      const Matrix data = factor_.apply(rows, true);
      return factor_.apply(root.apply(prior_->multiply(root.apply_transposed(data))) + data, false);
    };
  }

  /// log det M, from a few probes.
  double rough_rest() const {
    return rough_rest_.get([&] {
      LogDeterminant rest(product(), root.rows(), batch(), Random(0));
      rest.probe(kSearchingProbes);
      return rest.estimate().value;
    });
  }

  Matrix solve(Matrix data) const override {
    for (size_t first = 0; first < data.rows(); first += batch()) {
      const Matrix rows = data.row_block(first, std::min(batch(), data.rows() - first));
      const Matrix solved =
          factor_.apply(solve_iteratively(product(), factor_.apply(rows, false)), true);
      std::ranges::copy(solved.values(), data.row(first).data());
    }
    return data;
  }

  VecchiaFactor factor_;
  Lazy<double> rough_rest_;
};

}  // namespace

ConditionalPtr iterative_conditional(FieldPriorPtr prior, const LinearMap& root,
                                     VecchiaFactor preconditioner) {
  return std::make_shared<Iterative>(std::move(prior), root, std::move(preconditioner));
}

}  // namespace retrodict::impl
