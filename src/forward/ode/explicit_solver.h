#pragma once

#include <atomic>

#include "forward/ode/course.h"

namespace retrodict::impl {

/// Solves that share a Dynamics: each task at each point of the batch. A derivative along one
/// direction is a task of its own, which carries the states with it and takes the same steps, so
/// that even a single gradient fills the lanes.
struct SolveQueue {
  struct Task {
    size_t group = 0;
    size_t direction = kNoIndex;
  };
  const std::vector<Task>& tasks;
  std::atomic<size_t> next = 0;
};

/// Takes solves from the queue until it is empty, refilling each lane as its solve ends. Several
/// threads may do so at once. `outcomes` has a place for each group at each point.
void solve_explicitly(SolveBatch& batch, SolveQueue& queue, std::vector<Outcome>& outcomes);

}  // namespace retrodict::impl
