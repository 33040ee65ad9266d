// The no-U-turn sampler (Hoffman and Gelman 2014), with multinomial selection and the U-turn checks
// across neighbouring subtrees (Betancourt 2017). A trajectory is a state machine that asks for one
// gradient at a time, so that chains in different trees share every call of the model.

#include <array>

#include "methods/mcmc/kernel.h"

namespace retrodict::impl::mcmc {
namespace {

constexpr double kDivergentEnergy = 1000;

/// The momenta along a stretch of trajectory: their sum, and those at its ends in building order.
struct Stretch {
  Vector sum, first, last;
};

/// Extends `earlier` by the stretch that follows it. False if the whole turns back on itself, or
/// either part does once it takes in the nearest step of the other.
bool join_stretches(Stretch& earlier, const Vector& sum, const Vector& first, const Vector& last) {
  std::array<double, 6> progress{};
  for (size_t i = 0; i < sum.size(); ++i) {
    const double whole = earlier.sum[i] + sum[i];
    const double front = earlier.sum[i] + first[i];
    const double back = earlier.last[i] + sum[i];
    progress[0] += whole * earlier.first[i];
    progress[1] += whole * last[i];
    progress[2] += front * earlier.first[i];
    progress[3] += front * first[i];
    progress[4] += back * earlier.last[i];
    progress[5] += back * last[i];
    earlier.sum[i] = whole;
    earlier.last[i] = last[i];
  }
  return std::ranges::min(progress) > 0;
}

class Trajectory {
 public:
  enum class Status { growing, finished, diverged, deepest };

  explicit Trajectory(size_t most_depth) : pending_(most_depth), most_depth_(most_depth) {}

  /// The point whose density and gradient `extend` needs next.
  Walker& tip() { return tip_; }
  double mean_acceptance() const { return acceptance_ / steps_; }

  void begin(const Walker& start, double step, Noise& noise) {
    tip_ = other_end_ = start;
    momentum_.resize(start.position.size());
    noise.fill_normal(momentum_);
    whole_.sum = whole_.first = whole_.last = momentum_;
    double squares = 0;
    for (const double p : momentum_) squares += p * p;
    start_energy_ = squares / 2 - start.log_density;
    step_ = step;
    weight_ = 1;
    acceptance_ = 0;
    steps_ = depth_ = 0;
    begin_subtree(noise);
  }

  /// Takes in the evaluated tip. `chosen` is the chain's state, and follows the selection.
  Status extend(Walker& chosen, Noise& noise) {
    const double energy_error = finish_leapfrog() - start_energy_;
    ++steps_;
    // A point of no density is a wall, which is no fault of the integrator.
    if (tip_.log_density == -kInfinity) return Status::finished;
    if (!(energy_error < kDivergentEnergy)) return Status::diverged;
    offer_tip(std::exp(std::min(-energy_error, 600.0)), noise);
    if (!push_leaf()) return Status::finished;
    if (leaves_ < size_t{1} << depth_) {
      start_leapfrog();
      return Status::growing;
    }
    // Favouring the new half over the old moves the chain further than a uniform choice would.
    if (subtree_weight_ >= weight_ || noise.uniform() * weight_ < subtree_weight_) {
      std::swap(chosen, candidate_);
    }
    weight_ += subtree_weight_;
    const Stretch& subtree = pending_[0];
    if (!join_stretches(whole_, subtree.sum, subtree.first, subtree.last)) return Status::finished;
    if (++depth_ == most_depth_) return Status::deepest;
    begin_subtree(noise);
    return Status::growing;
  }

 private:
  void begin_subtree(Noise& noise) {
    if (noise.uniform() < 0.5) {
      step_ = -step_;
      std::swap(tip_, other_end_);
      std::swap(whole_.first, whole_.last);
      momentum_ = whole_.last;
    }
    subtree_weight_ = 0;
    leaves_ = height_ = 0;
    start_leapfrog();
  }

  void start_leapfrog() {
    for (size_t i = 0; i < momentum_.size(); ++i) {
      momentum_[i] += step_ / 2 * tip_.gradient[i];
      tip_.position[i] += step_ * momentum_[i];
    }
  }

  /// Gives the energy at the tip.
  double finish_leapfrog() {
    double squares = 0;
    for (size_t i = 0; i < momentum_.size(); ++i) {
      momentum_[i] += step_ / 2 * tip_.gradient[i];
      squares += momentum_[i] * momentum_[i];
    }
    return squares / 2 - tip_.log_density;
  }

  /// Keeps `candidate_` a draw from the subtree's leaves in proportion to their weights.
  void offer_tip(double weight, Noise& noise) {
    acceptance_ += std::min(weight, 1.0);
    subtree_weight_ += weight;
    if (leaves_ == 0 || noise.uniform() * subtree_weight_ < weight) candidate_ = tip_;
  }

  /// Adds the tip to the subtree, joining stretches of equal length as a binary counter carries.
  bool push_leaf() {
    if (++leaves_ % 2 == 1) {
      Stretch& leaf = pending_[height_++];
      leaf.sum = leaf.first = leaf.last = momentum_;
      return true;
    }
    if (!join_stretches(pending_[height_ - 1], momentum_, momentum_, momentum_)) return false;
    for (size_t carry = leaves_ / 2; carry % 2 == 0; carry /= 2) {
      const Stretch& later = pending_[--height_];
      if (!join_stretches(pending_[height_ - 1], later.sum, later.first, later.last)) return false;
    }
    return true;
  }

  Walker tip_, other_end_, candidate_;
  Vector momentum_;
  Stretch whole_;                 ///< without the subtree being built, and ending on its side
  std::vector<Stretch> pending_;  ///< a stack of that subtree's complete parts
  size_t most_depth_;
  size_t depth_ = 0, leaves_ = 0, height_ = 0, steps_ = 0;
  double step_ = 0;  ///< negative while building backwards in time
  double start_energy_ = 0, weight_ = 0, subtree_weight_ = 0, acceptance_ = 0;
};

class NutsKernel : public ChainKernel {
 public:
  explicit NutsKernel(size_t most_depth) : most_depth_(most_depth) {}
  bool uses_gradient() const override { return true; }

  void advance(ChainState& state, size_t transitions) override {
    if (transitions == 0) return;
    const size_t chains = state.walkers.size();
    trajectories_.resize(chains, Trajectory(most_depth_));
    Indices left(chains, transitions);
    std::vector<Walker*> tips;
    for (size_t c = 0; c < chains; ++c) {
      begin_transition(state, c);
      tips.push_back(&trajectories_[c].tip());
    }
    while (!tips.empty()) {
      state.preconditioner.evaluate(tips);
      state.counts.steps += tips.size();
      for (size_t c = 0; c < chains; ++c) {
        if (left[c] == 0 || !ends_transition(state, c)) continue;
        if (--left[c] > 0) {
          begin_transition(state, c);
        } else {
          std::erase(tips, &trajectories_[c].tip());
        }
      }
    }
  }

 private:
  void begin_transition(ChainState& state, size_t chain) {
    trajectories_[chain].begin(state.walkers[chain], state.step.value(), state.noise);
  }

  bool ends_transition(ChainState& state, size_t chain) {
    Trajectory& trajectory = trajectories_[chain];
    const auto status = trajectory.extend(state.walkers[chain], state.noise);
    if (status == Trajectory::Status::growing) return false;
    state.counts.divergences += status == Trajectory::Status::diverged;
    state.counts.deepest_trees += status == Trajectory::Status::deepest;
    state.complete_transition(chain, trajectory.mean_acceptance());
    return true;
  }

  size_t most_depth_;
  std::vector<Trajectory> trajectories_;
};

}  // namespace

std::unique_ptr<ChainKernel> make_nuts_kernel(size_t most_depth) {
  return std::make_unique<NutsKernel>(most_depth);
}

}  // namespace retrodict::impl::mcmc
