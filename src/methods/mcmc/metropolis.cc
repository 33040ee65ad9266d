// The kernels that propose one point and accept or reject it.

#include "methods/mcmc/kernel.h"

namespace retrodict::impl::mcmc {
namespace {

/// The proposal N(keep · z + drift · ∇log p, spread² I).
struct GaussianStep {
  double keep = 1, drift = 0, spread = 1;
  bool guard = false;  ///< not a Crank-Nicolson step

  double mean(const Walker& from, size_t i) const {
    return keep * from.position[i] + (drift > 0 ? drift * from.gradient[i] : 0);
  }
  double log_density(const Walker& from, const Walker& to) const {
    double squares = 0;
    for (size_t i = 0; i < from.position.size(); ++i) {
      const double gap = to.position[i] - mean(from, i);
      squares += gap * gap;
    }
    return -squares / (2 * spread * spread);
  }
};

class MetropolisKernel : public ChainKernel {
 public:
  explicit MetropolisKernel(Proposal proposal) : proposal_(proposal) {}
  bool uses_gradient() const override { return proposal_ == Proposal::langevin; }

  void advance(ChainState& state, size_t transitions) override {
    std::vector<Walker> trials = state.walkers;
    std::vector<Walker*> batch;
    batch.reserve(trials.size());
    for (Walker& trial : trials) batch.push_back(&trial);
    std::vector<GaussianStep> steps(trials.size());

    for (size_t t = 0; t < transitions; ++t) {
      for (size_t c = 0; c < trials.size(); ++c) {
        steps[c] = choose_step(state);
        propose(state.walkers[c], steps[c], state.noise, trials[c].position);
      }
      state.preconditioner.evaluate(batch);
      state.counts.steps += batch.size();
      for (size_t c = 0; c < trials.size(); ++c) {
        const double chance = acceptance(state.walkers[c], trials[c], steps[c]);
        if (state.noise.uniform() < chance) std::swap(state.walkers[c], trials[c]);
        state.complete_transition(c, acceptance_to_book(state, steps[c], chance));
      }
    }
  }

 private:
  GaussianStep choose_step(ChainState& state) const {
    double size = state.step.value();
    if (proposal_ == Proposal::random_walk) return {.spread = size};
    if (proposal_ == Proposal::guarded_crank_nicolson &&
        state.noise.uniform() < std::min(4 * rejection_, 0.6)) {
      const double reach =
          2.38 / std::sqrt(state.walkers[0].position.size()) * state.noise.uniform();
      if (state.noise.uniform() < 0.6) return {.spread = reach, .guard = true};
      return {.keep = 0, .spread = 1 + reach, .guard = true};
    }
    // The other two stick in a tail that is unlike the frame's, so a quarter of steps are shorter.
    size *= std::min(1.0, 4 * state.noise.uniform());
    if (proposal_ == Proposal::langevin) return {.drift = size * size / 2, .spread = size};
    return {.keep = std::sqrt(1 - size * size), .spread = size};
  }

  /// A guard's acceptance says nothing of the step size, so the others' mean stands in for it.
  double acceptance_to_book(const ChainState& state, const GaussianStep& step, double chance) {
    if (step.guard) return 1 - rejection_;
    if (state.step.tuning()) rejection_ += (1 - chance - rejection_) / 100;
    return chance;
  }

  static void propose(const Walker& from, const GaussianStep& step, Noise& noise, Vector& to) {
    noise.fill_normal(to);
    for (size_t i = 0; i < to.size(); ++i) to[i] = step.mean(from, i) + step.spread * to[i];
  }

  static double acceptance(const Walker& from, const Walker& to, const GaussianStep& step) {
    const double log_ratio =
        to.log_density - from.log_density + step.log_density(to, from) - step.log_density(from, to);
    return std::isnan(log_ratio) ? 0 : std::exp(std::min(log_ratio, 0.0));
  }

  Proposal proposal_;
  double rejection_ = 0;  ///< a running mean, frozen with the step size
};

}  // namespace

std::unique_ptr<ChainKernel> make_metropolis_kernel(Proposal proposal) {
  return std::make_unique<MetropolisKernel>(proposal);
}

}  // namespace retrodict::impl::mcmc
