// Data drawn from a candidate's own prior and model make a posterior draw as good as the true
// parameters. So that draw must look like a draw from the prior, and the residuals at it must look
// like the model's noise. The two tests below ask whether they do.

#include "checks/conflict.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "contract/bounds.h"
#include "problem/draws.h"

namespace retrodict::impl {
namespace {

constexpr size_t kCheckDraws = 300;
constexpr double kFalseAlarms = 0.002;

/// Whether the prior's density, in the user's own parameters, is lower at normal scores `scores`
/// than where one of them is pulled in to ±2. The end of a uniform prior is no surprise.
bool density_falls(const Target& target, const Vector& scores, size_t index) {
  Matrix pair = Matrix::repeat(scores, 2);
  pair(index, 1) = std::copysign(std::min(2.0, 0.7 * std::abs(scores[index])), scores[index]);
  const Matrix points = target.from_normal(pair);
  const Vector density = target.log_base_prior(points),
               jacobian = target.to_parameters(points).log_jacobian;
  return !(density[0] - jacobian[0] > density[1] - jacobian[1] - 0.5);
}

Matrix normal_scores(const Target& target, const Matrix& parameters) {
  return target.to_normal(target.from_parameters(off_bounds(target.traits(), parameters)).points);
}

/// Under a penalty the scores are not standard normal, so they are measured against those of the
/// prior's own draws. Those may be skewed, so a mean that lies among them counts as no surprise.
void standardise_by(std::span<const double> prior, double& mean, double& variance) {
  double count = 0, sum = 0, squares = 0, low = kInfinity, high = -kInfinity;
  for (const double score : prior) {
    if (!std::isfinite(score)) continue;
    count += 1, sum += score, squares += score * score;
    low = std::min(low, score), high = std::max(high, score);
  }
  const double spread = squares / count - std::pow(sum / count, 2);
  const bool outside = spread > 0 && (mean < low || mean > high);
  mean = outside ? (mean - sum / count) / std::sqrt(spread) : 0;
  variance = outside ? variance / spread : 1;
}

/// In coordinates where the prior is standard normal, a posterior of variance v has a mean whose
/// prior-predictive variance is 1 − v: exactly so for a linear Gaussian problem.
std::optional<Diagnostic> prior_conflict(const Target& target, const Matrix& parameters,
                                         const Matrix& penalised_draws) {
  constexpr double kLeastVariance = 0.25, kFarthestScore = 38;
  if (!target.traits().proper || parameters.empty()) return std::nullopt;
  const Matrix normals = normal_scores(target, parameters);
  const Matrix prior =
      penalised_draws.empty() ? Matrix(normals.rows(), 0) : normal_scores(target, penalised_draws);
  const auto is_penalised = [&](size_t row) {
    return std::ranges::binary_search(target.traits().structure.penalised, row);
  };
  Vector means(normals.rows()), surprises(normals.rows());
  for (size_t row = 0; row < normals.rows(); ++row) {
    double count = 0, sum = 0, squares = 0;
    for (double normal : normals.row(row)) {
      if (std::isnan(normal)) continue;
      const double score = std::clamp(normal, -kFarthestScore, kFarthestScore);
      count += 1, sum += score, squares += score * score;
    }
    if (count == 0) return std::nullopt;
    means[row] = sum / count;
    double variance = squares / count - means[row] * means[row];
    if (is_penalised(row)) standardise_by(prior.row(row), means[row], variance);
    surprises[row] = std::abs(means[row]) / std::sqrt(std::max(1 - variance, kLeastVariance));
  }
  while (true) {
    const auto worst = std::ranges::max_element(surprises);
    const size_t index = worst - surprises.begin();
    if (std::erfc(*worst / std::numbers::sqrt2) * surprises.size() > kFalseAlarms)
      return std::nullopt;
    if (is_penalised(index) || density_falls(target, means, index)) {
      return note(
          "prior-data-conflict",
          {{"name", target.traits().names[index]}, {"side", means[index] > 0 ? "upper" : "lower"}},
          "prior");
    }
    *worst = 0;
  }
}

/// Whether the residuals' typical sum of squares exceeds that of every simulated set of noise.
bool exceeds_simulations(const Observed& observed) {
  const size_t draws = observed.centre.cols();
  Vector actual(draws), simulated(draws);
  for (size_t row = 0; row < observed.data.size(); ++row) {
    const auto centre = observed.centre.row(row), replicate = observed.replicate.row(row);
    double scale = 0;
    for (size_t i = 0; i < draws; ++i) {
      if (std::isfinite(replicate[i] - centre[i])) scale += std::abs(replicate[i] - centre[i]);
    }
    if (std::isnan(observed.data[row]) || scale == 0) continue;
    for (size_t i = 0; i < draws; ++i) {
      actual[i] += std::pow((observed.data[row] - centre[i]) / scale, 2);
      simulated[i] += std::pow((replicate[i] - centre[i]) / scale, 2);
    }
  }
  std::erase_if(simulated, [](double sum) { return std::isnan(sum); });
  if (simulated.size() < kCheckDraws / 3) return false;
  const double largest = std::ranges::max(simulated);
  const size_t beyond = std::ranges::count_if(actual, [&](double sum) { return sum > largest; });
  return 2 * beyond > simulated.size();
}

/// A sign test, which needs only one draw: each residual exceeds its simulated twin half the time.
bool exceeds_twins(const Observed& observed) {
  if (observed.log_likelihood.empty()) return false;  // the rows are not independent
  double larger = 0, smaller = 0;
  for (size_t row = 0; row < observed.data.size(); ++row) {
    const double centre = observed.centre(row, 0);
    const double excess =
        std::abs(observed.data[row] - centre) - std::abs(observed.replicate(row, 0) - centre);
    larger += excess > 0;
    smaller += excess < 0;
  }
  // With very many rows, a slight excess is certain and still of no interest.
  return larger - smaller > std::max(4 * std::sqrt(larger + smaller), 0.1 * (larger + smaller));
}

std::optional<Diagnostic> noise_conflict(const Candidate& candidate, const CandidateResult& found,
                                         Random random, const Budget& limit) {
  constexpr size_t kMostRowsSimulated = 300;
  // Only the noise needs many draws: of the residuals, the test takes the median.
  constexpr size_t kMostModelRuns = 15;
  const bool runs =
      candidate.target()->forward() != nullptr && !candidate.target()->traits().costly;
  const Matrix parameters = repeated_draws(found, kCheckDraws, runs ? kMostModelRuns : kCheckDraws);
  const auto observe = [&](const Matrix& draws) {
    std::vector<Observed> all = candidate.observe(draws, random, &limit);
    if (!all.empty()) require_whole(all[0].centre.cols(), draws, limit);
    return all;
  };
  std::vector<Observed> observed = observe(parameters.columns(0, 1));
  size_t rows = 0;
  for (const Observed& one : observed) rows += one.data.size();
  const bool few = rows <= kMostRowsSimulated;
  if (few) observed = observe(parameters);
  for (const Observed& one : observed) {
    if (few ? exceeds_simulations(one) : exceeds_twins(one)) {
      return note("prior-data-conflict", {{"name", one.name}}, "noise");
    }
  }
  return std::nullopt;
}

std::optional<Diagnostic> leading_conflict(const Problem& problem, const Result& result,
                                           const Budget& limit) {
  const Random random = Random(result.seed).child("conflict");
  std::optional<Diagnostic> leading;
  for (size_t index : by_belief(result)) {
    const Candidate& candidate = *problem.candidates[index];
    const CandidateResult& found = result.candidates[index];
    if (found.log_evidence.value == -kInfinity) continue;
    if (found.draws.values.empty() && !found.parameters.empty()) return std::nullopt;
    const Matrix parameters = posterior_draws(found, kCheckDraws);
    std::optional<Diagnostic> conflict =
        prior_conflict(*candidate.target(), parameters, found.prior_draws);
    if (!conflict) conflict = noise_conflict(candidate, found, random.child(index), limit);
    if (!conflict) return std::nullopt;
    if (leading) continue;
    leading = conflict;
    if (result.candidates.size() == 1) continue;
    leading->cause = "every " + leading->cause;
    leading->facts.emplace_back("candidate", found.name);
  }
  return leading;
}

}  // namespace

std::optional<Diagnostic> conflict_warning(const Problem& problem, const Result& result,
                                           const Budget& limit) {
  if (!result.reliable()) return std::nullopt;  // a wrong posterior would pass for a conflict
  try {
    return leading_conflict(problem, result, limit);
  } catch (const Stopped&) {
    return note("cut-short", {}, "conflict");
  }
}

}  // namespace retrodict::impl
