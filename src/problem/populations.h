#pragma once

// The parameters that have an element, or a row, for each group.

#include "problem/model.h"

namespace retrodict::impl {

/// One effect, or one column of a matrix of them, at a batch of points. Each matrix has a row for
/// each of some evenly spaced groups.
struct Population {
  std::string name;  ///< "u", or "line[·,2]"
  size_t groups = 0;
  Indices elements;  ///< those groups' places among all the elements of the random parameters
  Matrix centres;    ///< the middle of each group's prior, given the shared parameters
  Matrix fresh;      ///< a draw from that prior: a new group like this one
};

/// Those of at least `least` groups that are declared with `by`, or whose prior depends on other
/// parameters. Throws Stopped.
std::vector<Population> populations_of(const Model& model, const Matrix& parameters, size_t least,
                                       size_t most_groups, Random& random, const Budget& limit);

/// The input of an observed name that a `by` names, with the most labels; null if there is none.
const Column* grouping_column(const Model& model, const std::vector<Column>& inputs);

}  // namespace retrodict::impl
