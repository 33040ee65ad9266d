#pragma once

#include "formula/tape.h"

namespace retrodict::impl {

/// The inputs of the graph that the functions of one system take.
struct OdeArguments {
  Node time;
  std::vector<Node> states;
  std::vector<Node> inputs;  ///< what stays fixed during a solve
};

size_t element_count(const std::vector<Node>& nodes);

/// A function of the time, the states and the inputs, with its directional derivative.
class OdeFunction {
 public:
  OdeFunction(const OdeArguments& arguments, const std::vector<Node>& results);

  /// Working memory, with a pointer to the lanes of each element. With the derivative, each list
  /// is twice as long: the values, then their changes along the direction.
  struct Port {
    Tape::Block block;
    double* time = nullptr;
    std::vector<double*> states, inputs;
    std::vector<const double*> results;

    void set_states(const double* values, size_t lane = 0);
    void set_inputs(const double* values, size_t lane = 0);
  };
  Port port(size_t width, bool derivative) const;

  size_t size() const { return size_; }
  double nanoseconds() const { return plain_.nanoseconds(); }

 private:
  size_t size_;
  Indices state_sizes_, input_sizes_, result_sizes_;
  Tape plain_, with_derivative_;
};

}  // namespace retrodict::impl
