#include "selection/loo.h"

#include <algorithm>
#include <cmath>

#include "auto/planner.h"
#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "importance/stopping_rule.h"
#include "reductions/groups/fold_likelihoods.h"

namespace retrodict::impl {
namespace {

constexpr double kFewestLooPoints = 2000, kMostLooPoints = 20'000;
constexpr double kLooNanoseconds = 1e9;  // for the model at all the points
constexpr size_t kMostLooValues = 10'000'000;
/// With fewer effective draws, a term's error is over 0.1 and is itself unknown.
constexpr double kLeastTermEss = 100;
/// Of a refit's evidence, unless the user set one. The errors of 25 then add up to 0.1.
constexpr double kRefitTolerance = 0.02;

LooSample loo_sample(const Candidate& candidate, size_t folds, const Inference& inference,
                     Random random) {
  if (inference.flagged() || inference.approximate_sample) return {};
  const Sample& sample = inference.audit ? inference.audit->corrected : inference.sample;
  const size_t count = sample.parameters.cols();
  if (count == 0) return {};
  const bool is_rule = sample.kind == Sample::Kind::quadrature && sample.parameters.rows() > 0;
  const double worth = inference.audit ? inference.audit->ess
                       : is_rule       ? inference.ess.value_or(kInfinity)
                                       : worth_of(inference);
  const auto most = static_cast<size_t>(
      std::clamp(std::min(kLooNanoseconds / (1 + candidate.target()->traits().nanoseconds),
                          1.0 * kMostLooValues / folds),
                 kFewestLooPoints, kMostLooPoints));
  const Vector weights = weights_of(sample);
  if (count <= most && !is_rule)
    return {sample.parameters, weights, std::max(1.0, effective_size(weights) / worth)};
  // A rule's nodes are resampled too: its tails end where the posterior's do, so its weights would
  // not show that they fail. Copies of a point stay apart, as independent draws would.
  return {sample.parameters.columns(resample(weights, most, random)), Vector(most, 1.0 / most),
          std::max(1.0, most / worth + (sample.weights.empty() ? 0 : 1))};
}

/// The log of a weighted mean of densities, and each point's pull on it (the delta method).
struct LogMean {
  LogMean(const Vector& weights, const Vector& log_densities) {
    const Vector log_terms = log_each(weights) + log_densities;
    value = log_sum_exp(log_terms);
    shares = normalised_weights(log_terms);
    pulls = shares - weights;
  }
  double value;
  Vector shares, pulls;
};

Vector row_of(const Matrix& values, size_t row) {
  return {values.row(row).begin(), values.row(row).end()};
}

std::string first_flag(const Inference& inference) {
  const auto found = std::ranges::find_if(inference.warnings, &Diagnostic::flags);
  return found == inference.warnings.end() ? "out-of-reach" : found->code;
}

double error_over_data(const Vector& terms) {
  const double count = terms.size();
  return norm(terms - Vector(terms.size(), sum(terms) / count)) * std::sqrt(count / (count - 1));
}

}  // namespace

CrossValidation::CrossValidation(CandidatePtr candidate, CandidatePtr stand_in, Folds folds,
                                 const Inference& inference, const Context& context)
    : candidate_(std::move(candidate)),
      stand_in_(std::move(stand_in)),
      folds_(std::move(folds)),
      context_(context),
      log_evidence_(inference.log_evidence),
      flagged_(inference.flagged()) {
  context_.random = context.random.child("loo").child(candidate_->name);
  sample_ = loo_sample(*stand_in_, folds_.size(), inference, context_.random.child("thin"));
}

Loo CrossValidation::run(std::vector<Diagnostic>& warnings) {
  Loo loo;
  if (log_evidence_ && log_evidence_->value == -kInfinity) return loo;
  if (sample_.weights.empty()) {
    warnings.push_back((flagged_ ? note : flag)("loo-unfinished", {}, "no posterior"));
    return loo;
  }
  std::vector<Doubt> doubts;
  double variance = 0;
  try {
    variance = reweight(loo.pointwise, doubts);
  } catch (const Stopped& stop) {
    warnings.push_back(flag("loo-unfinished", {{"reason", stopped_flag(stop).code}}, "stopped"));
    return {};
  }
  std::ranges::stable_sort(doubts, {}, &Doubt::ess);
  variance += refit(doubts, loo, warnings);
  loo.elpd = sum(loo.pointwise);
  loo.se = error_over_data(loo.pointwise);
  loo.mcse = std::sqrt(variance);
  if (stand_in_ != candidate_) warnings.push_back(note("loo-emulated"));
  if (const std::optional<std::string> name = observed_input(*candidate_))
    warnings.push_back(note("loo-observed-input", {{"name", *name}}));
  return loo;
}

double CrossValidation::reweight(Vector& terms, std::vector<Doubt>& doubts) const {
  const size_t count = folds_.size(), points = sample_.weights.size();
  const size_t block = std::max<size_t>(1, kMostLooValues / points);
  const StoppingRule rule(context_, true);
  const Vector log_weights = log_each(sample_.weights);
  const double least_ess =
      std::min(kLeastTermEss * sample_.inflation, effective_size(sample_.weights) / 2);
  Indices bounding;
  if (sample_.parameters.rows() > 0)
    bounding = pick(folds_.owners(), bounding_observations(*candidate_));
  std::ranges::sort(bounding);
  const FoldLikelihoods integrated(*candidate_, folds_.owners(), sample_.parameters, context_);
  Vector pulls(points);  // summed before they are squared, since the terms share their draws
  for (size_t first = 0; first < count; first += block) {
    context_.budget.report("leaving out", 1.0 * first / count);
    Matrix values = log_conditionals(*stand_in_, integrated.owners_of_rest(), sample_.parameters,
                                     first, std::min(block, count - first), context_.budget);
    integrated.add_to(values, first);
    for (size_t row = 0; row < values.rows(); ++row) {
      const Vector log_densities = row_of(values, row);
      if (!all_finite(log_densities)) {
        doubts.push_back({0, terms.size()});
        terms.push_back(kNaN);
        continue;
      }
      const Vector raw = normalised_weights(log_weights - log_densities);
      const Vector weights = pareto_smoothed(raw);
      const LogMean mean(weights, log_densities);
      const double ess = effective_size(weights);
      const bool heavy =
          points > 1 && rule.has_heavy_tail(largest(raw), [&] { return pareto_shape(raw); });
      if (heavy || ess < least_ess || std::ranges::binary_search(bounding, terms.size())) {
        doubts.push_back({ess, terms.size()});
      } else {
        pulls = std::move(pulls) + mean.pulls;
      }
      terms.push_back(mean.value);
    }
  }
  return sample_.inflation * dot(pulls, pulls);
}

Estimate CrossValidation::mean_density(size_t fold, const Inference& without) const {
  const LooSample sample =
      loo_sample(*candidate_, folds_.size(), without, context_.random.child(fold));
  if (sample.weights.empty()) return {};
  const LogMean mean(sample.weights, log_conditionals(*candidate_, folds_.owners(),
                                                      sample.parameters, fold, 1, context_.budget)
                                         .values());
  if (!std::isfinite(mean.value) || effective_size(mean.shares) < kLeastTermEss * sample.inflation)
    return {};
  return {mean.value, std::sqrt(sample.inflation) * norm(mean.pulls)};
}

// A term is the mean of the fold's density over the refit's posterior, and also the ratio of
// the two evidences. The first fails for an outlier, and the second needs a proper prior.
double CrossValidation::refit(const std::vector<Doubt>& doubts, Loo& loo,
                              std::vector<Diagnostic>& warnings) const {
  Context own = context_;
  own.tolerance = own.tolerance.value_or(kRefitTolerance);
  double variance = 0, ratios = 0;
  std::optional<std::pair<size_t, std::string>> failure;
  for (const auto& [_, fold] : doubts) {
    try {
      context_.budget.require(1);
      own.random = context_.random.child("refit").child(fold);
      const Inference without = std::move(
          run_auto({leaving_out(*candidate_, folds_, fold)}, own, auto_policy(own.thrifty))
              .inferences[0]);
      const bool has_ratio = log_evidence_ && without.log_evidence && !without.flagged();
      // The whole evidence's error is the same in every ratio, so it adds up in full.
      const double ratio_error = has_ratio
                                     ? std::hypot(without.log_evidence->error,
                                                  std::sqrt(doubts.size()) * log_evidence_->error)
                                     : kInfinity;
      Estimate term = mean_density(fold, without);
      if (has_ratio && !(term.error < ratio_error)) {
        term = {log_evidence_->value - without.log_evidence->value, without.log_evidence->error};
        ++ratios;
      }
      if (!std::isfinite(term.value)) {
        failure = failure.value_or(std::pair{fold, first_flag(without)});
        continue;
      }
      loo.pointwise[fold] = term.value;
      variance += term.error * term.error;
      ++loo.refits;
    } catch (const Stopped& stop) {
      failure = {fold, stopped_flag(stop).code};
      break;
    }
  }
  if (!failure) return variance + (ratios > 0 ? std::pow(ratios * log_evidence_->error, 2) : 0);
  warnings.push_back(flag("loo-unfinished", {{"count", 1.0 * (doubts.size() - loo.refits)},
                                             {"example", folds_.name(*candidate_, failure->first)},
                                             {"reason", failure->second}}));
  return kNaN;
}

}  // namespace retrodict::impl
