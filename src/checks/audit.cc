#include "checks/audit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_flow.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"
#include "methods/blend.h"
#include "methods/ensemble.h"

namespace retrodict::impl {
namespace {

constexpr double kAuditTolerance = 0.05;
constexpr double kFarthestFit = 0.2;  // in total variation
constexpr double kLightestMode = 0.02;
constexpr double kHeaviestTail = 0.7;  // Pareto k

/// What a set of importance weights can support.
struct WeightSummary {
  Vector weights;
  Estimate log_evidence;
  double ess = 0;
  double pareto_k = kNaN;

  explicit WeightSummary(const WeighedDraws& draws) {
    const Vector log_weights = draws.log_weights();
    if (largest(log_weights) == -kInfinity) return;
    const double count = draws.size();
    weights = normalised_weights(log_weights);
    ess = effective_size(weights);
    pareto_k = pareto_shape(weights);
    log_evidence = {log_sum_exp(log_weights) - std::log(count),
                    std::sqrt(std::max(count / ess - 1, 0.0) / (count - 1))};
  }

  /// The fitted shape ignores the weights' size: it can be large for weights that barely differ.
  bool heavy_tailed() const { return pareto_k > kHeaviestTail && largest(weights) * ess > 5; }
  double efficiency() const { return ess == 0 ? 0 : ess / weights.size(); }
};

class Auditor {
 public:
  Auditor(const Approximation& answer, const Context& context, size_t cap, Inference& result)
      : answer_(answer),
        target_(*answer.target),
        context_(context),
        random_(context.random.child("audit")),
        tolerance_(context.tolerance.value_or(kAuditTolerance)),
        batch_(context.thrifty ? 200 + 5 * target_.dimension() : 2000 + 20 * target_.dimension()),
        spent_before_(context.budget.spent()),
        cap_(cap),
        result_(result) {}

  void run() {
    try {
      search();
      adapt();
      measure();
    } catch (const Stopped& stop) {
      result_.warnings.push_back(stopped_flag(stop));
    }
    result_.audit.emplace().evaluations = spent();
    const WeightSummary summary(draws_);
    if (summary.ess > 0) report(summary);
    if (const auto doubt = reason_to_doubt(summary)) result_.warnings.push_back(*doubt);
  }

 private:
  static constexpr size_t kLeastDraws = 50;

  size_t spent() const { return context_.budget.spent() - spent_before_; }
  size_t left() const { return cap_ - std::min(cap_, spent()); }

  /// Adds up to `count` draws, as the cap and the budget allow.
  void draw(size_t count) {
    context_.budget.report("auditing", 0.5 + 0.5 * spent() / cap_);
    count = std::min({count, left(), std::max(context_.budget.remaining(), kLeastDraws)});
    if (count >= kLeastDraws) draws_.add(target_, proposal_, count, random_.child(batches_++));
  }

  /// Starts from the prior and knows nothing of the fit. A search that the method made is reused.
  void search() {
    context_.budget.report("auditing", 0.5);
    const SearchOptions options{
        .thrifty = context_.thrifty, .recentre = false, .most_evaluations = cap_ / 2};
    const Search found = answer_.search ? *answer_.search
                                        : find_modes(answer_.target, options, context_.budget,
                                                     random_.child("search"));
    searched_enough_ = found.saturated && !found.modes.empty();
    if (!found.modes.empty()) modes_ = std::make_shared<Mixture>(mixture_at_modes(found));
  }

  /// The fit keeps a share of every proposal, so that its own weights are bounded.
  Blend blend(double share_of_fit) const {
    Blend parts;
    parts.add(share_of_fit, answer_.density).add(0.2, answer_.widened).add(0.2, modes_);
    return parts.add(0.03, prior_as_density(answer_.target));
  }

  /// A poor fit is a poor proposal. Mixtures fitted to the weighted draws then take over most of
  /// the work, so that the evidence stands whatever the verdict. Only the last batch is kept.
  void adapt() {
    constexpr size_t kMostRounds = 8;
    constexpr size_t kMostComponents = 16;
    constexpr double kGoodEfficiency = 0.4;
    Estimate last_evidence;
    proposal_ = blend(0.6);
    draw(batch_);
    for (size_t round = 0; round < kMostRounds && left() >= 3 * batch_; ++round) {
      const WeightSummary summary(draws_);
      if (summary.ess == 0) return;
      // An evidence that is still rising means that each proposal reaches mass that the last
      // missed.
      const Estimate& now = summary.log_evidence;
      const bool rising = now.value - last_evidence.value > 2 * now.error;
      if (summary.efficiency() > kGoodEfficiency && !summary.heavy_tailed() && !rising) return;
      const Vector weights = flattened_weights(draws_.log_weights(), 0.15 * draws_.size());
      Random random = random_.child("refit").child(round);
      const Mixture fitted =
          fit_mixture(draws_.points, weights, effective_size(weights), kMostComponents, random);
      proposal_ = blend(0.2).add(1, std::make_shared<Mixture>(fitted.components(), 0.4));
      if (target_.dimension() <= kMostFlowDimensions) {
        // A mixture ends where the draws do; a quadratic map follows a ridge beyond them.
        const Flow curved = fit_flow(draws_.points, weights, {}, {.steps = 0}, random);
        proposal_.add(1, std::make_shared<Flow>(curved.with_tails(0.5)));
      }
      last_evidence = summary.log_evidence;
      WeighedDraws earlier = std::exchange(draws_, {});
      try {
        draw(batch_);
      } catch (const Stopped&) {
        draws_ = std::move(earlier);
        throw;
      }
    }
  }

  void measure() {
    while (left() >= kLeastDraws) {
      const WeightSummary summary(draws_);
      if (summary.ess == 0) return;
      const double shortfall = std::pow(summary.log_evidence.error / tolerance_, 2);
      if (shortfall <= 1 && !summary.heavy_tailed()) return;
      if (shortfall * draws_.size() > 10.0 * cap_) return;  // plainly out of reach
      const double growth = summary.heavy_tailed() ? 1 : std::clamp(1.1 * shortfall - 1, 0.2, 3.0);
      draw(std::max(kLeastDraws, static_cast<size_t>(growth * draws_.size())));
    }
  }

  void report(const WeightSummary& summary) {
    Audit& audit = *result_.audit;
    audit.distance = draws_.distance_from(*answer_.density);
    audit.pareto_k = summary.pareto_k;
    audit.ess = summary.ess;
    if (target_.traits().proper) result_.log_evidence = summary.log_evidence;

    Indices kept;
    for (size_t j = 0; j < draws_.size(); ++j) {
      if (summary.weights[j] > 0) kept.push_back(j);
    }
    const Matrix points = draws_.points.columns(kept);
    audit.corrected = {target_.to_parameters(points).points, pick(summary.weights, kept),
                       pick(draws_.log_likelihood, kept)};
    if (audit.distance > kFarthestFit) {
      result_.warnings.push_back(
          flag("poor-fit", {{"distance", audit.distance}, {"limit", kFarthestFit}}));
    }
    if (modes_) look_for_missed_modes(points, audit.corrected.weights);
  }

  /// Shares the posterior's points among the modes, and the fit's likewise, and compares.
  void look_for_missed_modes(const Matrix& points, const Vector& weights) {
    constexpr double kShareThatCovers = 0.25;
    const Vector masses = modes_->responsibilities(points) * weights;
    const Vector fit_masses = column_mean(modes_->responsibilities(answer_.points));
    double missed = 0;
    std::optional<size_t> heaviest;
    for (size_t k = 0; k < masses.size(); ++k) {
      if (!(fit_masses[k] < kShareThatCovers * masses[k])) continue;
      missed += masses[k];
      if (!heaviest || masses[k] > masses[*heaviest]) heaviest = k;
    }
    if (missed <= kLightestMode || masses.size() == 1) return;
    const Matrix mode = Matrix::repeat(modes_->components()[*heaviest].mean);
    const Vector values = target_.to_parameters(mode).points.values();
    NamedValues point;
    for (size_t i = 0; i < values.size(); ++i)
      point.emplace_back(target_.traits().names[i], values[i]);
    result_.warnings.push_back(flag("missed-mode", {{"share", 100 * missed}, {"mode", point}}));
  }

  std::optional<Diagnostic> reason_to_doubt(const WeightSummary& summary) const {
    const Diagnostic::Facts facts{{"pareto_k", summary.pareto_k},
                                  {"evaluations", 1.0 * spent()},
                                  {"error", summary.log_evidence.error},
                                  {"tolerance", tolerance_}};
    if (summary.ess == 0) return flag("audit-inconclusive", facts, "no draws");
    if (summary.heavy_tailed()) return flag("audit-inconclusive", facts, "heavy tail");
    if (summary.log_evidence.error > tolerance_) return flag("audit-inconclusive", facts, "error");
    if (!searched_enough_) return flag("audit-inconclusive", facts, "search");
    return std::nullopt;
  }

  const Approximation& answer_;
  const Target& target_;
  const Context& context_;
  Random random_;
  double tolerance_;
  size_t batch_, spent_before_, cap_;
  Inference& result_;

  std::shared_ptr<const Mixture> modes_;
  bool searched_enough_ = false;
  Blend proposal_;
  WeighedDraws draws_;
  size_t batches_ = 0;
};

size_t audit_cap(const Target& target, const Context& context) {
  const double strictness = kAuditTolerance / context.tolerance.value_or(kAuditTolerance);
  const double usual = (context.thrifty ? 4000 + 400 * target.dimension() : 200'000) *
                       std::clamp(strictness * strictness, 1.0, 25.0);
  return context.options.count_or("audit_evaluations", static_cast<size_t>(usual), 200,
                                  1'000'000'000);
}

}  // namespace

Inference run_audited(Approximator method, const TargetPtr& target, const Context& context) {
  audit_cap(*target, context);  // a bad option is refused before any model run is spent
  if (!context.options.flag_or("audit", true) && context.ranking) {
    context.options.at("audit").place.fail(
        "the evidence that ranks the candidates comes from the audit, so it cannot be turned off "
        "here; audit_evaluations caps its cost");
  }
  return audit_approximation(method(target, context), context);
}

Inference audit_approximation(Approximation answer, const Context& context) {
  Inference result = std::move(answer.notes);
  if (!answer.density) return result;
  result.sample.parameters = answer.target->to_parameters(answer.points).points;
  if (context.options.flag_or("audit", true) && !result.flagged()) {
    Auditor(answer, context, audit_cap(*answer.target, context), result).run();
  } else {
    result.warnings.push_back(flag("unaudited"));
  }
  return result;
}

}  // namespace retrodict::impl
