#pragma once

#include "contract/findings.h"
#include "contract/result.h"

namespace retrodict::impl {

/// Turns an evidence whose standard error cannot be believed into an approximate one.
void withhold_doubtful_evidence(Inference& inference);

/// Fills in the evidences and the favoured candidate. Where every candidate has an evidence, or is
/// ruled out by its bound on that, also the beliefs, the Bayes factors, the choice and its ties.
void rank_candidates(const Findings& findings, const Vector& bounds, Result& result);

}  // namespace retrodict::impl
