#include "auto/stored_draws.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "importance/shared_points.h"

namespace retrodict::impl {
namespace {

// An array has a row for each parameter, then the log proposal density, then 1 where the model
// failed. Its first two columns hold the lower and upper bounds, the run's signature and the
// sum of its log-likelihoods.
constexpr std::string_view kTopic = "auto-draws 1";
constexpr size_t kHeadColumns = 2;
constexpr size_t kCoverageProbes = 200;
// The share of a prior that may lie outside the box around the stored draws.
constexpr double kMostUnexplored = 0.05, kMostUnexploredPerAxis = 0.03;
constexpr double kLeastStoredEss = 50;
constexpr double kMostPilotOutside = 0.005;
/// Counts changes to `auto`'s draws: a run of another revision cannot be replayed, only reused.
constexpr std::uint64_t kRevision = 2;

/// A number that differs between runs with other priors or targets.
double signature_of(const std::vector<Task*>& tasks) {
  const Context& context = tasks[0]->context;
  Random mixed = tasks[0]
                     ->shared_random.child(kRevision)
                     .child(std::bit_cast<std::uint64_t>(context.ess))
                     .child(std::bit_cast<std::uint64_t>(context.tolerance.value_or(0)))
                     .child(context.thrifty ? 1 : 0);
  for (const Task* task : tasks) {
    const TargetPtr& target = task->target;
    mixed = mixed.child(task->name);
    const Matrix points = target->from_normal(Random(0).normals(target->dimension(), 8));
    Vector probes = target->to_parameters(points).points.values();
    if (!target->traits().structure.penalised.empty()) append(probes, target->log_prior(points));
    for (const double value : probes) mixed = mixed.child(std::bit_cast<std::uint64_t>(value));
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
    constexpr double kSds = 6;
    const double reach = kSds * std::sqrt(posterior.covariance(i, i));
    if (std::max(traits.lower[i], posterior.mean[i] - reach) < lower[i]) return true;
    if (std::min(traits.upper[i], posterior.mean[i] + reach) > upper[i]) return true;
  }
  return false;
}

}  // namespace

StoredDraws::StoredDraws(const std::vector<Task*>& tasks) {
  const ForwardMap* forward = tasks[0]->target->forward();
  // Another prior would take the points that a constraint kept from the model for failures.
  const bool constrained = tasks[0]->target->traits().constrained;
  archive_ = forward != nullptr && !constrained ? forward->archive() : nullptr;
  if (archive_ == nullptr) return;
  const std::vector<std::string>& names = tasks[0]->target->traits().names;
  const size_t size = names.size();
  topic_ = fmt::format("{} {:x} {}", kTopic, Random(tasks[0]->shared_random).bits(),
                       fmt::join(names, " "));
  // Bounds do not show that a run kept to a constraint, so such draws serve only their like.
  for (const Task* task : tasks) {
    for (const size_t i : task->target->traits().structure.constrained)
      topic_ += fmt::format(" {}", i);
  }
  signature_ = signature_of(tasks);
  for (const Matrix& array : archive_->recall(topic_)) {
    const Matrix draws = array.columns(kHeadColumns, array.cols() - kHeadColumns);
    const SharedPoints points(draws.row_block(0, size));
    // Worked out afresh, since the data or the noise may have changed.
    Vector log_likelihood = forward->stored_log_likelihood(points.parameters);
    const double checksum = array(size + 1, 0);
    if (array(size, 0) == signature_ &&
        std::abs(finite_sum(log_likelihood) - checksum) <= 1e-10 * std::abs(checksum))
      break;
    bool whole = true;
    for (size_t p = 0; p < draws.cols(); ++p) {
      if (!std::isnan(log_likelihood[p])) continue;
      whole = whole && draws(size + 1, p) != 0;
      log_likelihood[p] = -kInfinity;
    }
    if (!whole) continue;
    runs_.push_back(
        {points.without_prior(std::move(log_likelihood), draws.row_block(size, 1).values()),
         array.column(0), array.column(1)});
    runs_.back().lower.resize(size);
  }
}

WeightedSample StoredDraws::pilot_for(const Target& target, const Random& random) const {
  WeightedSample best;
  if (runs_.empty()) return best;
  Matrix explored;
  for (const Run& run : runs_) explored.append_columns(run.draws.points);
  const Matrix normals = random.child("probes").normals(target.dimension(), kCoverageProbes);
  const Matrix probes = target.to_parameters(target.from_normal(normals)).points;
  const double most = kMostUnexplored + kMostUnexploredPerAxis * target.dimension();
  if (weight_outside(explored, probes, Vector(kCoverageProbes, 1.0 / kCoverageProbes)) > most)
    return best;
  for (const Run& run : runs_) {
    WeightedSample pilot = SharedPoints(run.draws.points)
                               .with_prior(run.draws, target)
                               .thinned(run.draws.size(), random);
    if (pilot.ess() < std::max(best.ess(), kLeastStoredEss + 10 * target.dimension())) continue;
    const Sample posterior = pilot.to_sample(target);
    if (!passes_bounds(target.traits(), run.lower, run.upper,
                       weighted_moments(posterior.parameters, posterior.weights)))
      best = std::move(pilot);
  }
  return best;
}

std::vector<Batch> StoredDraws::batches(const std::vector<TargetPtr>& targets,
                                        const std::vector<const Task*>& tasks) const {
  constexpr double kAgreeingErrors = 4;
  constexpr double kUsualInefficiency = 1.2;  // a run this good counts in full
  std::vector<Batch> all;
  for (const Run& run : runs_) {
    Batch& batch = all.emplace_back(Batch{
        run.draws, SharedPoints(run.draws.points).log_priors(targets), Vector(targets.size())});
    const double count = run.draws.size();
    for (size_t k = 0; k < targets.size(); ++k) {
      if (tasks[k] == nullptr) continue;
      const WeightedSample& pilot = tasks[k]->pilot;
      const Sample posterior = pilot.to_sample(*targets[k]);
      const Vector log_weights = batch.log_weights(k);
      const double ess = effective_size(normalised_weights(log_weights));
      const double gap = log_sum_exp(log_weights) - std::log(count) - pilot.log_evidence();
      const bool covers = ess > kLeastStoredEss &&
                          std::abs(gap) < kAgreeingErrors * std::sqrt(1 / ess + 1 / pilot.ess()) &&
                          weight_outside(run.draws.points, posterior.parameters,
                                         posterior.weights) < kMostPilotOutside &&
                          !passes_bounds(targets[k]->traits(), run.lower, run.upper,
                                         weighted_moments(posterior.parameters, posterior.weights));
      if (covers) batch.batch_weights[k] = std::min(1.0, kUsualInefficiency * ess / count);
    }
  }
  return all;
}

void StoredDraws::keep(const WeightedSample& fresh, const std::vector<TargetPtr>& targets) const {
  if (archive_ == nullptr || fresh.empty()) return;
  const size_t size = fresh.points.rows();
  Matrix head(size + 2, kHeadColumns, signature_);
  head(size + 1, 0) = finite_sum(fresh.log_likelihood);
  for (size_t i = 0; i < size; ++i) {
    head(i, 0) = kInfinity;
    head(i, 1) = -kInfinity;
    for (const TargetPtr& target : targets) {
      head(i, 0) = std::min(head(i, 0), target->traits().lower[i]);
      head(i, 1) = std::max(head(i, 1), target->traits().upper[i]);
    }
  }
  Vector failed = fresh.log_likelihood;
  for (double& value : failed) value = value == -kInfinity ? 1 : 0;
  Matrix draws = fresh.points;
  draws.append_rows(Matrix::from_rows({fresh.log_proposal, failed}));
  head.append_columns(draws);
  archive_->keep(topic_, head);
}

bool stored_draws_suffice(std::vector<Task> tasks, double most_more) {
  std::map<size_t, std::vector<Task*>> pools;
  for (Task& task : tasks) {
    const TargetTraits& traits = task.target->traits();
    if (traits.costly && !traits.names.empty()) pools[traits.likelihood_id].push_back(&task);
  }
  for (const auto& [_, pool] : pools) {
    const StoredDraws stored(pool);
    std::vector<TargetPtr> targets;
    for (Task* task : pool) {
      task->pilot = stored.pilot_for(*task->target, task->context.random.child(stored.run_count()));
      if (task->pilot.empty()) return false;
      targets.push_back(task->target);
    }
    EvidenceEstimator estimator(pool.size(), 0);
    for (Batch& batch : stored.batches(targets, {pool.begin(), pool.end()}))
      estimator.add(std::move(batch));
    const StoppingRule rule(pool[0]->context, targets[0]->traits().proper);
    for (size_t k = 0; k < pool.size(); ++k) {
      if (!(estimator.weighted_count(k) * (estimator.shortfall(k, rule) - 1) < most_more))
        return false;
    }
  }
  return !pools.empty();
}

}  // namespace retrodict::impl
