#pragma once

// What earlier runs of retrodict left in a simulator's store. See docs/small-budgets.md for the
// journal's format.

#include "reductions/emulator/verification.h"

namespace retrodict::impl {

/// Equal for candidates that have the same parameters, and make the same inputs of them.
double input_map_key(const Candidate& candidate);

class History {
 public:
  /// Takes the stored runs, and counts them in the budget. A run that repeats an earlier one sees
  /// only what that one saw, so that it replays it exactly.
  History(const std::vector<CandidatePtr>& candidates, ForwardModel& model, const Context& context,
          const EmulatorPolicy& policy);

  struct Search {
    double unsearched = 1;
    Matrix modes;  ///< as parameters; empty if it was for other parameters
  };
  struct Round {
    Design design;
    std::vector<bool> failed;
    std::vector<int> steps;  ///< the hyperparameters of the emulator that it verified
  };
  /// The latest search of this model that settled.
  std::optional<Search> search(double key, size_t dimension) const;
  /// Those for these parameters, oldest first, since the posteriors last moved away.
  std::vector<Round> rounds(double key, size_t dimension) const;
  /// It differs between runs, so that new draws do not repeat old ones.
  size_t size() const { return entries_.size(); }

  void keep(double key, const Search& search);
  void keep(double key, const Round& round);
  void keep_move(double key);

  std::vector<ModelRun> runs;  ///< oldest first

 private:
  void write(Vector entry);

  Archive* archive_;
  std::vector<Vector> entries_;
};

}  // namespace retrodict::impl
