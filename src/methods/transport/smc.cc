// A pilot tempers from the prior. What it finds becomes the source of a shorter path, and
// independent replicates of that path, now frozen, give the evidence and its error.

#include "methods/transport/smc.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "core/vector_math.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"
#include "importance/stopping_rule.h"
#include "methods/transport/tempering.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace {

using namespace transport;

constexpr size_t kFewestReplicates = 32;  // with fewer, the error's own error would matter
constexpr size_t kMostKeptValues = 20'000'000;

/// The effective size of the worst coordinate's mean, from its spread between the replicates.
double replicated_effective_size(const Matrix& points, const Vector& weights, size_t replicates) {
  const size_t size = points.cols() / replicates;
  double least = effective_size(weights);
  for (size_t i = 0; i < points.rows(); ++i) {
    const double mean = dot(points.row(i), weights);
    double variance = 0;
    Vector pulls(replicates);
    for (size_t c = 0; c < points.cols(); ++c) {
      const double gap = points(i, c) - mean;
      pulls[c / size] += weights[c] * gap;
      variance += weights[c] * gap * gap;
    }
    least = std::min(least, variance / dot(pulls, pulls) * (replicates - 1) / replicates);
  }
  return least;
}

class SmcRun {
 public:
  SmcRun(TargetPtr target, std::optional<Search> search, const Context& context)
      : target_(std::move(target)),
        search_(std::move(search)),
        context_(context),
        source_(prior_as_density(target_)) {
    context.options.allow_only({"particles"});
    const size_t usual = std::max<size_t>(context.thrifty ? 400 : 2000, 20 * target_->dimension());
    pilot_size_ = context.options.count_or("particles", usual, 50, 1'000'000);
  }

  Inference run() {
    try {
      find_path();
      if (path_.stages.empty()) {
        inference_.warnings.push_back(flag("no-particles"));
      } else {
        replicate_until_met();
      }
    } catch (const Stopped& stop) {
      inference_.warnings.push_back(stopped_flag(stop));
    }
    if (!kept_.empty()) {
      inference_.sample = {target_->to_parameters(kept_.points).points, weights_,
                           kept_.log_likelihood, Sample::Kind::replicates, kept_replicates_};
    } else if (!path_.stages.empty()) {
      inference_.sample = {.parameters = target_->to_parameters(path_.particles.points).points,
                           .log_likelihood = path_.particles.log_likelihood};
    }
    return std::move(inference_);
  }

 private:
  void find_path() {
    context_.budget.report("tempering", 0);
    path_ = explore_path(*target_, *source_, pilot_size_, context_.random.child("pilot"));
    Trace temperatures{"temperature"};
    const std::vector<Component> warm = warm_fit(path_);
    for (const TemperingStage& stage : path_.stages) {
      temperatures.values.push_back(stage.temperature);
    }
    inference_.traces.push_back(std::move(temperatures));

    // Tempering loses a mode that is narrow, however heavy; the search does not depend on width.
    const Search search = search_ ? *search_ : search_before_sampling(target_, context_, false);
    const std::vector<Component> modes = heavy_modes(search, 256).components;
    inference_.unsearched = search.unsearched;
    if (search.unresolved) {
      inference_.warnings.push_back(
          flag("too-many-modes", {{"share", 100 * search.unsearched}}, "unresolved"));
    } else if (!search.saturated && !search.cut_short) {
      // The source favours the known modes. Replicates reach the rest too seldom to show it.
      inference_.warnings.push_back(
          flag("too-many-modes", {{"found", 1.0 * search.modes.size()}}, "tempered"));
    }
    for (size_t round = 0; round < 2 && !(path_.stages.empty() && modes.empty()); ++round) {
      context_.budget.report("tempering", 0.2 + 0.1 * round);
      Random random = context_.random.child("source").child(round);
      std::vector<SourcePart> parts{{0.15, warm}, {0.15, modes}};
      if (!path_.stages.empty()) {
        parts.emplace_back(
            0.7,
            fit_mixture(path_.particles.points, {}, pilot_size_ / 2.0, 24, random).components());
      }
      source_ = defended(target_, parts);
      path_ = explore_path(*target_, *source_, pilot_size_, random.child("pilot"));
      if (path_.stages.size() == 1) break;
    }
  }

  void replicate_until_met() {
    const double tolerance = context_.tolerance.value_or(kDefaultTolerance);
    size_ = std::max<size_t>(128, 64 * path_.stages.size()) * (path_.stages.size() > 1 ? 2 : 1);
    const double cost = size_ * path_cost(path_.stages);
    size_t doubts = 0;
    for (size_t more = kFewestReplicates;;) {
      add_replicates(std::clamp<size_t>(context_.budget.remaining() / cost, 1, more), cost);
      const double count = log_evidences_.size();
      const double error = inference_.log_evidence ? inference_.log_evidence->error : kInfinity;
      const double ess = inference_.ess.value_or(1);
      const double ess_shortfall = has_room() ? context_.ess / ess : 0;
      double shortfall =
          std::max({std::pow(error / tolerance, 2), ess_shortfall, kFewestReplicates / count});
      context_.budget.report("replicating", 0.4 + 0.6 / shortfall);
      if (shortfall <= 1) {
        const auto pareto_k = [&] { return pareto_shape(weights_); };
        const bool heavy = StoppingRule(context_, true).has_heavy_tail(largest(weights_), pareto_k);
        if (!heavy || ++doubts > 3) {
          if (heavy)
            inference_.warnings.push_back(flag("heavy-weights", {{"pareto_k", pareto_k()}}));
          if (ess < context_.ess) inference_.warnings.push_back(out_of_reach_flag(error, ess));
          return;
        }
        shortfall = 2;
      } else if (count > kFewestReplicates &&
                 (shortfall - 1) * count * cost > 2.0 * context_.budget.remaining()) {
        inference_.warnings.push_back(out_of_reach_flag(error, ess));
        return;
      }
      more = count * std::clamp(1.1 * shortfall - 1, 0.25, 2.0) + 1;
    }
  }

  void add_replicates(size_t count, double cost) {
    const Random random = context_.random.child("replicates");
    const size_t first = log_evidences_.size();
    // Replicates that will not fit in the sample count towards the evidence alone.
    const size_t values = size_ * target_->dimension();
    const size_t keeping =
        has_room() ? std::min(count, (kMostKeptValues - kept_.points.values().size()) / values + 1)
                   : 0;
    std::vector<Replicate> added(count);
    parallel_for(count, cost * (target_->traits().nanoseconds + 100), [&](size_t i) {
      added[i] = follow_path(*target_, *source_, path_.stages, size_, random.child(first + i));
      if (i >= keeping) added[i] = {.log_evidence = added[i].log_evidence};
    });
    for (const Replicate& replicate : added) log_evidences_.push_back(replicate.log_evidence);
    added.resize(keeping);
    keep(added);
    estimate();
  }

  bool has_room() const { return kept_.points.values().size() < kMostKeptValues; }

  void keep(const std::vector<Replicate>& replicates) {
    WeightedSample fresh{.points = Matrix(target_->dimension(), replicates.size() * size_)};
    for (size_t r = 0; r < replicates.size(); ++r) {
      WeightedSample particles = replicates[r].particles;
      // A particle of no weight may have no finite coordinates either.
      for (double& x : particles.points.values()) x = std::isfinite(x) ? x : 0;
      fresh.points.set_columns(r * size_, particles.points);
      append(fresh.log_likelihood, particles.log_likelihood);
      append(fresh.log_weights,
             log_each(replicates[r].weights) + Vector(size_, replicates[r].log_evidence));
    }
    fresh.log_proposal.resize(fresh.size());
    kept_.append(fresh);
    kept_replicates_ += replicates.size();
  }

  void estimate() {
    const double count = log_evidences_.size();
    const double log_total = log_sum_exp(log_evidences_);
    weights_ = normalised_weights(kept_.log_weights);
    if (count < 4 || !std::isfinite(log_total)) return;
    const Vector gaps =
        normalised_weights(log_evidences_) - Vector(log_evidences_.size(), 1 / count);
    // n − 3 in place of n − 1 gives Student's t a unit variance.
    inference_.log_evidence = {log_total - std::log(count),
                               std::sqrt(dot(gaps, gaps) * count / (count - 3))};
    inference_.ess = path_.stages.size() == 1
                         ? effective_size(weights_)
                         : replicated_effective_size(kept_.points, weights_, kept_replicates_);
    inference_.diagnostics = {
        {"temperatures", path_.stages.size()}, {"replicates", count}, {"particles", size_}};
  }

  TargetPtr target_;
  std::optional<Search> search_;
  const Context& context_;
  size_t pilot_size_ = 0, size_ = 0;
  DensityPtr source_;
  TemperingPath path_;
  Vector log_evidences_;  ///< of every replicate
  WeightedSample kept_;   ///< of the first replicates, with each one's log weight as its ratio
  size_t kept_replicates_ = 0;
  Vector weights_;
  Inference inference_{.route = "smc"};
};

}  // namespace

Inference run_smc(const TargetPtr& target, const Context& context) {
  require_proper_prior(*target, "smc");
  return SmcRun(target, {}, context).run();
}

Inference run_smc_from(const Search& search, const Context& context) {
  return SmcRun(search.target, search, context).run();
}

}  // namespace retrodict::impl
