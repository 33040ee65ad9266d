#pragma once

#include <optional>

#include "formula/graph.h"

namespace retrodict::impl {

/// A loop over `steps` that carries values from each step to the next. A sequence holds element e
/// of step r at [e × steps + r].
struct Scan {
  size_t steps = 0;
  /// Inputs that stand for what is carried; their first values; and their next ones.
  std::vector<Node> carried, initial, next;
  /// Inputs that stand for one step of a sequence, and those sequences.
  std::vector<Node> slices, sequences;
  std::vector<Node> emitted;  ///< at each step
  bool backward = false;
};

struct Scanned {
  std::vector<Node> emitted;  ///< as sequences
  std::vector<Node> last;     ///< what is carried out of the last step
};

/// One node does it all, however many steps there are. Its derivative is another scan.
Scanned scan(const Scan& definition);

/// A formula of the scalar `x` for any one element of its result: `slices` stand for that element
/// of `sequences`.
struct OneElement {
  Node value;
  std::vector<Node> slices, sequences;

  /// An input that stands for that element of a vector; a scalar stands for itself.
  Node element_of(Node vector);
  /// A scalar formula of the slices, at each element.
  Node at_each(Node scalar) const;
};

/// None if `f` mixes its elements in a way that depends on `x`.
std::optional<OneElement> one_element(Node f, Node x);

}  // namespace retrodict::impl
