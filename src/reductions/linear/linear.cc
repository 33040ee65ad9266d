// With β̂ and H = L Lᵀ from LinearConditional, the integral over β is the joint density at β̂, times
// (2π)^(p/2) / det L. That is one more formula, so the reduced target has exact derivatives too.

#include "reductions/linear/linear.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/grace.h"
#include "core/limits.h"
#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "methods/ensemble.h"
#include "problem/submodel.h"
#include "problem/target/model_target.h"
#include "reductions/linear/conditional.h"

namespace retrodict::impl {
namespace {

/// Of |true density / closed form − 1|, on average over the draws, which bounds the error of the
/// evidence and of any probability. It is 0 but for rounding, which H squares.
constexpr double kMostRounding = 1e-3;
/// With more parameters left than this, chains must sample them anyway, and pay for the
/// factorisation at every step. It may then cost only a share of what it otherwise could.
constexpr size_t kMostLeftToImportance = 20;
constexpr double kChainOperationsShare = 0.1;
/// Beyond this many parameters, a full sample costs more than all the rest of the run.
constexpr size_t kMostSmallDimension = 200;
constexpr double kLeastSmallSample = 10'000, kLeastLargeSample = 1000;
/// Draws go back in parts, between which the run may be stopped.
constexpr double kPartNanoseconds = 5e7;
constexpr size_t kLeastPart = 16;

void thin_sample(Inference& inference, size_t count, Random random) {
  const Vector weights = weights_of(inference.sample);
  inference.ess = 1 / (1.0 / count + 1 / worth_of(inference));
  inference.sample = {inference.sample.parameters.columns(resample(weights, count, random))};
}

/// An answer that there was no time to verify is only approximate.
void leave_unverified(Inference& inference, const Stopped& stop) {
  if (inference.log_evidence) inference.approximate_log_evidence = inference.log_evidence->value;
  inference.log_evidence.reset();
  inference.ess.reset();
  inference.sample = {};
  inference.approximate_sample = false;
  if (!inference.flagged()) inference.warnings.push_back(stopped_flag(stop));
}

/// The same model without the linear parameters, and with another likelihood. Its observations
/// stay, for the structure to be read from, but no longer describe it.
std::shared_ptr<Model> marginal_model(const Model& full, const LinearConditional& conditional,
                                      Node log_likelihood) {
  std::shared_ptr<Model> model = model_without(full, conditional.parameters);
  model->log_likelihood = log_likelihood;
  model->penalty = conditional.other_penalty;
  if (!model->extra_log_density) model->extra_log_density = full.graph().constant(0);
  return model;
}

class LinearReduced {
 public:
  explicit LinearReduced(const Candidate& candidate)
      : candidate_(candidate),
        full_(candidate.target()),
        linear_(full_->traits().structure.linear) {
    const Model& model = *candidate.model();
    const std::scoped_lock lock(model.graph().mutex);
    const size_t size = linear_.size();
    const LinearConditional conditional(model, linear_);
    const Node factor = conditional.precision_factor();
    const Node mean = conditional.mean(factor);
    const Node at_mean = conditional.at(conditional.log_joint, mean);
    const auto reduced = marginal_model(
        model, conditional, at_mean + 0.5 * size * kLogTwoPi - sum(log(diagonal(factor, size))));
    target_ = std::make_shared<ModelTarget>(reduced, ParameterisationChoice{}, failures_);

    const Node rest = model.build->input("[point]", std::max<size_t>(1, reduced->dimension()));
    const Node normals = model.build->input("[linear]", size);
    const Node draw = mean + solve_lower(factor, normals, size, true);
    const Node log_ratio =
        conditional.at(conditional.log_joint, draw) - at_mean + 0.5 * sum(square(normals));
    draw_back_.emplace(std::vector{rest, normals},
                       substitute({draw, conditional.at(model.log_likelihood, draw), log_ratio},
                                  reduced->parameters_from(rest)));
    if (reduced->dimension() > 0) return;
    means_ = spread(mean, size).values();
    sds_ = inverse_diagonal(Matrix(size, size, factor.values()));
    for (double& sd : sds_) sd = std::sqrt(sd);
  }

  TargetPtr target() const { return target_; }

  /// Verifies an answer for the reduced target, and draws the linear parameters back.
  Suitability lift(Inference& inference, const Context& context) const {
    if (full_model_fails())
      return {false, "the model fails at some points, which only the whole problem can weigh"};
    Sample& sample = inference.sample;
    if (sample.parameters.cols() == 0) {
      const bool stopped =
          std::ranges::count(inference.warnings, "no-mode-found", &Diagnostic::code) == 0 &&
          inference.flagged();
      return {stopped, "the reduced problem gave no draws"};
    }
    const Matrix normals = normals_for(inference, context);
    std::vector<Matrix> found;
    try {
      found = draw_back(sample.parameters, normals, context.budget);
    } catch (const Stopped& stop) {
      thin_sample(inference, points_per_part(), context.random.child("thin"));
      if (!inference.flagged()) inference.warnings.push_back(stopped_flag(stop));
      found = draw_back(sample.parameters, normals, context.budget);
    }
    const Vector weights = weights_of(sample);
    double bias = 0, error = 0;
    for (size_t p = 0; p < weights.size(); ++p) {
      const double excess = weights[p] > 0 ? weights[p] * std::expm1(found[2].values()[p]) : 0;
      bias += excess;
      error += std::abs(excess);
    }
    const std::string reason =
        fmt::format("the closed form and the model differ by {:.1g} in log density", error);
    // Under flat(), draws that run off until they overflow would do so unreduced too.
    const bool ran_off = std::isnan(error) && inference.flagged() && !full_->traits().proper;
    if (!(error < kMostRounding) && !inference.approximate_sample && !ran_off)
      return {false, reason};

    if (std::optional<Estimate>& evidence = inference.log_evidence) {
      evidence->value += std::log1p(bias);
      evidence->error = std::hypot(evidence->error, error);
    }
    sample.parameters = merged(sample.parameters, found[0]);
    sample.log_likelihood = std::move(found[1].values());
    inference.exact_means = means_;
    inference.exact_sds = sds_;
    if (means_.empty()) inference.route = "closed form + " + inference.route;
    return {true, reason};
  }

 private:
  size_t points_per_part() const {
    return kLeastPart + static_cast<size_t>(kPartNanoseconds / (1 + draw_back_->nanoseconds()));
  }

  /// The tape's outputs. Throws Stopped, but not before the first part.
  std::vector<Matrix> draw_back(const Matrix& rest, const Matrix& normals,
                                const Budget& budget) const {
    const size_t count = rest.cols(), most = points_per_part();
    std::vector<Matrix> all{Matrix(linear_.size(), count), Matrix(1, count), Matrix(1, count)};
    for (size_t first = 0; first < count; first += most) {
      if (first > 0) budget.require(0);
      const size_t size = std::min(most, count - first);
      const Matrix points = rest.rows() > 0 ? rest.columns(first, size) : Matrix(1, size);
      const Matrix noise = normals.columns(first, size);
      const std::vector<Matrix> part = (*draw_back_)({&points, &noise});
      for (size_t k = 0; k < all.size(); ++k) all[k].set_columns(first, part[k]);
    }
    return all;
  }

  /// One for each of the sample's points. With nothing else random, the sample is made here.
  Matrix normals_for(Inference& inference, const Context& context) const {
    Random random = context.random.child("lift");
    if (means_.empty()) return random.normals(linear_.size(), inference.sample.parameters.cols());
    const bool small = linear_.size() <= kMostSmallDimension;
    const auto count =
        4 * static_cast<size_t>(std::ceil(
                std::clamp(context.ess, small ? kLeastSmallSample : kLeastLargeSample, 1e6) / 4));
    inference.sample = {Matrix(0, count)};
    return small ? matched_normals(linear_.size(), count, random)
                 : random.normals(linear_.size(), count);
  }

  Matrix merged(const Matrix& rest, const Matrix& linear) const {
    Matrix all(full_->dimension(), linear.cols());
    for (size_t i = 0, next = 0; i < all.rows(); ++i) {
      const bool is_linear = next < linear_.size() && linear_[next] == i;
      std::ranges::copy(is_linear ? linear.row(next++) : rest.row(i - next), all.row(i).begin());
    }
    return all;
  }

  /// Where the closed form gave no number, was it the model's fault, or only an overflow in H?
  bool full_model_fails() const {
    const Matrix failed = failures_->latest_points();
    if (failed.cols() == 0) return false;
    const Matrix parameters = merged(failed, Matrix(linear_.size(), failed.cols(), 1.0));
    return std::ranges::any_of(candidate_.stored_log_likelihood(parameters),
                               [](double value) { return std::isnan(value); });
  }

  const Candidate& candidate_;
  TargetPtr full_, target_;
  Indices linear_;
  std::shared_ptr<FailureLog> failures_ = std::make_shared<FailureLog>();
  /// From the other parameters and standard normals: β, the log-likelihood, and the log ratio.
  std::optional<Tape> draw_back_;
  Vector means_, sds_;  ///< where nothing else is random
};

class LinearReduction final : public Reduction {
 public:
  std::string name() const override { return "linear"; }

  Suitability consider(const Candidate& candidate, size_t sharers,
                       const ReductionPolicy& policy) const override {
    const Target& target = *candidate.target();
    const Indices& linear = target.traits().structure.linear;
    if (linear.empty() || !policy.integrates_linear)
      return {false, "no parameter is linear under a normal prior and normal noise"};
    if (target.forward() != nullptr)
      return {false, "the runs of an ODE or a simulator are worth more when shared"};
    if (linear.size() > kMaxUnreducedParameters)
      return {false,
              fmt::format("a dense matrix of {} linear parameters is too large", linear.size())};
    if (linear.size() == target.dimension())
      return {true, "every parameter is linear and Gaussian"};
    if (sharers > policy.most_sharers_per_parameter * linear.size())
      return {false,
              fmt::format("{} candidates share their model runs, which saves more", sharers)};
    const Model& model = *candidate.model();
    const std::scoped_lock lock(model.graph().mutex);
    const double share =
        target.dimension() - linear.size() > kMostLeftToImportance ? kChainOperationsShare : 1;
    if (LinearConditional(model, linear).operations() > share * policy.most_operations)
      return {false,
              fmt::format("factorising for {} linear parameters at every point would cost too much",
                          linear.size())};
    return {true, fmt::format("{} of the {} parameters {} linear and Gaussian", linear.size(),
                              target.dimension(), linear.size() > 1 ? "are" : "is")};
  }

  Reduced solve(const std::vector<CandidatePtr>& candidates, const Context& context,
                const ReductionPolicy& /*policy*/, const RouteSolver& solver) const override {
    const Grace grace(context.budget, kReductionGraceSeconds);
    Reduced reduced(candidates.size());
    std::deque<LinearReduced> parts;
    std::vector<Subproblem> problems;
    try {
      for (const CandidatePtr& candidate : candidates) {
        grace.limit().require(0);
        problems.push_back({candidate->name, parts.emplace_back(*candidate).target()});
      }
    } catch (const Stopped& stop) {
      std::ranges::fill(reduced.verdicts, Suitability{false, stop.what()});
      return reduced;
    }
    reduced.findings = solver(problems, context, Effort::as_asked);
    for (size_t k = 0; k < parts.size(); ++k) {
      Inference& inference = reduced.findings.inferences[k];
      Context own = context;
      own.random = context.random.child(candidates[k]->name);
      try {
        grace.limit().require(0);
        reduced.verdicts[k] = parts[k].lift(inference, own);
      } catch (const Stopped& stop) {
        leave_unverified(inference, stop);
        reduced.verdicts[k] = {true, stop.what()};
      }
    }
    return reduced;
  }

  TargetPtr marginal(const Candidate& candidate) const override {
    return LinearReduced(candidate).target();
  }
};

}  // namespace

const Reduction& linear_reduction() {
  static const LinearReduction kReduction;
  return kReduction;
}

}  // namespace retrodict::impl
