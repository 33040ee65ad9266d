#include "auto/stored_draws.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"

namespace retrodict::impl {
namespace {

// An array has a row for each parameter, then the log proposal density, then 1 where the model
// failed. Its first two columns hold the lower and upper bounds, the run's signature and the
// sum of its log-likelihoods.
constexpr std::string_view kTopic = "auto-draws 1";
constexpr size_t kHeadColumns = 2;
constexpr size_t kCoverageProbes = 200;
constexpr double kMostUnexplored = 0.03;

/// A number that differs between runs with other priors or targets.
double signature_of(const std::vector<CandidatePtr>& candidates, const Context& context) {
  Random mixed = context.random.child(std::bit_cast<std::uint64_t>(context.ess))
                     .child(std::bit_cast<std::uint64_t>(context.tolerance.value_or(0)))
                     .child(context.thrifty ? 1 : 0);
  for (const CandidatePtr& candidate : candidates) {
    const TargetPtr target = candidate->target();
    mixed = mixed.child(candidate->name);
    const Matrix probes =
        target->to_parameters(target->from_normal(Random(0).normals(target->dimension(), 8)))
            .points;
    for (const double value : probes.values())
      mixed = mixed.child(std::bit_cast<std::uint64_t>(value));
  }
  return mixed.uniform();
}

double finite_sum(const Vector& values) {
  double total = 0;
  for (const double value : values) total += std::isfinite(value) ? value : 0;
  return total;
}

/// The weight of the points that lie outside the box around `cloud`.
double weight_outside(const Matrix& cloud, const Matrix& points, const Vector& weights) {
  Vector outside(points.cols());
  for (size_t i = 0; i < cloud.rows(); ++i) {
    const auto [low, high] = std::ranges::minmax(cloud.row(i));
    for (size_t p = 0; p < points.cols(); ++p) {
      if (points(i, p) < low || points(i, p) > high) outside[p] = weights[p];
    }
  }
  return sum(outside);
}

/// Whether a prior reaches past a run's bounds anywhere near its posterior.
bool passes_bounds(const TargetTraits& traits, const Vector& lower, const Vector& upper,
                   const Moments& posterior) {
  for (size_t i = 0; i < lower.size(); ++i) {
    const double reach = 6 * std::sqrt(posterior.covariance(i, i));
    if (std::max(traits.lower[i], posterior.mean[i] - reach) < lower[i]) return true;
    if (std::min(traits.upper[i], posterior.mean[i] + reach) > upper[i]) return true;
  }
  return false;
}

}  // namespace

StoredDraws::StoredDraws(const std::vector<CandidatePtr>& candidates, const Context& context)
    : archive_(candidates[0]->target()->forward() ? candidates[0]->target()->forward()->archive()
                                                  : nullptr) {
  if (archive_ == nullptr) return;
  const std::vector<std::string>& names = candidates[0]->target()->traits().names;
  const size_t size = names.size();
  topic_ = fmt::format("{} {:x} {}", kTopic, Random(context.random).bits(), fmt::join(names, " "));
  signature_ = signature_of(candidates, context);
  for (const Matrix& array : archive_->recall(topic_)) {
    const Matrix draws = array.columns(kHeadColumns, array.cols() - kHeadColumns);
    Run run{{draws.row_block(0, size), {}, draws.row_block(size, 1).values()},
            array.column(0),
            array.column(1)};
    run.lower.resize(size);
    // Worked out afresh, since the data or the noise may have changed.
    run.batch.log_likelihood = candidates[0]->stored_log_likelihood(run.batch.parameters);
    const double checksum = array(size + 1, 0);
    if (array(size, 0) == signature_ &&
        std::abs(finite_sum(run.batch.log_likelihood) - checksum) <= 1e-10 * std::abs(checksum))
      break;
    bool whole = true;
    for (size_t p = 0; p < draws.cols(); ++p) {
      if (!std::isnan(run.batch.log_likelihood[p])) continue;
      whole = whole && draws(size + 1, p) != 0;
      run.batch.log_likelihood[p] = -kInfinity;
    }
    if (whole) runs_.push_back(std::move(run));
  }
}

Pilot StoredDraws::pilot_for(const TargetPtr& target, const Random& random) const {
  Pilot best;
  if (runs_.empty()) return best;
  Matrix explored;
  for (const Run& run : runs_) explored.append_columns(run.batch.parameters);
  const Matrix normals = random.child("probes").normals(target->dimension(), kCoverageProbes);
  const Matrix probes = target->to_parameters(target->from_normal(normals)).points;
  const double most = kMostUnexplored * target->dimension() + 0.05;
  if (weight_outside(explored, probes, Vector(kCoverageProbes, 1.0 / kCoverageProbes)) > most)
    return best;
  for (const Run& run : runs_) {
    const Batch& batch = run.batch;
    SharedPoints points(batch.parameters);
    Batch own = batch;
    weigh(own, points, {target});
    const size_t count = batch.log_proposal.size();
    Pilot pilot =
        make_pilot(points.in(*target).points, batch.log_likelihood,
                   target->log_prior(points.in(*target).points),
                   own.log_weights.values() - Vector(count, std::log(count)), count, random);
    if (pilot.ess < std::max(best.ess, 50.0 + 10 * target->dimension())) continue;
    const Moments posterior =
        weighted_moments(target->to_parameters(pilot.points).points, pilot.weights);
    if (!passes_bounds(target->traits(), run.lower, run.upper, posterior)) best = std::move(pilot);
  }
  return best;
}

std::vector<std::pair<Batch, Vector>> StoredDraws::weighed(
    const std::vector<TargetPtr>& targets, const std::vector<const Pilot*>& pilots) const {
  std::vector<std::pair<Batch, Vector>> all;
  for (const Run& run : runs_) {
    auto& [batch, trust] = all.emplace_back(run.batch, Vector(targets.size()));
    SharedPoints points(batch.parameters);
    weigh(batch, points, targets);
    const double count = batch.log_proposal.size();
    for (size_t k = 0; k < targets.size(); ++k) {
      if (pilots[k] == nullptr) continue;
      const Pilot& pilot = *pilots[k];
      const Matrix posterior = targets[k]->to_parameters(pilot.points).points;
      const double ess = effective_size(normalised_weights(batch.log_weights.row(k)));
      const double gap =
          log_sum_exp(batch.log_weights.row(k)) - std::log(count) - pilot.log_evidence;
      const bool covers = ess > 50 && std::abs(gap) < 4 * std::sqrt(1 / ess + 1 / pilot.ess) &&
                          weight_outside(batch.parameters, posterior, pilot.weights) < 0.005 &&
                          !passes_bounds(targets[k]->traits(), run.lower, run.upper,
                                         weighted_moments(posterior, pilot.weights));
      if (covers) trust[k] = std::min(1.0, 1.2 * ess / count);
    }
  }
  return all;
}

void StoredDraws::keep(const Batch& batch, const std::vector<TargetPtr>& targets) const {
  if (archive_ == nullptr || batch.parameters.empty()) return;
  const size_t size = batch.parameters.rows();
  Matrix head(size + 2, kHeadColumns, signature_);
  head(size + 1, 0) = finite_sum(batch.log_likelihood);
  for (size_t i = 0; i < size; ++i) {
    head(i, 0) = kInfinity;
    head(i, 1) = -kInfinity;
    for (const TargetPtr& target : targets) {
      head(i, 0) = std::min(head(i, 0), target->traits().lower[i]);
      head(i, 1) = std::max(head(i, 1), target->traits().upper[i]);
    }
  }
  Vector failed = batch.log_likelihood;
  for (double& value : failed) value = value == -kInfinity ? 1 : 0;
  Matrix draws = batch.parameters;
  draws.append_rows(Matrix::from_rows({batch.log_proposal, failed}));
  head.append_columns(draws);
  archive_->keep(topic_, head);
}

}  // namespace retrodict::impl
