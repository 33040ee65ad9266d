#include "reductions/groups/crossed.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "methods/ensemble.h"
#include "reductions/groups/sparse_model.h"

namespace retrodict::impl::groups {
namespace {

// The gain in log density after which a Newton step is the last: for a proposal, and for the
// search.
constexpr double kProposalGain = 0.05, kSearchGain = 1e-6;
constexpr size_t kMostNewtonSteps = 60, kMostHalvings = 20;
constexpr double kFirstDamping = 0.1, kDampingGrowth = 4, kMostDamping = 1e12;
constexpr size_t kChains = 8;  // side by side, on the vector lanes
/// Of the turn that a Gaussian's trajectory makes in one annealing step, and of the momentum that
/// is kept. Three such steps all but forget the start.
constexpr double kTurn = 0.8, kPersistence = 0.6;
constexpr size_t kSurveyStarts = 4;

struct CrossedMode final : Conditional {
  explicit CrossedMode(Matrix given) : point(std::move(given)) {}
  Matrix point;
};

struct SparseFit {
  Matrix mode;
  std::optional<SparseCholesky> precision;
  double log_mass = -kInfinity;
};

/// Annealed importance sampling (Neal 2001) from a Laplace fit, in its white coordinates. A step is
/// a kick by the rest of the density, an exact turn for the Gaussian, and a kick again (Shahbaba
/// and others 2014), so its error does not grow with the number of effects as a leapfrog's does.
class Annealing {
 public:
  Annealing(const SparseModel& model, const Vector& shared, const SparseFit& fit, size_t chains,
            Random& random)
      : model_(model),
        shared_(shared),
        fit_(fit),
        random_(random),
        state_(state_at(random.normals(model.size(), chains))),
        momentum_(random.normals(model.size(), chains)) {}

  /// Gives the chains' log weights.
  Vector run(size_t steps) {
    Vector log_weights(momentum_.cols());
    for (size_t step = 1; step <= steps; ++step) {
      log_weights = std::move(log_weights) + (1.0 / steps) * state_.rest;
      if (step < steps) move(static_cast<double>(step) / steps);
    }
    return log_weights;
  }

  Matrix points() const { return points_at(state_.white); }

 private:
  struct State {
    Matrix white;
    Vector rest;   ///< log(density / fit)
    Matrix force;  ///< its gradient
  };

  Matrix points_at(const Matrix& white) const {
    return shifted(fit_.precision->solve_lower_transposed(white), fit_.mode.values());
  }

  State state_at(Matrix white) const {
    std::vector<Matrix> found = model_.slopes(shared_, points_at(white));
    State state{std::move(white), std::move(found[0].values())};
    const double constant = 0.5 * model_.size() * kLogTwoPi - fit_.precision->log_diagonal();
    const Vector squares = squared_lengths(state.white);
    for (size_t c = 0; c < squares.size(); ++c) {
      double& rest = state.rest[c] += 0.5 * squares[c] + constant;
      if (!std::isfinite(rest)) rest = -kInfinity;
    }
    state.force = fit_.precision->solve_lower(found[1]) + state.white;
    return state;
  }

  void move(double power) {
    momentum_ = kPersistence * std::move(momentum_) +
                std::sqrt(1 - kPersistence * kPersistence) *
                    random_.normals(momentum_.rows(), momentum_.cols());
    const double kick = 0.5 * kTurn * power, cosine = std::cos(kTurn), sine = std::sin(kTurn);
    const Matrix kicked = momentum_ + kick * state_.force;
    const State next = state_at(cosine * state_.white + sine * kicked);
    const Matrix turned = cosine * kicked - sine * state_.white + kick * next.force;
    const auto energy = [&](const State& state, const Matrix& momentum) {
      return 0.5 * (squared_lengths(state.white) + squared_lengths(momentum)) - power * state.rest;
    };
    const Vector gains = energy(state_, momentum_) - energy(next, turned);
    for (size_t c = 0; c < gains.size(); ++c) {
      const bool accepted = std::log(random_.uniform()) < gains[c];
      if (accepted) state_.rest[c] = next.rest[c];
      for (size_t i = 0; i < turned.rows(); ++i) {
        momentum_(i, c) = accepted ? turned(i, c) : -momentum_(i, c);
        if (!accepted) continue;
        state_.white(i, c) = next.white(i, c);
        state_.force(i, c) = next.force(i, c);
      }
    }
  }

  const SparseModel& model_;
  const Vector& shared_;
  const SparseFit& fit_;
  Random& random_;
  State state_;
  Matrix momentum_;
};

class CrossedMarginal final : public Marginal {
 public:
  CrossedMarginal(SparseModel model, bool gaussian)
      : model_(std::move(model)), gaussian_(gaussian) {}

  Approximation approximate(const Vector& shared, const Matrix& nudged,
                            const Conditional* near) const override {
    const SparseFit fit = fit_from(shared, start_for(shared, near), kSearchGain);
    Approximation result{fit.log_mass, Vector(nudged.cols()),
                         std::make_shared<CrossedMode>(fit.mode)};
    if (!fit.precision || nudged.cols() == 0) return result;
    // One step of the known fit follows the mode, to first order in the nudge.
    const auto log_mass_at = [&](const Vector& there) {
      Matrix point = fit.mode;
      if (!gaussian_) point = point + fit.precision->solve(model_.slopes(there, point)[1]);
      return fit_from(there, point, kInfinity).log_mass;
    };
    const double base = gaussian_ ? fit.log_mass : log_mass_at(shared);
    for (size_t j = 0; j < nudged.cols(); ++j) {
      const double change = log_mass_at(nudged.column(j)) - base;
      result.changes[j] = std::isfinite(change) ? change : 0;
    }
    return result;
  }

  ModeSurvey survey(const Vector& shared, const Conditional& near, Random random) const override {
    const Matrix& start = static_cast<const CrossedMode&>(near).point;
    if (gaussian_) return {std::make_shared<CrossedMode>(start)};
    const SparseFit known = fit_from(shared, start, kSearchGain);
    ModeSurvey survey{std::make_shared<CrossedMode>(known.mode)};
    const Matrix starts = model_.from_normal(shared, random.normals(model_.size(), kSurveyStarts));
    for (size_t c = 0; c < kSurveyStarts && known.precision; ++c) {
      const SparseFit other = fit_from(shared, starts.columns(c, 1), kSearchGain);
      // The prior's coordinates have a spread of about 1.
      constexpr double kSameMode = 0.05, kNegligibleLogMass = 15;
      if (other.log_mass > known.log_mass - kNegligibleLogMass &&
          norm((other.mode - known.mode).values()) > kSameMode)
        survey.complete = false;
    }
    return survey;
  }

  Integral integrate(const Vector& shared, const Conditional& near, const RuleChoice& rule,
                     Random random) const override {
    const SparseFit fit = fit_from(shared, static_cast<const CrossedMode&>(near).point,
                                   rule.smooth ? kSearchGain : kProposalGain);
    Integral result{fit.log_mass};
    Matrix draws(model_.size(), rule.draws);
    if (fit.precision && gaussian_ && rule.draws > 0) {
      draws =
          shifted(fit.precision->solve_lower_transposed(random.normals(model_.size(), rule.draws)),
                  fit.mode.values());
    } else if (fit.precision && !gaussian_) {
      Annealing annealing(model_, shared, fit, kChains, random);
      const Vector log_weights = annealing.run(steps_at(rule.level));
      result.log_likelihood = log_sum_exp(log_weights) - std::log(kChains);
      result.failed_share = 1.0 * std::ranges::count(log_weights, -kInfinity) / kChains;
      if (result.log_likelihood > -kInfinity && rule.draws > 0)
        draws = annealing.points().columns(
            resample(normalised_weights(log_weights), rule.draws, random));
    }
    result.parts = {result.log_likelihood};
    if (rule.draws == 0) return result;
    std::vector<Matrix> lifted = model_.lift(shared, draws);
    result.effects = std::move(lifted[0]);
    result.draw_log_likelihoods = std::move(lifted[1].values());
    return result;
  }

  Vector centre(const Vector& shared, const Conditional& fitted) const override {
    return model_.lift(shared, static_cast<const CrossedMode&>(fitted).point)[0].values();
  }

  double nanoseconds(const RuleChoice& rule) const override {
    if (gaussian_) return model_.factor_nanoseconds();
    const double step =
        model_.gradient_nanoseconds() + 0.5 * model_.pattern()->values() + 30.0 * model_.size();
    return 3 * model_.factor_nanoseconds() + kChains * steps_at(rule.level) * step;
  }
  double step_nanoseconds(size_t nudges) const override {
    return (nudges + (gaussian_ ? 1.0 : 5.0)) * model_.factor_nanoseconds();
  }
  size_t most_draws() const override { return gaussian_ ? SIZE_MAX : kChains / 2; }
  std::string describe(const RuleChoice& rule) const override {
    if (gaussian_) return "closed form";
    return fmt::format("{} chains of {} annealing steps", kChains, steps_at(rule.level));
  }

 private:
  static size_t steps_at(size_t level) { return size_t{1} << level; }

  Matrix start_for(const Vector& shared, const Conditional* near) const {
    Matrix starts = model_.from_normal(shared, Matrix(model_.size(), 1));
    if (near == nullptr) return starts;
    starts.append_columns(static_cast<const CrossedMode*>(near)->point);
    const Matrix heights = model_.slopes(shared, starts)[0];
    return starts.columns(heights(0, 1) > heights(0, 0) ? 1 : 0, 1);
  }

  /// Damped Newton steps, until one promises less than `least_gain`.
  SparseFit fit_from(const Vector& shared, Matrix point, double least_gain) const {
    std::vector<Matrix> here = model_.slopes(shared, point);
    for (size_t step = 0; step < kMostNewtonSteps && std::isfinite(here[0](0, 0)); ++step) {
      std::optional<SparseCholesky> precision = model_.factor(shared, point);
      for (double damping = kFirstDamping; !precision && damping < kMostDamping && !gaussian_;
           damping *= kDampingGrowth)
        precision = model_.factor(shared, point, damping);
      if (!precision) break;
      const Matrix white = precision->solve_lower(here[1]);
      const double gain = 0.5 * dot(white.values(), white.values());
      Matrix move = precision->solve_lower_transposed(white);
      const bool is_last = gaussian_ || gain < least_gain || step + 1 == kMostNewtonSteps;
      if (!is_last && climb(shared, move, point, here)) continue;
      if (!std::isfinite(gain)) break;
      const bool trusted = gaussian_ || gain < least_gain;
      const double log_mass = here[0](0, 0) + (trusted ? gain : 0) +
                              0.5 * model_.size() * kLogTwoPi - precision->log_diagonal();
      return {trusted ? point + move : point, std::move(precision), log_mass};
    }
    return {std::move(point)};
  }

  /// Halves the move until it gains.
  bool climb(const Vector& shared, Matrix move, Matrix& point, std::vector<Matrix>& here) const {
    for (size_t halving = 0; halving < kMostHalvings; ++halving, move = 0.5 * std::move(move)) {
      std::vector<Matrix> there = model_.slopes(shared, point + move);
      if (!(there[0](0, 0) > here[0](0, 0))) continue;
      point = std::move(point) + move;
      here = std::move(there);
      return true;
    }
    return false;
  }

  SparseModel model_;
  bool gaussian_;
};

}  // namespace

std::shared_ptr<const Marginal> crossed_marginal(const EffectGraph& graph, bool gaussian,
                                                 RunMeter& meter) {
  SparseModel model(graph, meter);
  if (!model.pattern()) return nullptr;
  return std::make_shared<CrossedMarginal>(std::move(model), gaussian);
}

}  // namespace retrodict::impl::groups
