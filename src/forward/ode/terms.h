#pragma once

#include "forward/ode/system.h"

namespace retrodict::impl {

/// Collects what an ODE needs from the parameters, as the rows of its model's inputs. Each row
/// costs a solve in every gradient, so values that are shifts and multiples of one another share
/// a row: a hundred doses that are scaled by one parameter need only one.
class InputRows {
 public:
  /// A term for each element of the node.
  std::vector<Term> terms(Node node);
  size_t count() const { return sources_.size(); }
  /// The node that gives all the rows; a lone 0 if there are none.
  Node node(Graph& graph) const;

 private:
  using Element = std::pair<Node, size_t>;
  Term term(Node node, size_t element);

  std::vector<Element> sources_;
  std::map<Element, size_t> rows_;
};

}  // namespace retrodict::impl
