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

/// Where `from` runs along a table that has one row for each label of the index's namesake, as in
/// subjects.weight[id], gives it those labels.
void label_by_namesake(const Sources& sources, Operand& from, const Operand& index);

/// Refuses to pair groups with the rows of a table that lists the same groups in another order.
void refuse_other_order(const Sources& sources, const Operand& grouped, const Operand& rows,
                        const SourceLocation& place);

}  // namespace retrodict::impl
