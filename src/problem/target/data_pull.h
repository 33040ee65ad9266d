#pragma once

#include "problem/target/parameterisation.h"

namespace retrodict::impl {

/// Where one parameter lies in a point. Its prior is joint within each of its rows, if `joint`.
struct ParameterBlock {
  size_t first = 0, size = 0, rows = 1;
  bool joint = false;
};

/// What a likelihood says about each block near `point`; none where the point has no density. For
/// many parameters in short rows, time and memory are linear in their number.
std::vector<DataPull> data_pulls(const Target& likelihood, const Vector& point,
                                 const std::vector<ParameterBlock>& blocks);

}  // namespace retrodict::impl
