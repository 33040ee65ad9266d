#pragma once

#include "forward/ode/solve_setup.h"

namespace retrodict::impl {

/// Backward differentiation formulas, by CVODES, for the solves of one Dynamics on one thread.
class BdfSolver {
 public:
  BdfSolver(SolveBatch& batch, const Dynamics& dynamics);
  ~BdfSolver();
  BdfSolver(const BdfSolver&) = delete;
  BdfSolver& operator=(const BdfSolver&) = delete;

  /// Writes the solve's outputs, and its derivatives where the batch wants them.
  Outcome solve(const Solve& solve);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace retrodict::impl
