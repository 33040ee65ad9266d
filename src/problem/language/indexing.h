#pragma once

#include "problem/language/scope.h"

namespace retrodict::impl {

/// By label where an axis has labels and its index is a column or a text, and else by position.
Operand pick_elements(const Operand& from, const std::vector<Operand>& indices,
                      const SourceLocation& place);

/// Remarks on an index that is taken as positions, where as labels it would pick other groups.
/// `name` is that of `from`, if it has one.
void remark_on_positions(Names& names, const std::string& name, const Operand& from,
                         const std::vector<Operand>& indices);

}  // namespace retrodict::impl
