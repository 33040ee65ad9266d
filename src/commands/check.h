#pragma once

#include <string>

#include "problem/description.h"

namespace retrodict::impl {

/// What was understood of a problem, for a terminal: its tables, observations, and the quantiles
/// of each prior. Throws InputError as a run would, and starts no outside program.
std::string check_problem(const Description& description, bool colour = false);

}  // namespace retrodict::impl
