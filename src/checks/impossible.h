#pragma once

#include "contract/result.h"

namespace retrodict::impl {

/// Flags a run whose data are impossible under every candidate. A candidate that gave no answer,
/// and that the ranking has ruled out by a bound, can change nothing: its flags become notes.
std::optional<Diagnostic> judge_impossible(const Result& result, Findings& findings);

}  // namespace retrodict::impl
