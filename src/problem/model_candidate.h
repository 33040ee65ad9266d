#pragma once

#include "problem/model.h"

namespace retrodict::impl {

class FailureLog;

/// The caller holds the graph's mutex. `log` may be null, for a new one.
CandidatePtr make_candidate(std::shared_ptr<Model> model,
                            std::shared_ptr<FailureLog> log = nullptr);

}  // namespace retrodict::impl
