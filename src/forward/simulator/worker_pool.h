#pragma once

#include <condition_variable>
#include <mutex>

#include "forward/simulator/solver.h"

namespace retrodict::impl {

/// Hands requests to a solver's workers as they come free. Several threads may use it at once.
class WorkerPool {
 public:
  /// `proven`: the simulator is known to have answered before.
  WorkerPool(Solver& solver, const Abilities& abilities, bool proven);
  ~WorkerPool();

  /// Takes the replies to consecutive requests from `first` on, on the thread that got them.
  using Delivery = std::function<void(size_t first, std::vector<Reply>)>;
  /// Throws once it is plain that the simulator fails everywhere.
  void run(SolverTask task, std::span<const Vector> requests, const Delivery& deliver,
           const Watch& watch);
  /// Calls Worker::finish for each worker that is idle.
  void finish();

 private:
  class Lease;
  void judge(const std::vector<Reply>& replies, double seconds);
  bool may_start() const;

  size_t batch_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<Worker*> idle_;

  // Until the first answer, failures use up a limited patience, and costly ones use more of it.
  bool proven_;
  size_t failures_ = 0, patience_used_ = 0, last_cost_ = 0;
  std::string last_cause_;
};

}  // namespace retrodict::impl
