#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "core/matrix.h"
#include "formula/op.h"

namespace retrodict::impl {

class Graph;
class Node;

/// A function with no vector kernel, applied element by element to up to three arguments.
struct Special {
  /// Fills `out` from arrays of `count` values; those beyond the function's arguments are null.
  std::function<void(const double* a, const double* b, const double* c, double* out, size_t count)>
      apply;
  /// ∂result/∂arguments[which]. Where it is unset or gives no node, differences serve.
  std::function<Node(const std::vector<Node>& arguments, Node result, size_t which)> partial;
};

struct NodeData {
  Op op = Op::constant;
  size_t size = 1;
  std::vector<std::uint32_t> arguments;
  size_t rows = 0, inner = 0, cols = 0;  ///< of the matrix operations
  std::shared_ptr<const Vector> values;  ///< of a constant
  std::shared_ptr<const Special> special;
};

/// A flat array of doubles that a graph computes. Shapes belong to the layer above.
class Node {
 public:
  Node() = default;
  Node(Graph* graph, std::uint32_t id) : graph_(graph), id_(id) {}
  explicit operator bool() const { return graph_ != nullptr; }
  bool operator==(const Node&) const = default;
  bool operator<(const Node& other) const { return id_ < other.id_; }

  Graph& graph() const { return *graph_; }
  std::uint32_t id() const { return id_; }
  const NodeData& data() const;
  Op op() const { return data().op; }
  size_t size() const { return data().size; }
  Node argument(size_t index) const { return {graph_, data().arguments[index]}; }
  std::vector<Node> arguments() const;
  bool is_constant() const { return op() == Op::constant; }
  const Vector& values() const { return *data().values; }
  /// Whether it is a single constant of that value.
  bool is(double value) const { return is_constant() && size() == 1 && values()[0] == value; }

 private:
  Graph* graph_ = nullptr;
  std::uint32_t id_ = 0;
};

/// An expression graph. Equal expressions are one node, and what depends on no input is worked
/// out as it is built. Whoever builds on a graph that threads share holds its `mutex`.
class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Node constant(double value) { return constant(Vector{value}); }
  Node constant(Vector values);
  /// A new input, distinct from every other.
  Node input(size_t size);
  /// The node for `data`. The functions of formula/build.h are the way to call it.
  Node make(NodeData data);

  std::recursive_mutex mutex;

 private:
  friend class Node;
  Node add(NodeData data);

  std::deque<NodeData> nodes_;
  std::unordered_multimap<size_t, std::pair<NodeData, std::uint32_t>> known_;
};

inline const NodeData& Node::data() const { return graph_->nodes_[id_]; }

/// An element-wise operation's operator or function, as formulas spell it; empty for the others.
std::string_view op_name(Op op);

/// Every node that `outputs` need, themselves included, each after its arguments. The walk does
/// not go beyond the nodes in `stop`.
std::vector<Node> ancestors(const std::vector<Node>& outputs, const std::vector<Node>& stop = {});
bool depends_on(Node node, const std::vector<Node>& sources);

/// `outputs` rebuilt with some nodes replaced by others of the same size.
std::vector<Node> substitute(const std::vector<Node>& outputs, std::map<Node, Node> replacements);

}  // namespace retrodict::impl
