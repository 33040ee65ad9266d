#include "checks/audit.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "importance/measure.h"
#include "importance/mixture_fitter.h"
#include "methods/ensemble.h"

namespace retrodict::impl {
namespace {

constexpr double kAuditTolerance = 0.05;
constexpr double kFarthestFit = 0.2;  // in total variation
constexpr double kLightestMode = 0.02;
constexpr size_t kMostAuditRounds = 8;
/// The defensive parts take two fifths of the draws, so a perfect fit does little better.
constexpr double kAdequateAuditInefficiency = 2.5;

class Auditor {
 public:
  Auditor(const Approximation& answer, const Context& context, size_t cap, Inference& result)
      : answer_(answer),
        target_(*answer.target),
        context_(context),
        random_(context.random.child("audit")),
        round_size_(context.thrifty ? 200 + 5 * target_.dimension()
                                    : 2000 + 20 * target_.dimension()),
        rule_(context.tolerance.value_or(kAuditTolerance), 0),
        measurement_(1, rule_),
        spent_before_(context.budget.spent()),
        cap_(cap),
        result_(result) {}

  void run() {
    context_.budget.report("auditing", 0.5);
    try {
      search();
      SingleSource source = adapted_source();
      measurement_.run(source, {.least_round = round_size_ / 4, .most_draws = left()},
                       context_.budget, random_);
    } catch (const Stopped& stop) {
      measurement_.stopped = stop;
    }
    if (measurement_.stopped) result_.warnings.push_back(stopped_flag(*measurement_.stopped));
    result_.audit.emplace().evaluations = spent();
    if (measurement_.estimator.ess(0) > 0) report();
    if (const auto doubt = reason_to_doubt()) result_.warnings.push_back(*doubt);
  }

 private:
  size_t spent() const { return context_.budget.spent() - spent_before_; }
  size_t left() const { return cap_ - std::min(cap_, spent()); }

  /// Starts from the prior and knows nothing of the fit. A search that the method made is reused.
  void search() {
    const SearchOptions options{.policy = search_policy(context_.thrifty),
                                .scans = Scans::on_trouble,
                                .recentre = false,
                                .most_evaluations = cap_ / 2};
    const Search found = answer_.search ? *answer_.search
                                        : find_modes(answer_.target, options, context_.budget,
                                                     random_.child("search"));
    searched_enough_ = found.saturated && !found.modes.empty();
    result_.unsearched = found.unsearched;
    if (!found.modes.empty()) modes_ = std::make_shared<Mixture>(mixture_at_modes(found));
  }

  /// The fit keeps a share of every proposal, so that its own weights are bounded. Where it is a
  /// poor proposal, others take over most of the work, so that the evidence stands all the same.
  SingleSource adapted_source() {
    auto defensive = std::make_shared<DensityMixture>();
    defensive->add(0.6, answer_.density).add(0.2, answer_.widened).add(0.2, modes_);
    defensive->add(0.03, prior_as_density(answer_.target));
    MixtureFitter fitter(defensive, kAdequateAuditInefficiency, random_.child("refit"));
    Adaptation adaptation(
        answer_.target, {.round_size = round_size_, .least_gain = 1, .most_draws = 2 * left() / 3},
        context_.budget, random_);
    adaptation.run(fitter, kMostAuditRounds);
    SingleSource source(answer_.target, fitter.proposal(), adaptation.inefficiency());
    if (!adaptation.rounds().empty() && adaptation.rounds().back().proposal == fitter.proposal())
      measurement_.estimator.add(
          {adaptation.rounds().back().draws, {}, {1 / source.inefficiencies[0]}});
    return source;
  }

  void report() {
    const EvidenceEstimator& estimator = measurement_.estimator;
    const WeightedSample draws = estimator.draws(0);
    Audit& audit = *result_.audit;
    audit.distance = total_variation(draws, *answer_.density);
    audit.pareto_k = estimator.pareto_k(0);
    audit.ess = estimator.ess(0);
    audit.corrected = draws.to_sample(target_);
    if (target_.traits().proper) result_.log_evidence = estimator.log_evidence(0);
    if (audit.distance > kFarthestFit)
      result_.warnings.push_back(
          flag("poor-fit", {{"distance", audit.distance}, {"limit", kFarthestFit}}));
    const Sample weighty = draws.to_sample();
    if (modes_) look_for_missed_modes(weighty.parameters, weighty.weights);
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

  std::optional<Diagnostic> reason_to_doubt() const {
    const EvidenceEstimator& estimator = measurement_.estimator;
    const double error = estimator.log_evidence(0).error;
    const Diagnostic::Facts facts{{"pareto_k", result_.audit->pareto_k},
                                  {"evaluations", 1.0 * spent()},
                                  {"error", error},
                                  {"tolerance", rule_.tolerance}};
    if (estimator.ess(0) == 0) return flag("audit-inconclusive", facts, "no draws");
    if (estimator.has_heavy_tail(0, rule_)) return flag("audit-inconclusive", facts, "heavy tail");
    if (error > rule_.tolerance) return flag("audit-inconclusive", facts, "error");
    if (!searched_enough_) return flag("audit-inconclusive", facts, "search");
    return std::nullopt;
  }

  const Approximation& answer_;
  const Target& target_;
  const Context& context_;
  Random random_;
  size_t round_size_;
  StoppingRule rule_;
  Measurement measurement_;
  size_t spent_before_, cap_;
  Inference& result_;

  std::shared_ptr<const Mixture> modes_;
  bool searched_enough_ = false;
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
