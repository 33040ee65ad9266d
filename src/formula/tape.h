#pragma once

#include <memory>

#include "formula/graph.h"

namespace retrodict::impl {

/// A function from some nodes of a graph to others, compiled to run over vector lanes. It does
/// not refer to the graph afterwards, and may be run from several threads at once.
class Tape {
 public:
  /// Any nodes may serve as the inputs, so long as they determine the outputs.
  Tape(const std::vector<Node>& inputs, const std::vector<Node>& outputs);

  /// Runs a batch, in parallel where that pays. Each matrix has a row for each element of its
  /// node and a column for each point.
  std::vector<Matrix> operator()(std::initializer_list<const Matrix*> inputs) const;

  /// A rough cost of one point.
  double nanoseconds() const;

  /// Working memory for one block of points, for callers with an inner loop of their own.
  /// Element e of lane w is at [e × width + w]. Inputs keep their values from run to run.
  class Block {
   public:
    struct State;
    explicit Block(std::unique_ptr<State> state);
    Block(Block&&) noexcept;
    Block& operator=(Block&&) noexcept;
    ~Block();

    double* input(size_t index);
    const double* output(size_t index) const;
    void run();

   private:
    std::unique_ptr<State> state_;
  };
  /// `width` is 1, which puts each node's elements on the lanes, or 8, 16, 32 or 64.
  Block block(size_t width) const;
  double block_nanoseconds(size_t width) const;

  struct Program;

 private:
  std::shared_ptr<Program> program_;
};

}  // namespace retrodict::impl
