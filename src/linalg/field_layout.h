#pragma once

#include <cstdint>

#include "core/matrix.h"

namespace retrodict::impl {

/// Where the elements of a field lie.
struct FieldLayout {
  Matrix points;  ///< a row for each coordinate, and a column for each element
  // Empty unless they lie on a regular grid. They may do so in any order, and leave cells out.
  Indices grid;  ///< its counts along each coordinate
  Vector spacing;
  std::vector<std::uint32_t> cells;  ///< of each element, with the first coordinate fastest

  size_t size() const { return points.cols(); }
  size_t dimensions() const { return points.rows(); }
};

}  // namespace retrodict::impl
