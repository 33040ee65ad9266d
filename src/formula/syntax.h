#pragma once

#include <string>
#include <vector>

#include "core/source_location.h"

namespace retrodict::impl {

/// A formula as written.
struct Expression {
  enum class Kind {
    number,
    text,    ///< in quotes
    name,    ///< may hold dots, as in `table.column`
    prefix,  ///< `-` or `not`, on one operand
    chain,   ///< operands joined from the left, each after the first by its `joint`
    call,
    list,
    index,  ///< the first operand, at the others
    range   ///< first:last, inside an index
  };
  Kind kind = Kind::number;
  SourceLocation place;
  double number = 0;
  std::string word;  ///< the text, name, prefix or function
  std::vector<Expression> operands;
  /// The operator before this operand of a chain, or the keyword before this argument of a call.
  std::string joint;
  std::size_t joint_offset = 0;

  SourceLocation joint_place() const { return {place.source, joint_offset}; }
};

/// Throws InputError. `place` is that of the text's first character.
Expression parse_formula(std::string_view text, const SourceLocation& place);

/// Whether a formula could spell this name.
bool is_formula_name(std::string_view name);

}  // namespace retrodict::impl
