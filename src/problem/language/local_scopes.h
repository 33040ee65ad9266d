#pragma once

// Calls that bind names of their own: a user's function, `root` and `integral`.

#include "problem/language/scope.h"

namespace retrodict::impl {

bool binds_a_variable(const std::string& function);

Operand call_user_function(const UserFunction& function, const Expression& call, Scope& caller);
/// root(f, x, lower, upper) or integral(f, x, lower, upper)
Operand solve_over_variable(const Expression& call, Scope& caller);

}  // namespace retrodict::impl
