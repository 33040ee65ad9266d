#pragma once

#include "methods/approximation.h"

namespace retrodict::impl {

using Approximator = Approximation (*)(const TargetPtr& target, const Context& context);

/// Runs an approximate method, then checks its answer against the posterior: a search for modes
/// that it missed, and importance sampling for the evidence, the corrected posterior and the
/// total variation between the two. See docs/audit.md.
Inference run_audited(Approximator method, const TargetPtr& target, const Context& context);

/// The audit alone, of an answer from anywhere.
Inference audit_approximation(Approximation answer, const Context& context);

template <Approximator Method>
Inference audited(const TargetPtr& target, const Context& context) {
  return run_audited(Method, target, context);
}

}  // namespace retrodict::impl
