#pragma once

#include <string>

#include "commands/run.h"

namespace retrodict::impl {

/// The problem that a TOML text describes.
Problem problem_from(const std::string& toml, const ProblemSetup& setup = {});
/// Its first candidate's target.
TargetPtr target_from(const std::string& toml, const ProblemSetup& setup = {});
Result result_from(const std::string& toml, const RunOptions& options = {});
/// The message with which loading it is refused; empty if it loads.
std::string refusal_of(const std::string& toml);
const Quantity& quantity(const std::vector<Quantity>& quantities, const std::string& name);

}  // namespace retrodict::impl
