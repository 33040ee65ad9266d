// Importance sampling from one pool of model runs for all the candidates with one likelihood.

#include <algorithm>
#include <cmath>

#include "auto/pool.h"
#include "auto/routes/route.h"
#include "auto/stored_draws.h"
#include "density/density_mixture.h"

namespace retrodict::impl {
namespace {

class PoolRun {
 public:
  PoolRun(std::vector<Task*> tasks, const Policy& policy, Matrix& correlation)
      : tasks_(std::move(tasks)),
        policy_(policy),
        budget_(tasks_[0]->context.budget),
        rule_(tasks_[0]->context, tasks_[0]->target->traits().proper),
        stored_(tasks_),
        random_(tasks_[0]->shared_random.child("measure").child(stored_.run_count())),
        pool_(policy),
        correlation_(correlation) {}

  /// `unadmitted` counts the candidates of every pool that still need a share of the budget.
  void run(size_t& unadmitted) {
    // A wide prior's exploration serves narrower ones, and not the other way round.
    std::vector<std::pair<double, Task*>> by_width;
    for (Task* task : tasks_)
      by_width.emplace_back(tasks_.size() > 1 ? -log_prior_width(*task->target) : 0, task);
    std::ranges::stable_sort(by_width, {}, [](const auto& one) { return one.first; });
    for (const auto& [_, task] : by_width) {
      if (pool_.leaders() == policy_.most_leaders) finish_pool();
      admit(*task, std::min(unadmitted--, policy_.budget_parts));
    }
    finish_pool();
  }

 private:
  void admit(Task& task, size_t budget_parts) {
    // Fresh draws from the stream that made the stored ones would repeat their errors.
    if (stored_.run_count() > 0)
      task.context.random = task.context.random.child(stored_.run_count());
    Pool::Member member{&task};
    task.pilot = stored_.pilot_for(*task.target, task.context.random);
    if (!task.pilot.empty()) {
      task.decide("pool", "reuse stored draws", "they cover its prior, and are worth {:.0f} to it",
                  task.pilot.ess());
    } else if (!pool_.follow(member) && !explore(member, [&] {
                 member.exploration = std::make_unique<Exploration>(task, policy_, budget_parts);
                 member.exploration->adapt();
               })) {
      return;
    }
    pool_.members.push_back(std::move(member));
  }

  /// False where that leaves the member with no proposal that will do.
  bool explore(Pool::Member& member, const std::function<void()>& work) {
    budget_.report("exploring " + member.task->name, 0);
    try {
      work();
      return member.exploration->succeeded();
    } catch (const Stopped& stop) {
      member.task->inference.warnings.push_back(stopped_flag(stop));
      member.task->finished = true;
      return false;
    }
  }

  /// Measures with frozen proposals, and fits again those whose weights belie them.
  void finish_pool() {
    for (size_t attempt = 1; !pool_.members.empty(); ++attempt) {
      const Random random = random_.child(measurements_++);
      PoolSource source = pool_.source(random);
      Measurement measurement(pool_.members.size(), rule_);
      add_stored_draws(measurement, attempt > 1);
      const std::vector<WeightedSample> explored = add_exploring_rounds(measurement);
      const size_t old_batches = measurement.estimator.batches().size();
      measurement.run(
          source,
          {attempt < policy_.most_tries ? policy_.most_overrun : kInfinity, policy_.least_round},
          budget_, random);
      if (measurement.overrun.empty()) {
        store(measurement, old_batches, source.candidates, explored);
        conclude(measurement);
        break;
      }
      for (auto m = measurement.overrun.rbegin(); m != measurement.overrun.rend(); ++m) {
        if (!adapt_again(pool_.members[*m], measurement.estimator.heaviest_point(*m)))
          pool_.members.erase(pool_.members.begin() + *m);
      }
    }
    pool_.members.clear();
  }

  bool adapt_again(Pool::Member& member, const Vector& heaviest) {
    member.task->decide("measurement", "adapt again", "the weights are far worse than foreseen");
    return explore(member, [&] {
      if (member.exploration) return member.exploration->adapt_again(heaviest);
      member.leaders.clear();
      member.exploration = std::make_unique<Exploration>(*member.task, policy_, 1);
      member.exploration->adapt();
    });
  }

  void add_stored_draws(Measurement& measurement, bool retried) const {
    std::vector<const Task*> trusting;
    for (const Pool::Member& member : pool_.members) {
      // Stored draws may have missed a mode that only this prior reaches.
      const bool several = member.exploration && member.exploration->state().modes.size() > 1;
      trusting.push_back(several || retried ? nullptr : member.task);
    }
    for (Batch& batch : stored_.batches(pool_.targets(), trusting))
      measurement.estimator.add(std::move(batch));
  }

  /// Gives, for each member, its own rounds that were good enough to store.
  std::vector<WeightedSample> add_exploring_rounds(Measurement& measurement) const {
    constexpr double kLeastStoredWeight = 0.3;
    std::vector<WeightedSample> good(pool_.members.size());
    for (size_t m = 0; policy_.counts_exploring_rounds && m < good.size(); ++m) {
      for (Batch& batch : pool_.exploring_rounds(pool_.members[m])) {
        if (batch.batch_weights[m] > kLeastStoredWeight) good[m].append(batch.draws);
        measurement.estimator.add(std::move(batch));
      }
    }
    return good;
  }

  void store(const Measurement& measurement, size_t first, const std::vector<TargetPtr>& targets,
             const std::vector<WeightedSample>& explored) const {
    if (measurement.stopped || !stored_.has_archive()) return;
    WeightedSample fresh;
    const std::vector<Batch>& batches = measurement.estimator.batches();
    for (size_t b = first; b < batches.size(); ++b) fresh.append(batches[b].draws);
    stored_.keep(fresh, targets);
    for (size_t m = 0; m < explored.size(); ++m) stored_.keep(explored[m], {targets[m]});
  }

  void conclude(const Measurement& measurement) {
    const EvidenceEstimator& estimator = measurement.estimator;
    const Matrix correlation = estimator.correlation();
    for (size_t m = 0; m < pool_.members.size(); ++m) {
      const Pool::Member& member = pool_.members[m];
      Task& task = *member.task;
      Inference& inference = task.inference = {
          .route = member.exploration ? member.exploration->route() : "importance",
          .sample = estimator.draws(m).to_sample()};
      // A follower rests on its leaders' searches.
      for (const Task* searcher :
           member.exploration ? std::vector<const Task*>{&task} : member.leaders) {
        append(inference.warnings, searcher->doubts);
        inference.unsearched = std::fmax(inference.unsearched, searcher->search->unsearched);
      }
      if (const auto verdict = measurement.verdict(m)) inference.warnings.push_back(*verdict);
      task.finished = true;
      if (estimator.ess(m) == 0) continue;
      if (task.target->traits().proper) inference.log_evidence = estimator.log_evidence(m);
      inference.diagnostics = {{"pareto_k", estimator.pareto_k(m)},
                               {"heaviest_weight", estimator.heaviest_share(m)}};
      for (size_t other = 0; other < pool_.members.size(); ++other)
        correlation_(task.index, pool_.members[other].task->index) = correlation(m, other);
    }
  }

  std::vector<Task*> tasks_;
  const Policy& policy_;
  Budget& budget_;
  StoppingRule rule_;
  StoredDraws stored_;
  Random random_;
  Pool pool_;
  Matrix& correlation_;
  size_t measurements_ = 0;
};

class ImportanceRoute final : public Route {
 public:
  std::string name() const override { return "importance"; }

  Suitability consider(const Task& /*task*/, const Policy& /*policy*/) const override {
    return {true, "it is the cheapest, and its runs serve every prior"};
  }

  void solve(const std::vector<Task*>& tasks, const Policy& policy,
             Matrix& correlation) const override {
    std::vector<std::vector<Task*>> pools;
    std::map<size_t, size_t> pool_of;
    for (Task* task : tasks) {
      const auto [pool, is_new] =
          pool_of.emplace(task->target->traits().likelihood_id, pools.size());
      if (is_new) pools.emplace_back();
      pools[pool->second].push_back(task);
    }
    size_t unadmitted = tasks.size();
    for (std::vector<Task*>& pool : pools)
      PoolRun(std::move(pool), policy, correlation).run(unadmitted);
  }
};

}  // namespace

const Route& importance_route() {
  static const ImportanceRoute kRoute;
  return kRoute;
}

}  // namespace retrodict::impl
