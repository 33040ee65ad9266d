#include "reductions/groups/quasi_sampling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "importance/sobol.h"
#include "importance/stopping_rule.h"

namespace retrodict::impl::groups {
namespace {

constexpr size_t kReplicates = 16;  // their spread is then known to a fifth
constexpr size_t kFirstSize = 16, kMostSize = 4096;
/// Doubling the replicates' size cuts the variance by more than doubling their number, but a
/// smaller shortfall than this is made up by adding some.
constexpr double kDoublingShortfall = 1.7;
constexpr double kFirstInefficiency = 1.3, kMargin = 1.1;
/// With more, the planner's proposals do better. They take thousands of points to fit, though, so a
/// dear integral bears more.
constexpr double kMostInefficiency = 1.6, kMostDearInefficiency = 2.5, kDearNanoseconds = 2e5;
constexpr size_t kMostTailRounds = 2;            // doublings, for a heavy tail to thin out
constexpr size_t kMostEffectValues = 5'000'000;  // in the sample, beyond one draw at each point

class QuasiSampler {
 public:
  QuasiSampler(const MarginalTarget& target, const AxisProposal& proposal, size_t effects,
               const Context& context)
      : target_(target),
        proposal_(proposal),
        context_(context),
        rule_(context, target.traits().proper),
        draws_(target.setup().marginal->most_draws()),
        effects_(effects) {}

  std::optional<JointAnswer> run(std::string& verdict) {
    grow(kReplicates, kFirstSize);
    std::optional<Diagnostic> flagged;
    try {
      for (size_t tail_rounds = 0;;) {
        verdict = fmt::format("after {} points its inefficiency is {:.3g}", weights_.size(),
                              inefficiency());
        const bool is_dear = target_.traits().nanoseconds > kDearNanoseconds;
        if (!(inefficiency() < (is_dear ? kMostDearInefficiency : kMostInefficiency)))
          return std::nullopt;
        if (shows_an_arm()) {
          verdict = fmt::format("a weight of {:.0f} times the mean shows a curved arm",
                                largest(weights_) * weights_.size());
          return std::nullopt;
        }
        double shortfall = std::max(std::pow(log_evidence().error / rule_.tolerance, 2),
                                    rule_.ess / (is_full_ ? shared_ess() : ess()));
        if (shortfall <= 1 && !has_heavy_tail()) break;
        if (shortfall <= 1 && ++tail_rounds > kMostTailRounds) {
          verdict = fmt::format("its weights have a heavy tail, with Pareto k {:.2f}",
                                pareto_shape(weights_));
          return std::nullopt;
        }
        const size_t size = replicates_[0].size(), count = replicates_.size();
        if ((shortfall <= 1 || shortfall > kDoublingShortfall) && size < kMostSize) {
          grow(count, 2 * size);
        } else {
          shortfall = std::clamp(shortfall, 1.0, 2.0);
          grow(static_cast<size_t>(std::ceil(count * shortfall * kMargin)), size);
        }
      }
    } catch (const Stopped& stop) {
      flagged = stopped_flag(stop);
    }
    JointAnswer result = answer();
    if (flagged) result.inference.warnings.push_back(*flagged);
    return result;
  }

 private:
  struct Draw {
    Vector shared;
    double log_weight = -kInfinity;
    Integral integral;
  };

  /// Changes nothing if it throws Stopped.
  void grow(size_t count, size_t size) {
    context_.budget.report("measuring", 1.0 * weights_.size() / (count * size));
    const double foreseen = weights_.empty() ? kFirstInefficiency : kMargin * inefficiency();
    const size_t least_points = target_.dimension() > 1 ? 2 * kReplicates * kFirstSize : 0;
    const size_t points = std::max(count * size, least_points);
    const auto wanted = static_cast<size_t>(std::ceil(rule_.ess * foreseen / points));
    const size_t room = std::max<size_t>(1, kMostEffectValues / (effects_ * points));
    is_full_ = is_full_ || room < wanted;
    const size_t draws = std::min({draws_, wanted, room});
    Indices owners;
    Matrix cube(target_.dimension(), 0);
    for (size_t r = 0; r < count; ++r) {
      const size_t had = r < replicates_.size() ? replicates_[r].size() : 0;
      if (had == size) continue;
      const Matrix more =
          scrambled_sobol(target_.dimension(), size, kMostSize, context_.random.child(r));
      if (cube.rows() > 0) cube.append_columns(more.columns(had, size - had));
      owners.resize(owners.size() + size - had, r);
    }
    std::vector<Draw> fresh = evaluate(cube.rows() > 0 ? cube : Matrix(0, owners.size()), draws);
    draws_ = draws;
    replicates_.resize(count);
    for (size_t c = 0; c < fresh.size(); ++c) replicates_[owners[c]].push_back(std::move(fresh[c]));
    log_weights_.clear();
    for (std::vector<Draw>& replicate : replicates_) {
      for (Draw& draw : replicate) {
        log_weights_.push_back(draw.log_weight);
        Matrix& effects = draw.integral.effects;
        if (effects.cols() > draws_) effects = effects.columns(0, draws_);
      }
    }
    weights_ = normalised_weights(log_weights_);
  }

  std::vector<Draw> evaluate(const Matrix& cube, size_t draws) const {
    const auto [points, log_proposal] = proposal_.from_cube(cube);
    const Vector log_ratios = target_.log_prior(points) - log_proposal;
    const Matrix parameters = target_.to_parameters(points).points;
    const MarginalTarget::Setup& setup = target_.setup();
    RuleChoice choice = *setup.rule;
    choice.draws = draws;
    const Random random = context_.random.child("integrals").child(weights_.size());
    std::vector<Draw> found(cube.cols());
    parallel_for(found.size(), target_.traits().nanoseconds, [&](size_t c) {
      Draw& draw = found[c] = {parameters.column(c)};
      if (log_ratios[c] == -kInfinity || !all_finite(draw.shared)) return;
      draw.integral = setup.marginal->integrate(draw.shared, *target_.nearest(draw.shared), choice,
                                                random.child(c));
      draw.integral.parts = Vector();
      draw.log_weight = draw.integral.log_likelihood + log_ratios[c];
    });
    return found;
  }

  double inefficiency() const { return weights_.size() / effective_size(weights_); }

  /// Of Σ weight × value, for values whose weighted mean is 0, from the replicates.
  double variance_of(const Vector& terms) const {
    const size_t size = replicates_[0].size(), count = replicates_.size();
    double squares = 0;
    for (size_t r = 0; r < count; ++r)
      squares += std::pow(sum(std::span(terms).subspan(r * size, size)), 2);
    return squares * count / (count - 1);
  }

  Estimate log_evidence() const {
    constexpr double kRoundingError = 1e-12;
    const double value = log_sum_exp(log_weights_) - std::log(weights_.size());
    const Vector excess = weights_ - Vector(weights_.size(), 1.0 / weights_.size());
    return {value, std::sqrt(variance_of(excess)) + kRoundingError * (1 + std::abs(value))};
  }

  double ess() const { return std::min(draws_ * effective_size(weights_), shared_ess()); }

  double shared_ess() const {
    const Vector levels{0.05, 0.5, 0.95};
    double least = kInfinity;
    for (size_t i = 0; i < target_.dimension(); ++i) {
      Vector values;
      for (const std::vector<Draw>& replicate : replicates_) {
        for (const Draw& draw : replicate) values.push_back(draw.shared[i]);
      }
      const Vector quantiles = weighted_quantiles(values, weights_, levels);
      double variance = 0;
      for (size_t k = 0; k < levels.size(); ++k) {
        Vector terms = weights_;
        for (size_t c = 0; c < terms.size(); ++c)
          terms[c] *= (values[c] < quantiles[k] ? 1 : 0) - levels[k];
        variance += variance_of(terms) / (levels[k] * (1 - levels[k])) / levels.size();
      }
      least = std::min(least, 1 / variance);
    }
    return least;
  }

  /// A product of sections cannot follow an arm that bends away from the axes. The few points that
  /// reach one are heavy, and the rest of its mass is lost with no sign in their spread.
  bool shows_an_arm() const {
    constexpr double kArmWeight = 15;        // times the mean
    constexpr double kFiniteVariance = 0.5;  // Pareto k
    return largest(weights_) * weights_.size() > kArmWeight &&
           pareto_shape(weights_) > kFiniteVariance;
  }

  /// The rule's share of the error allowed is meant for thousands of draws. Among hundreds, the
  /// heaviest is large only beside the others.
  bool has_heavy_tail() const {
    constexpr double kHarmlessWeight = 4;  // times the mean
    return largest(weights_) * weights_.size() > kHarmlessWeight &&
           rule_.has_heavy_tail(largest(weights_), [&] { return pareto_shape(weights_); });
  }

  JointAnswer answer() {
    JointAnswer result{{.route = "quasi-random importance", .ess = ess()}};
    Inference& inference = result.inference;
    if (target_.traits().proper) inference.log_evidence = log_evidence();
    inference.diagnostics = {{"pareto_k", pareto_shape(weights_)},
                             {"heaviest_weight", largest(weights_)}};
    const size_t top = std::ranges::max_element(weights_) - weights_.begin(),
                 size = replicates_[0].size();
    const Draw stand_in = replicates_[top / size][top % size];  // for the points of no weight
    const size_t shared = target_.dimension(), effects = effects_, draws = draws_;
    Sample& sample =
        inference.sample = {.parameters = Matrix(shared + effects, weights_.size() * draws),
                            .kind = Sample::Kind::replicates,
                            .groups = replicates_.size()};
    for (size_t c = 0; c < weights_.size(); ++c) {
      const Draw own = std::move(replicates_[c / size][c % size]);
      const Draw& draw = weights_[c] > 0 ? own : stand_in;
      result.failed_share += weights_[c] * draw.integral.failed_share;
      for (size_t i = 0; i < shared + effects; ++i) {
        for (size_t d = 0; d < draws; ++d)
          sample.parameters(i, c * draws + d) =
              i < shared ? draw.shared[i] : draw.integral.effects(i - shared, d);
      }
      for (size_t d = 0; d < draws; ++d) {
        sample.weights.push_back(weights_[c] / draws);
        sample.log_likelihood.push_back(draw.integral.draw_log_likelihoods[d]);
      }
    }
    return result;
  }

  const MarginalTarget& target_;
  const AxisProposal& proposal_;
  const Context& context_;
  StoppingRule rule_;
  size_t draws_;  ///< of the effects, at each point
  size_t effects_;
  bool is_full_ = false;  ///< more draws of them would not fit
  std::vector<std::vector<Draw>> replicates_;
  Vector log_weights_, weights_;  ///< replicate by replicate
};

}  // namespace

std::optional<JointAnswer> sample_quasi_randomly(const MarginalTarget& target,
                                                 const AxisProposal& proposal, size_t effects,
                                                 const Context& context, std::string& verdict) {
  return QuasiSampler(target, proposal, effects, context).run(verdict);
}

}  // namespace retrodict::impl::groups
