#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/matrix.h"
#include "formula/op.h"

namespace retrodict::impl {

class Graph;
class Loop;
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
  std::shared_ptr<const Vector> values;  ///< of a constant; read them by Node::values
  std::shared_ptr<const Special> special;
  std::shared_ptr<const Loop> loop;
  /// A hash of the whole expression, which is the same in every graph. The graph sets it.
  std::uint64_t digest = 0;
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
  /// Of a constant. The reference holds until the graph next sheds.
  const Vector& values() const;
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
  /// The same input for the same name and size.
  Node input(std::string_view name, size_t size);
  /// The node for `data`. The functions of formula/build.h are the way to call it.
  Node make(NodeData data);

  /// If they fill much memory, frees the large constants that were worked out from others and that
  /// nothing has built on since the last call. They are worked out again if they are needed.
  void shed();
  /// The memory that its constants hold.
  size_t constant_bytes() const;

  std::recursive_mutex mutex;

 private:
  friend class Node;
  /// An operation on constants, and the constant that it gave.
  struct Folding {
    NodeData operation;
    std::uint32_t result = 0;
  };
  struct Sheddable {
    const NodeData* operation = nullptr;  ///< in `foldings_`
    bool recent = true;
  };
  std::uint64_t digest_of(const NodeData& data) const;
  Node add(NodeData data);
  Node add_folded(NodeData operation);
  Vector folded(const NodeData& operation);
  void restore(std::uint32_t id);

  std::deque<NodeData> nodes_;
  std::unordered_multimap<std::uint64_t, std::uint32_t> known_;  ///< by digest
  std::unordered_multimap<std::uint64_t, Folding> foldings_;     ///< likewise
  std::map<std::pair<std::string, size_t>, Node> named_inputs_;
  std::map<std::uint32_t, Sheddable> sheddable_;
};

inline const NodeData& Node::data() const { return graph_->nodes_[id_]; }
inline const Vector& Node::values() const {
  if (!data().values) graph_->restore(id_);
  return *data().values;
}

/// A hash of several nodes, in order, which is the same in every graph.
std::uint64_t digest_of(const std::vector<Node>& nodes);

/// An element-wise operation's operator or function, as formulas spell it; empty for the others.
std::string_view op_name(Op op);

/// Every node that `outputs` need, themselves included, each after its arguments. The walk does
/// not go beyond the nodes in `stop`.
std::vector<Node> ancestors(const std::vector<Node>& outputs, const std::vector<Node>& stop = {});
bool depends_on(Node node, const std::vector<Node>& sources);

/// `outputs` rebuilt with some nodes replaced by others of the same size.
std::vector<Node> substitute(const std::vector<Node>& outputs, std::map<Node, Node> replacements);
/// `outputs` rebuilt in another graph, whose nodes `to` stand for the nodes `from` that fix them.
std::vector<Node> transplant(const std::vector<Node>& outputs, const std::vector<Node>& from,
                             const std::vector<Node>& to);

}  // namespace retrodict::impl
