#pragma once

// What a transition kernel works on.

#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "methods/mcmc/chain_record.h"

namespace retrodict::impl::mcmc {

/// One step size for all the chains, tuned towards a mean acceptance by Robbins and Monro's rule
/// and then frozen at the average of its later values.
class StepSize {
 public:
  StepSize(double start, double most, double acceptance)
      : value_(std::min(start, most)), most_(most), acceptance_(acceptance) {}

  double value() const { return value_; }
  double acceptance() const { return acceptance_; }
  bool tuning() const { return tuning_; }
  void aim_at(double acceptance) { acceptance_ = acceptance; }

  void start_tuning() {
    tuning_ = true;
    updates_ = 0;
  }
  void learn(double acceptance) {
    if (!tuning_) return;
    const double gain = 2 / std::sqrt(++updates_ + 15);
    value_ = std::clamp(value_ * std::exp(gain * (acceptance - acceptance_)), 1e-12, most_);
    log_average_ += 3 / (updates_ + 2) * (std::log(value_) - log_average_);
  }
  void freeze() {
    if (tuning_ && updates_ > 0) value_ = std::exp(log_average_);
    tuning_ = false;
  }

 private:
  double value_, most_, acceptance_;
  double log_average_ = 0;
  double updates_ = 0;
  bool tuning_ = false;
};

/// A random stream whose normals are made in blocks, on vector lanes.
class Noise {
 public:
  explicit Noise(Random random) : random_(random) {}
  double uniform() { return random_.uniform(); }
  void fill_normal(Vector& values) {
    if (used_ + values.size() > normals_.size()) {
      normals_ = random_.normals(std::max<size_t>(1024, values.size()));
      used_ = 0;
    }
    std::copy_n(&normals_[used_], values.size(), values.begin());
    used_ += values.size();
  }

 private:
  Random random_;
  Vector normals_;
  size_t used_ = 0;
};

/// Counts over all the chains.
struct ChainCounts {
  size_t transitions = 0;
  size_t steps = 0;  ///< model runs
  size_t divergences = 0;
  size_t deepest_trees = 0;  ///< trajectories cut off at the greatest depth
  double acceptance = 0;     ///< summed over the transitions

  void operator+=(const ChainCounts& more) {
    transitions += more.transitions;
    steps += more.steps;
    divergences += more.divergences;
    deepest_trees += more.deepest_trees;
    acceptance += more.acceptance;
  }
};

struct ChainState {
  MixturePreconditioner preconditioner;
  std::vector<Walker> walkers;
  StepSize step;
  Noise noise;
  ChainRecord history;
  ChainCounts counts;

  /// Books the transition that has just brought a chain to its present walker.
  void complete_transition(size_t chain, double acceptance) {
    ++counts.transitions;
    counts.acceptance += acceptance;
    step.learn(acceptance);
    history.record(chain, walkers[chain]);
  }
};

/// A move that leaves the atlas's density invariant and keeps each chain in its chart.
class ChainKernel {
 public:
  virtual ~ChainKernel() = default;
  virtual bool uses_gradient() const = 0;
  /// Makes that many transitions of every chain.
  virtual void advance(ChainState& state, size_t transitions) = 0;
};

enum class Proposal {
  random_walk,     ///< z + εξ
  crank_nicolson,  ///< √(1 − ε²) z + εξ
  /// The same, with random-walk steps and wide independent draws in so far as the posterior is not
  /// Gaussian. They reach the tails and bends that Crank-Nicolson steps would neither enter nor
  /// leave.
  guarded_crank_nicolson,
  langevin  ///< z + ½ε² ∇log p + εξ
};
std::unique_ptr<ChainKernel> make_metropolis_kernel(Proposal proposal);

std::unique_ptr<ChainKernel> make_nuts_kernel(size_t most_depth);

}  // namespace retrodict::impl::mcmc
