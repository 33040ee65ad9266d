#include "methods/transport/importance.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/fit_mixture.h"
#include "diagnostics/weights.h"
#include "methods/transport/tempering.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace {

using namespace transport;

constexpr size_t kAdaptationRounds = 10;
constexpr double kNegligibleLogWeight = -25;  // against the largest: such draws are only counted
constexpr size_t kMostHeldValues = 20'000'000;

/// A mixture for points with these log weights, flattened as far as a fit needs.
std::vector<Component> fit_to_weights(const Matrix& points, const Vector& log_weights,
                                      size_t components, Random& random) {
  const Vector weights =
      powered_weights(log_weights, power_keeping(log_weights, points.cols() / 10.0, 1));
  return fit_mixture(points, weights, effective_size(weights), components, random).components();
}

/// The positions of the draws that weigh at least exp(least).
Indices weighing_above(const Vector& log_weights, double least) {
  Indices indices;
  for (size_t i = 0; i < log_weights.size(); ++i) {
    if (log_weights[i] > least) indices.push_back(i);
  }
  return indices;
}

class ImportanceRun {
 public:
  ImportanceRun(TargetPtr target, const Context& context)
      : target_(std::move(target)),
        context_(context),
        source_(*target_),
        batch_(std::max<size_t>(context.thrifty ? 500 : 2000, 40 * target_->dimension())) {}

  Inference run(bool adaptive) {
    try {
      if (!adaptive || adapt_source()) draw_until_met();
    } catch (const Stopped& stop) {
      inference_.warnings.push_back(stopped_flag(stop));
    }
    if (held_.size() > 0) {
      inference_.diagnostics = {{"pareto_k", pareto_shape(weights_)}, {"draws", drawn_}};
      inference_.sample = {target_->to_parameters(held_.points).points, pareto_smoothed(weights_),
                           held_.log_likelihood};
    }
    return std::move(inference_);
  }

 private:
  /// Starts from the modes, and refits to its own draws while that helps. False if there are none.
  bool adapt_source() {
    const Search search = search_before_sampling(target_, context_);
    const HeavyModes modes = heavy_modes(search, 64);
    inference_.warnings = modes.warnings;
    if (modes.components.empty()) return false;
    target_ = search.target;
    source_ = ParticleSource(*target_, {{1, modes.components}});

    Random random = context_.random.child("adaptation");
    std::vector<Component> warm;
    Trace efficiency{"efficiency"};
    for (size_t round = 0; round < kAdaptationRounds; ++round) {
      context_.budget.report("adapting", 0.5 * round / kAdaptationRounds);
      Particles draws = source_.draw(batch_, random);
      const double share = effective_size(normalised_weights(draws.log_ratio)) / batch_;
      const double best = largest(efficiency.values);
      efficiency.values.push_back(share);
      draws = draws.select(weighing_above(draws.log_ratio, -kInfinity));
      if (share > 0.85 || (round >= 4 && share > 0.3 && share < 1.05 * best) || draws.size() < 20)
        break;
      // Far from Gaussian, a fit to its own draws can leave out the end of a bent arm for good.
      if (round == 0 && share < 0.5 && target_->traits().proper && !context_.thrifty) {
        warm = warm_fit(explore_path(ParticleSource(*target_), batch_, random.child("warm")));
      }
      // A fit to the posterior's fourth root reaches into the tails that the next round must see.
      const Vector flatter = 0.25 * draws.log_ratio - 0.75 * draws.log_source;
      source_ = ParticleSource(*target_,
                               {{0.65, fit_to_weights(draws.points, draws.log_ratio, 12, random)},
                                {0.2, fit_to_weights(draws.points, flatter, 8, random)},
                                {0.2, warm},
                                {0.1, modes.components}});
    }
    inference_.traces.push_back(std::move(efficiency));
    return true;
  }

  void draw_until_met() {
    const double tolerance = context_.tolerance.value_or(kDefaultTolerance);
    Random random = context_.random.child("draws");
    size_t doubts = 0;
    for (size_t more = 2 * batch_, round = 0;; ++round) {
      add_draws(std::clamp<size_t>(context_.budget.remaining(), 1, more), random);
      const double ess = held_.size() > 0 ? effective_size(weights_) : 1;
      const double error = inference_.log_evidence.value_or(Estimate{0, 0}).error;
      double shortfall = std::max(std::pow(error / tolerance, 2), context_.ess / ess);
      context_.budget.report("sampling", 0.5 + 0.5 / shortfall);
      const auto doubt = held_.size() > 0 ? heavy_weights_warning(weights_) : std::nullopt;
      if (shortfall <= 1 && !doubt) return;
      const bool hopeless =
          held_.points.values().size() > kMostHeldValues ||
          (round >= 2 && (shortfall - 1) * drawn_ > 2.0 * context_.budget.remaining());
      if (hopeless || (shortfall <= 1 && ++doubts > 3)) {
        if (shortfall > 1) inference_.warnings.push_back(out_of_reach_flag(error, ess));
        if (doubt) inference_.warnings.push_back(*doubt);
        return;
      }
      if (shortfall <= 1) shortfall = 2;
      more = std::min<double>(drawn_ * std::clamp(1.1 * shortfall - 1, 0.2, 2.0),
                              kMostHeldValues / (4.0 * target_->dimension()));
    }
  }

  // The evidence takes the weights as they are, since smoothing would bias it.
  void add_draws(size_t count, Random& random) {
    const Particles draws = source_.draw(count, random);
    drawn_ += count;
    const double most = std::max(largest(held_.log_ratio), largest(draws.log_ratio));
    held_.add(draws.select(weighing_above(draws.log_ratio, most + kNegligibleLogWeight)));
    weights_ = normalised_weights(held_.log_ratio);
    if (held_.size() == 0 || !target_->traits().proper) return;
    const double variance = std::max(dot(weights_, weights_) - 1.0 / drawn_, 0.0);
    inference_.log_evidence = {log_sum_exp(held_.log_ratio) - std::log(drawn_),
                               std::sqrt(variance)};
  }

  TargetPtr target_;
  const Context& context_;
  ParticleSource source_;
  size_t batch_;
  size_t drawn_ = 0;
  Particles held_;
  Vector weights_;
  Inference inference_{.route = "importance"};
};

}  // namespace

Inference run_importance(const TargetPtr& target, const Context& context) {
  context.options.allow_only({"proposal"});
  const bool adaptive = context.options.choice_or_first("proposal", {"adaptive", "prior"}) == 0;
  if (!adaptive) require_proper_prior(*target, "importance with proposal = \"prior\"");
  return ImportanceRun(target, context).run(adaptive);
}

}  // namespace retrodict::impl
