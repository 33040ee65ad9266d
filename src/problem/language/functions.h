#pragma once

#include "problem/language/value.h"

namespace retrodict::impl {

/// A function of the formula language.
struct Function {
  using Arguments = std::vector<Operand>;
  std::string name;
  size_t least = 1, most = 1;  ///< arguments
  std::function<Operand(const Arguments&, const SourceLocation&)> evaluate;
  bool takes_sparse = false;  ///< its argument may be a sparse matrix that is not formed

  /// Whether that argument is taken as a whole, and so keeps the data's rows in a prediction.
  bool takes_whole(size_t argument, size_t count) const;
  /// Whether it makes its result from many rows of its first argument.
  bool mixes_rows(size_t count) const;
  bool interpolates() const;
  /// Whether it has no value for a negative argument.
  bool needs_sign() const;
};

const std::vector<Function>& functions();

/// The node, for an operation that mixes its elements.
Node whole_of(const Operand& value, const SourceLocation& place);
/// Those that sum, build and rearrange vectors and matrices.
std::vector<Function> array_functions();

}  // namespace retrodict::impl
