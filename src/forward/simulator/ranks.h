#pragma once

#include "forward/simulator/solver.h"

namespace retrodict::impl {

/// Returns what `program` returns. Under mpirun only rank 0 calls it; the other ranks run its
/// simulators until it ends, and return 0. Throws under the launcher of another MPI.
int run_with_ranks(const std::function<int()>& program);

/// Within `run_with_ranks` under mpirun: a solver with one worker on each rank. Otherwise `local`.
std::unique_ptr<Solver> spread_over_ranks(std::unique_ptr<Solver> local,
                                          const SimulatorSetup& setup);

}  // namespace retrodict::impl
