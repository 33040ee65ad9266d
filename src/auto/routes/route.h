#pragma once

#include "auto/task.h"

namespace retrodict::impl {

/// A way to solve a target. To add one, write its file and name it in routes.cc.
class Route {
 public:
  virtual ~Route() = default;
  virtual std::string name() const = 0;
  /// A reason that is not empty goes into the log.
  virtual Suitability consider(const Task& task, const Policy& policy) const = 0;
  /// Sets each task's inference, and `finished` unless a later route may do better. Where tasks
  /// share draws, it fills in the correlation of their errors. It does not throw Stopped.
  virtual void solve(const std::vector<Task*>& tasks, const Policy& policy,
                     Matrix& correlation) const = 0;
};

/// In the order in which they are tried.
const std::vector<const Route*>& routes();

const Route& exact_route();
const Route& importance_route();
const Route& population_route();
/// Where tempering could serve too, the chains go before it only if there are few modes.
const Route& chain_route(bool before_tempering);
const Route& tempering_route();

/// With nothing random, the evidence is the likelihood. Throws Stopped.
Inference at_fixed_point(const Target& target);

}  // namespace retrodict::impl
