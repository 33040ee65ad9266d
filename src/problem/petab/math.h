#pragma once

// The formulas of PEtab's tables and of SBML.

#include <functional>

#include "formula/graph.h"
#include "problem/petab/plugin.h"

namespace retrodict::impl::petab {

/// By the grammar of version 2, with the ** of version 1. Throws InputError.
Math parse_math(std::string_view text, const SourceLocation& place);

/// Whether it is letters, digits and _, with no digit first.
bool is_identifier(std::string_view text);

/// Visits every part of a formula, itself included.
void each_part(const Math& math, const std::function<void(const Math&)>& visit);

/// Gives the value of a name, the time, a call of a model's function or a rateOf.
using Resolver = std::function<Node(const Math&)>;

/// Element by element. True is 1, and false 0.
Node math_value(const Math& math, Graph& graph, const Resolver& resolve);

}  // namespace retrodict::impl::petab
