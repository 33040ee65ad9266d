#include "selection/assemble.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/linalg.h"
#include "diagnostics/weights.h"
#include "problem/elements.h"
#include "selection/long_vectors.h"
#include "selection/quantities.h"
#include "selection/ranking.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostInCovariance = 200;

/// Each candidate's quantities at its sample, kept until they are averaged.
struct Parts {
  Parts(size_t count, const Budget& budget)
      : summariser(budget), posterior(count), predictions(count), fitted(count) {}
  QuantitySummariser summariser;
  std::vector<Summarised> posterior, predictions, fitted;
};

Draws make_draws(const Candidate& candidate, const Sample& sample, const Matrix& values,
                 size_t wanted, Random random) {
  Draws draws;
  const Indices picked = choose_draws(sample, wanted, draws.chains, random);
  draws.values = values.columns(picked);
  draws.log_likelihood = sample.log_likelihood.empty() ? Vector(picked.size(), kNaN)
                                                       : pick(sample.log_likelihood, picked);
  const TargetPtr target = candidate.target();
  const Mapped mapped = target->from_parameters(sample.parameters.columns(picked));
  draws.log_prior = target->log_prior(mapped.points) - mapped.log_jacobian;
  return draws;
}

CandidateResult describe(const Candidate& candidate, Inference& inference, const Parts& parts) {
  CandidateResult result{.name = candidate.name,
                         .family = candidate.family,
                         .each = candidate.each,
                         .route = inference.route,
                         .prior_belief = candidate.belief,
                         .approximate_posterior = inference.approximate_sample,
                         .unsearched = inference.unsearched,
                         .parameters = candidate.target()->traits().names,
                         .optima = std::move(inference.optima),
                         .fit = std::move(inference.fit),
                         .audit = std::move(inference.audit),
                         .diagnostics = std::move(inference.diagnostics),
                         .traces = std::move(inference.traces),
                         .decisions = std::move(inference.decisions),
                         .prior_draws = std::move(inference.prior_draws)};
  for (const Candidate::Tunable& tunable : candidate.tunables)
    result.tuned.emplace_back(tunable.name, tunable.value);
  if (!result.optima.empty() && result.parameters.size() <= kMostInCovariance)
    result.covariance = result.optima[0].covariance;
  if (result.audit && result.audit->corrected.parameters.cols() > 0) {
    const Sample corrected = std::exchange(result.audit->corrected, {});
    result.audit_posterior = parts.summariser.brief(candidate, corrected).quantities;
  }
  return result;
}

Quantity normal_quantity(std::string name, double mean, double sd) {
  return {std::move(name), mean, sd, 0, mean - kScoreOf95 * sd, mean, mean + kScoreOf95 * sd};
}

/// Puts the listed elements of what was integrated out after the quantities that have draws, and
/// gives the draws of both.
Draws add_integrated(const Candidate& candidate, const Integrated& integrated, Summarised& own) {
  const size_t count = integrated.parameters.cols();
  Draws draws{candidate.quantities(integrated.parameters).values.row_block(0, own.values.rows()),
              integrated.log_likelihood, integrated.log_prior};
  draws.values.append_rows(integrated.values);
  draws.log_likelihood.resize(count, kNaN);
  draws.log_prior.resize(count, kNaN);
  own.quantities.insert(own.quantities.begin() + own.values.rows(), integrated.quantities.begin(),
                        integrated.quantities.end());
  const Matrix lengthy = std::exchange(own.resampled, integrated.values);
  Matrix recycled(lengthy.rows(), count, kNaN);
  for (size_t row = 0; row < lengthy.rows() && !lengthy.empty(); ++row) {
    for (size_t k = 0; k < count; ++k) recycled(row, k) = lengthy(row, k % lengthy.cols());
  }
  own.resampled.append_rows(recycled);
  return draws;
}

void summarise_sample(const Problem& problem, size_t k, Inference& inference,
                      const Context& context, CandidateResult& result, Parts& parts) {
  const Candidate& candidate = *problem.candidates[k];
  const Sample& sample = inference.sample;
  const Random random = context.random.child("summaries").child(candidate.name);
  Summarised& own = parts.posterior[k] =
      parts.summariser.all(candidate, inference, random.child("resample"));
  for (size_t i = 0; i < inference.exact_means.size(); ++i)
    own.quantities[i] =
        normal_quantity(own.quantities[i].name, inference.exact_means[i], inference.exact_sds[i]);
  double wanted = std::clamp(context.ess, 1000.0, 1e6);
  // Beside a long vector, repeated draws would take most of the memory.
  if (own.values.rows() > kMostListedElements) wanted = std::min<double>(wanted, own.values.cols());
  result.draws = inference.integrated
                     ? add_integrated(candidate, *inference.integrated, own)
                     : make_draws(candidate, sample, own.values, static_cast<size_t>(wanted),
                                  random.child("draws"));
  for (Quantity& quantity : own.quantities) {
    if (inference.approximate_sample) quantity.mcse = kNaN;  // the fit's own error is far larger
  }
  result.posterior = own.quantities;
  if (!inference.approximate_sample && (sample.kind != Sample::Kind::quadrature || inference.ess))
    result.ess = inference.ess.value_or(effective_size(own.weights));
  if (!sample.parameters.empty() && result.parameters.size() <= kMostInCovariance) {
    result.covariance = weighted_moments(sample.parameters, sample.weights).covariance;
  }
  result.vectors = gather_long_vectors(*candidate.model(), own, result.draws.values);
  if (inference.integrated)
    std::ranges::move(inference.integrated->vectors, std::back_inserter(result.vectors));
  for (double& value : result.draws.log_prior) value -= inference.log_penalty_constant;
  if (problem.prediction_inputs.empty()) return;
  if (inference.integrated && !inference.integrated->whole.empty()) {
    // A quadrature's weights, or a lone point's, say nothing of what the field's draws are worth.
    const bool is_exact = sample.kind == Sample::Kind::quadrature || sample.parameters.rows() == 0;
    inference.ess =
        std::min<double>(inference.ess.value_or(is_exact ? kInfinity : worth_of(inference)),
                         inference.integrated->whole.cols());
    inference.sample = {std::move(inference.integrated->whole)};
  }
  std::tie(parts.predictions[k], parts.fitted[k]) = parts.summariser.predictions(
      candidate, problem.prediction_inputs, inference, random.child("predict"));
  result.predictions = parts.predictions[k].quantities;
  result.fitted = parts.fitted[k].quantities;
}

}  // namespace

void assemble_result(const Problem& problem, Findings& findings, const Context& context,
                     Result& result) {
  const size_t count = problem.candidates.size();
  Parts parts(count, context.budget);
  Vector bounds;
  for (size_t k = 0; k < count; ++k) {
    Inference& inference = findings.inferences[k];
    withhold_doubtful_evidence(inference);
    bounds.push_back(problem.candidates[k]->target()->traits().structure.most_log_likelihood);
    CandidateResult& candidate =
        result.candidates.emplace_back(describe(*problem.candidates[k], inference, parts));
    if (inference.sample.parameters.cols() > 0)
      summarise_sample(problem, k, inference, context, candidate, parts);
    else if (inference.integrated)
      candidate.vectors = std::move(inference.integrated->vectors);
    add_determined_elements(*problem.candidates[k]->model(), candidate);
    inference.sample = {};
    inference.integrated.reset();
  }
  rank_candidates(findings, bounds, result);
  Vector log_beliefs;
  for (const CandidateResult& candidate : result.candidates)
    log_beliefs.push_back(std::log(candidate.prior_belief) + candidate.log_bayes_factor.value);
  if (!result.selected && result.favoured) log_beliefs[*result.favoured] = 0;
  result.posterior = average_by_belief(parts.posterior, log_beliefs, findings);
  result.vectors = average_vectors(result.candidates, log_beliefs);
  result.predictions = average_by_belief(parts.predictions, log_beliefs, findings);
  result.fitted = average_by_belief(parts.fitted, log_beliefs, findings);
  for (const Column& column : problem.prediction_inputs) {
    std::vector<std::string> cells = column.texts;
    for (size_t i = cells.size(); i < column.numbers.size(); ++i)
      cells.push_back(fmt::format("{}", column.numbers[i]));
    result.prediction_inputs.emplace_back(column.name, std::move(cells));
  }
}

}  // namespace retrodict::impl
