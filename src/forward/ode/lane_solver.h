#pragma once

#include <atomic>

#include "forward/ode/solve_setup.h"

namespace retrodict::impl {

/// Solves that share a Dynamics. A derivative along one direction is a task of its own, which
/// carries the states with it and takes the same steps, so that even one gradient fills the lanes.
struct SolveQueue {
  struct Task {
    Solve solve;
    size_t direction = kNoIndex;
  };
  const Dynamics& dynamics;
  bool implicit = false;
  std::vector<Task> tasks;
  std::atomic<size_t> next = 0;
};

/// Takes tasks from the queue until it is empty, refilling each lane as its solve ends. Several
/// threads may do so at once.
void solve_on_lanes(SolveBatch& batch, SolveQueue& queue);

}  // namespace retrodict::impl
