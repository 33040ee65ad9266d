#pragma once

// [functions]: formulas with arguments.

#include <map>

#include "core/config_node.h"
#include "formula/syntax.h"

namespace retrodict::impl {

struct UserFunction {
  std::vector<std::string> arguments;
  Expression body;
  /// The other names in its body, and its calls without their operands.
  std::vector<Expression> mentions;
};
using UserFunctions = std::map<std::string, UserFunction>;

/// Throws InputError.
UserFunctions read_functions(const ConfigNode& table);

}  // namespace retrodict::impl
