#pragma once

#include "contract/findings.h"
#include "contract/result.h"

namespace retrodict::impl {

/// Fills in the evidences, posterior beliefs, Bayes factors, the choice and its ties, from the
/// candidates' prior beliefs. A candidate with no evidence is left out of the ranking.
void rank_candidates(const Findings& findings, Result& result);

}  // namespace retrodict::impl
