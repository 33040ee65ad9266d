#pragma once

#include "problem/model.h"

namespace retrodict::impl {

/// Nodes to be worked out together, from the parameters and from standard normal noise. Its user
/// holds the graph's mutex.
class ReportBatch {
 public:
  enum class Noise {
    independent,
    shared  ///< by all rows, and stratified over the points: for summaries of one row at a time
  };
  explicit ReportBatch(const Model& model, Noise kind = Noise::independent)
      : model_(model), kind_(kind) {}

  void add(Node node) { outputs_.push_back(node); }
  Node noise(size_t size);
  /// With an element of its own for each row, whatever the kind.
  Node independent_noise(size_t size) { return noises_.emplace_back(model_.graph().input(size)); }

  /// A matrix for each node that was added. Neighbouring points that give the forward model the
  /// same inputs share one run. If it is stopped and has a `limit`, the matrices hold the points
  /// that were done; without one, it throws Stopped.
  std::vector<Matrix> run(const Matrix& parameters, const std::optional<ForwardPart>& forward,
                          Random* random, const Budget* limit) const;

 private:
  Matrix draw_noise(size_t rows, size_t count, Random& random) const;

  const Model& model_;
  Noise kind_;
  std::vector<Node> outputs_, noises_;
};

}  // namespace retrodict::impl
