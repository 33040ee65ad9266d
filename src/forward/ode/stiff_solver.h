#pragma once

#include "forward/ode/course.h"

namespace retrodict::impl {

/// Backward differentiation formulas, by CVODES, for the solves of one Dynamics on one thread.
class StiffSolver {
 public:
  StiffSolver(SolveBatch& batch, const Dynamics& dynamics);
  ~StiffSolver();
  StiffSolver(const StiffSolver&) = delete;
  StiffSolver& operator=(const StiffSolver&) = delete;

  /// Writes the solve's outputs, and its derivatives where the batch wants them.
  Outcome solve(const Solve& solve);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace retrodict::impl
