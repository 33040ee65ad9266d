#pragma once

#include "linalg/field/linear_map.h"
#include "problem/field/row_tape.h"

namespace retrodict::impl {

/// The derived quantities that depend on a field or on the forward model.
class FieldQuantities {
 public:
  /// The caller holds the graph's mutex.
  FieldQuantities(const Model& whole, const Model& others, Node field);
  static bool includes(const Model& whole, Node field, const NamedValue& derived);

  std::vector<NamedValue> reshaped;  ///< the field itself, in other shapes
  std::vector<NamedValue> values;    ///< the rest
  size_t size = 0;                   ///< of those together
  bool needs_outputs = false;

  /// A row for each field, with the elements of `values` one after another.
  Matrix at(const Vector& theta, const Matrix& fields, const Matrix& outputs) const;

  /// Where they depend on the field only through a few linear functionals, draws of those will do.
  bool has_functionals() const { return functionals_.has_value(); }
  struct Functionals {
    LinearMap map;
    Vector values;  ///< at the given field
  };
  Functionals functionals(const Vector& theta, const Vector& field) const;
  Matrix at_functionals(const Vector& theta, const Matrix& functionals) const;

 private:
  void find_functionals(const Model& others, Node field, Node all);

  PatternPtr pattern_;
  std::optional<RowTape> direct_, functionals_, from_functionals_;
};

}  // namespace retrodict::impl
