#pragma once

#include "problem/language/value.h"

namespace retrodict::impl {

/// A function of the formula language.
struct Function {
  using Arguments = std::vector<Operand>;
  std::string name;
  size_t least = 1, most = 1;  ///< arguments
  std::function<Operand(const Arguments&, const SourceLocation&)> evaluate;

  /// Whether that argument is taken as a whole, and so keeps the data's rows in a prediction.
  bool takes_whole(size_t argument, size_t count) const;
  /// Whether it has no value for a negative argument.
  bool needs_sign() const;
};

const std::vector<Function>& functions();

}  // namespace retrodict::impl
