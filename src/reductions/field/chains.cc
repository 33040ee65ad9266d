#include "reductions/field/chains.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "diagnostics/chains.h"
#include "reductions/field/particle_chains.h"

namespace retrodict::impl {
namespace {

constexpr double kMostRhat = 1.01, kDivergence = 1000;
constexpr size_t kLeastLength = 50;
constexpr double kUsualMovesPerDraw = 20;

/// The multinomial No-U-Turn sampler (Hoffman and Gelman 2014; Betancourt 2017). Every direction of
/// the reference turns at the same rate, so any inner product will do to see a U-turn.
class NutsTransition {
 public:
  NutsTransition(const Reference& reference, double angle, const Random& random)
      : reference_(reference), angle_(angle), random_(random) {}

  Particles from(Particles start, size_t most_depth) {
    const Trajectory origin{std::move(start), reference_.draw(1, random_.child("velocity")), {0}};
    Tree tree{{origin, origin}, origin.particles, 0};
    // Half a turn is the reference's U-turn. A doubling could leap past it unseen, into the next.
    const auto half_turn = static_cast<size_t>(std::log2(std::numbers::pi / angle_ + 1));
    for (size_t depth = 0; depth < std::min(most_depth, half_turn); ++depth) {
      const size_t side = random_.below(2);
      std::optional<Tree> more = grow(tree.ends[side], side, depth);
      if (!more || !join(tree, std::move(*more), side, true)) break;
    }
    return std::move(tree.chosen);
  }

  double acceptance() const { return accepted_ / steps_; }
  bool diverged = false;

 private:
  struct Tree {
    std::array<Trajectory, 2> ends;  ///< the earlier, then the later
    Particles chosen;
    double log_weight;
  };

  /// False if the two together turn back.
  bool join(Tree& tree, Tree more, size_t side, bool favours_new) {
    const double total = log_add_exp(tree.log_weight, more.log_weight);
    if (std::log(random_.uniform()) < more.log_weight - (favours_new ? tree.log_weight : total))
      tree.chosen = std::move(more.chosen);
    tree.log_weight = total;
    tree.ends[side] = std::move(more.ends[side]);
    const Matrix span = tree.ends[1].particles.offsets - tree.ends[0].particles.offsets;
    return std::ranges::all_of(tree.ends, [&](const Trajectory& end) {
      return dot(span.values(), end.velocities.values()) > 0;
    });
  }

  /// 2^depth steps on from an end; nothing if they diverge or turn back.
  std::optional<Tree> grow(const Trajectory& end, size_t side, size_t depth) {
    if (depth == 0) {
      const Trajectory next = leapfrog(reference_, end, 1, {side == 1 ? angle_ : -angle_});
      ++steps_;
      if (!(next.energies[0] < kDivergence)) {
        diverged = true;
        return std::nullopt;
      }
      accepted_ += std::min(1.0, std::exp(-next.energies[0]));
      return Tree{{next, next}, next.particles, -next.energies[0]};
    }
    std::optional<Tree> tree = grow(end, side, depth - 1);
    if (!tree) return std::nullopt;
    std::optional<Tree> more = grow(tree->ends[side], side, depth - 1);
    return more && join(*tree, std::move(*more), side, false) ? tree : std::nullopt;
  }

  const Reference& reference_;
  double angle_, accepted_ = 0, steps_ = 0;
  Random random_;
};

class FieldChains {
 public:
  FieldChains(const FieldModel& model, const FieldFit& fit, bool hamiltonian, size_t most_runs,
              const Context& context)
      : model_(model),
        context_(context),
        hamiltonian_(hamiltonian),
        count_(context.options.count_or("chains", 8, 2, 256)),
        most_depth_(context.options.count_or("max_depth", 10, 1, 20)),
        wanted_(context.options.number_or("acceptance", hamiltonian ? 0.8 : 0.3, 0.05, 0.999)),
        last_run_(context.budget.spent() + most_runs),
        random_(context.random.child("chains")),
        reference_(model, fit),
        collector_(model) {}

  bool run(Inference& inference) {
    try {
      warm_up();
      for (size_t goal = kLeastLength; !meets_targets(); goal += goal / 4) {
        while (length_ < goal) sample();
        context_.budget.report("sampling", ess_ / context_.ess);
      }
    } catch (const Stopped& stop) {
      inference.warnings.push_back(stopped_flag(stop));
      if (length_ < kLeastLength) return false;
      meets_targets();
    }
    report(inference);
    return true;
  }

 private:
  /// Gives the mean acceptance.
  double advance() {
    if (context_.budget.spent() >= last_run_) throw Stopped(Stopped::Reason::evaluations);
    if (!hamiltonian_) return swarm_->move(1, angle_);
    double acceptance = 0;
    for (Particles& chain : chains_) {
      NutsTransition transition(reference_, angle_, random_.child(transitions_++));
      chain = transition.from(chain, most_depth_);
      acceptance += transition.acceptance() / count_;
      diverged_ += transition.diverged ? 1 : 0;
    }
    return acceptance;
  }

  void warm_up() {
    if (model_.likelihood.has_gradient()) reference_.refine(random_.child("refine"));
    reference_.whiten(kUsualMovesPerDraw * context_.ess);
    if (!hamiltonian_) swarm_.emplace(reference_, count_, false, random_.child("swarm"));
    for (size_t k = 0; hamiltonian_ && k < count_; ++k)
      chains_.push_back(reference_.at(reference_.draw(1, random_.child("start").child(k)), true));
    // pCN diffuses, so it needs a time that grows as its angle shrinks.
    constexpr double kLeastSteps = 40, kDiffusionTimes = 40;
    for (size_t k = 0; k < kLeastSteps || (!hamiltonian_ && k * angle_ * angle_ < kDiffusionTimes);
         ++k) {
      const double rate = 2 / std::sqrt(k + 1.0);
      angle_ = std::min(angle_ * std::exp(rate * (advance() - wanted_)),
                        hamiltonian_ ? 1 : std::numbers::pi / 2);
    }
    stride_ = hamiltonian_ ? 1 : static_cast<size_t>(std::ceil(1 / (angle_ * angle_)));
    diverged_ = 0;
  }

  void sample() {
    for (size_t k = 0; k < stride_; ++k) advance();
    for (const Particles& particles : hamiltonian_ ? chains_ : std::vector{swarm_->particles()}) {
      const Matrix fields = reference_.fields(particles.offsets);
      const Matrix quantities = model_.quantities.at({}, fields, particles.values.outputs);
      collector_.add({{}, fields, quantities, particles.values.log_likelihood});
      Matrix watched = watched_values(particles, fields, quantities);
      watched.append_columns({particles.size(), 1, particles.log_ratios});  // the slowest to mix
      watched_.append_rows(watched);
    }
    ++length_;
  }

  bool meets_targets() {
    if (length_ == 0) return false;
    rhat_ = 1;
    ess_ = length_ * count_;
    Vector values(length_ * count_);
    for (size_t i = 0; i < watched_.cols(); ++i) {
      for (size_t k = 0; k < values.size(); ++k)
        values[k % count_ * length_ + k / count_] = watched_(k, i);
      const ChainDiagnostics found = diagnose_chains(values, count_);
      rhat_ = std::fmax(rhat_, found.rhat);
      ess_ = std::fmin(ess_, found.bulk_ess);
    }
    return rhat_ <= kMostRhat && ess_ >= context_.ess;
  }

  void report(Inference& inference) const {
    inference.route = hamiltonian_ ? "field nuts" : "field pcn";
    inference.ess = ess_;
    inference.sample = {Matrix(0, 1)};
    inference.diagnostics = {{"rhat", rhat_}, {"step", angle_}, {"draws", 1.0 * length_ * count_}};
    if (diverged_ > 0) {
      inference.warnings.push_back(flag("divergences", {{"diverged", 1.0 * diverged_},
                                                        {"trajectories", 1.0 * length_ * count_}}));
    }
    inference.integrated =
        collector_.finish({.draws = static_cast<size_t>(std::clamp(context_.ess, 1000.0, 1e6)),
                           .ess = ess_,
                           .root = &reference_.gaussian().root},
                          random_.child("finish"));
  }

  const FieldModel& model_;
  const Context& context_;
  bool hamiltonian_;
  size_t count_, most_depth_;
  double wanted_;
  size_t last_run_;
  Random random_;
  Reference reference_;
  FieldCollector collector_;
  std::optional<Swarm> swarm_;
  std::vector<Particles> chains_;
  double angle_ = 0.3, rhat_ = kNaN, ess_ = 0;
  size_t stride_ = 1, length_ = 0, transitions_ = 0, diverged_ = 0;
  Matrix watched_;  ///< a row at each step, for each chain
};

}  // namespace

bool run_field_chains(const FieldModel& model, const FieldFit& fit, bool hamiltonian,
                      size_t most_runs, const Context& context, Inference& inference) {
  context.options.allow_only(
      {"chains", "acceptance", hamiltonian ? "max_depth" : "reference", "metric"});
  return FieldChains(model, fit, hamiltonian, most_runs, context).run(inference);
}

}  // namespace retrodict::impl
