#pragma once

#include <sbml/math/ASTNode.h>

#include <map>
#include <stdexcept>

#include "problem/petab/plugin.h"

namespace retrodict::impl::petab {

/// Ends the reading of a model.
struct Refusal : std::runtime_error {
  Refusal(SourceLocation at, const std::string& message)
      : std::runtime_error(message), place(std::move(at)) {}
  SourceLocation place;
};

/// Other names for some, as a kinetic law has for its local parameters.
using Renames = std::map<std::string, std::string>;

/// libSBML keeps no places within a formula, so all of its parts have that of its element.
Math from_mathml(const ASTNode* node, const SourceLocation& place, const Renames& renames = {});

Math number_at(double number, const SourceLocation& place);
Math name_at(const std::string& name, const SourceLocation& place);
Math operation_on(const std::string& operation, std::vector<Math> operands);

}  // namespace retrodict::impl::petab
