#pragma once

#include "commands/run.h"
#include "contract/comparison.h"

namespace retrodict::impl {

/// Runs each of `names`, or every method if there are none, against a more exacting run of `auto`.
/// The limits in `options` hold for each run separately. Throws InputError for a bad problem or an
/// unknown name; a method that cannot serve the problem is listed as refused.
Comparison compare_methods(const Description& description, const RunOptions& options,
                           std::vector<std::string> names = {});

}  // namespace retrodict::impl
