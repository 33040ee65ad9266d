#include "forward/ode/terms.h"

#include <cmath>

#include "formula/build.h"

namespace retrodict::impl {
namespace {

double constant_at(Node node, size_t element) {
  return node.values()[node.size() == 1 ? 0 : element];
}

/// One step of rewriting offset + factor × node[element] in terms of an argument of the node.
bool peel(Node& node, size_t& element, Term& term) {
  if (node.size() == 1) element = 0;
  if (node.data().arguments.empty()) return false;
  const Op op = node.op();
  const Node a = node.argument(0);
  if (op == Op::negate) {
    term.factor = -term.factor;
    node = a;
    return true;
  }
  if (op == Op::concatenate) {
    size_t part = 0;
    while (element >= node.argument(part).size()) element -= node.argument(part++).size();
    node = node.argument(part);
    return true;
  }
  const bool arithmetic = op >= Op::add && op <= Op::divide;
  if (!arithmetic && op != Op::gather) return false;
  const Node b = node.argument(1);
  const bool constant_first = arithmetic && op != Op::divide && a.is_constant();
  if (!constant_first && !b.is_constant()) return false;
  const double number = constant_at(constant_first ? a : b, element);
  if (!std::isfinite(number) || (op == Op::divide && number == 0)) return false;

  if (op == Op::gather) element = static_cast<size_t>(number);
  if (op == Op::add || (op == Op::subtract && constant_first)) term.offset += term.factor * number;
  if (op == Op::subtract && constant_first) term.factor = -term.factor;
  if (op == Op::subtract && !constant_first) term.offset -= term.factor * number;
  if (op == Op::multiply) term.factor *= number;
  if (op == Op::divide) term.factor /= number;
  node = constant_first ? b : a;
  return true;
}

}  // namespace

Term InputRows::term(Node node, size_t element) {
  Term term{.factor = 1};
  while (peel(node, element, term)) {
  }
  if (node.is_constant()) return {term.offset + term.factor * constant_at(node, element)};
  const auto [known, is_new] = rows_.try_emplace({node, element}, sources_.size());
  if (is_new) sources_.emplace_back(node, element);
  term.row = known->second;
  return term;
}

std::vector<Term> InputRows::terms(Node node) {
  std::vector<Term> all;
  all.reserve(node.size());
  for (size_t e = 0; e < node.size(); ++e) all.push_back(term(node, e));
  return all;
}

Node InputRows::node(Graph& graph) const {
  if (sources_.empty()) return graph.constant(0);
  std::vector<Node> wholes;
  std::map<Node, size_t> firsts;
  Indices positions;
  size_t size = 0;
  for (const auto& [source, element] : sources_) {
    const auto [first, is_new] = firsts.try_emplace(source, size);
    if (is_new) {
      wholes.push_back(source);
      size += source.size();
    }
    positions.push_back(first->second + element);
  }
  return gather(concatenate(wholes), positions);
}

}  // namespace retrodict::impl
