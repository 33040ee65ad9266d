#pragma once

#include "forward/simulator/solver.h"

namespace retrodict::impl {

struct StoreRules {
  std::filesystem::path results;
  Identity more;  ///< facts and files beyond the solver's own
  std::vector<std::string> ignored_files;
  double timeout = kInfinity;  ///< a run that timed out sooner is made again
  bool retry_failed = false;   ///< and so is any that failed in an earlier run
};

/// A model that answers from the store where it can, and commits each new answer as it arrives.
std::shared_ptr<ForwardModel> make_stored_model(std::unique_ptr<Solver> solver, StoreRules rules);

}  // namespace retrodict::impl
