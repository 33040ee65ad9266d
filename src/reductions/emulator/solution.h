#pragma once

#include "reductions/emulator/verification.h"
#include "reductions/reduction.h"

namespace retrodict::impl {

/// The candidates' answers on one emulator, and how far they can be trusted.
class Solution {
 public:
  struct Inputs {
    const std::vector<CandidatePtr>& candidates;
    const Matrix& modes;  ///< as parameters: where the searches start
    const Verifier& verifier;
    const RouteSolver& solver;
    const EmulatorPolicy& policy;
    bool heeds_quantities;  ///< false: one that is still poorly emulated is only flagged
  };
  /// The searches also start from an `earlier` solution's draws, and a final one is made as exact
  /// as that one's verification deserves. Throws Stopped.
  Solution(const Inputs& inputs, std::shared_ptr<Emulator> fitted, const Solution* earlier,
           Effort effort, const Context& context);

  /// How many times too large the variance of a candidate's error is.
  double shortfall(size_t k) const { return shortfalls_[k]; }
  double worst_shortfall() const;
  bool is_verified(size_t k) const;
  /// Whether the routes could not vouch for an answer, even on the emulator.
  bool is_flagged() const;
  /// The answers for the true model, with the emulator's error in their own.
  Findings corrected() const;

  std::shared_ptr<Emulator> emulator;
  Findings findings;
  std::vector<Verified> verified;
  bool borders_on_failures = false;
  bool is_final;

 private:
  double shortfall_of(size_t k, const Context& context) const;

  const EmulatorPolicy* policy_;
  Vector shortfalls_;
};

}  // namespace retrodict::impl
