#pragma once

// As a spread goes to 0 the marginal likelihood levels off, which no ray through the whole model
// shows. Under a vague prior the draws then run on until the numbers give out.

#include "contract/inference.h"
#include "contract/target.h"

namespace retrodict::impl::groups {

/// A flag if the density is still level at the last of the draws, and beyond them either is so
/// under an improper prior, or is not a number. The sample's first rows are the target's. Throws
/// Stopped.
std::optional<Diagnostic> unended_shelf(const Target& target, const Sample& sample);

}  // namespace retrodict::impl::groups
