#pragma once

// The words for each Diagnostic.

#include "contract/diagnostic.h"

namespace retrodict::impl {

/// What decides the methods that are worth advising.
struct Advisee {
  std::string method;  ///< the one that ran
  bool proper = true;  ///< the candidate's prior
};

Warning worded(const Diagnostic& diagnostic, const Advisee& advisee = {});
/// What is wrong, with no advice.
std::string finding_text(const Diagnostic& diagnostic);

/// One candidate's diagnostics.
struct CandidateDiagnostics {
  std::string name;
  Advisee advisee;
  std::vector<Diagnostic> diagnostics;
};
/// One warning for all the candidates that have the same, which it names unless there is only one.
std::vector<Warning> worded(const std::vector<CandidateDiagnostics>& candidates);

}  // namespace retrodict::impl
