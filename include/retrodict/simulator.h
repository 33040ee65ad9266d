#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace retrodict {

/// A named input or output of a simulator.
struct Port {
  std::string name;
  std::size_t size = 1;
  bool scalar = false;  ///< for an input: a number, as against a vector of one
};

/// Many points at once. The ports' numbers are counted in order from 0, and each number's values
/// at all the points lie side by side.
struct Batch {
  std::size_t size = 0;  ///< how many points
  std::span<const Port> input_ports;
  std::span<const double> inputs;
  std::span<double> outputs;
  std::span<double> jacobians;  ///< empty unless they are wanted
  /// Marks one point as failed, with the cause in words.
  std::function<void(std::size_t point, std::string cause)> fail;
  /// Whether the run has been interrupted or is out of time. A slow function asks between points.
  std::function<bool()> stopping;

  std::span<const double> input(std::size_t i) const { return inputs.subspan(i * size, size); }
  std::span<double> output(std::size_t i) const { return outputs.subspan(i * size, size); }
  /// ∂ output / ∂ input
  std::span<double> jacobian(std::size_t output, std::size_t input) const {
    return jacobians.subspan(output * inputs.size() + input * size, size);
  }
};

/// Throw it from a simulator's function where the model fails: the point, or the whole batch, then
/// has zero likelihood, as it has for an output of NaN. Other exceptions end the run.
class EvaluationFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throw it from a simulator's function to end the run, which reports what it knows.
class Interruption : public std::runtime_error {
 public:
  Interruption() : std::runtime_error("interrupted") {}
};

/// A forward model that is a function in this program: what [simulator] is in a problem file.
struct Simulator {
  using Function = std::function<void(std::span<const double> inputs, std::span<double> result)>;

  std::vector<std::string> inputs;  ///< parameters or formulas; a vector gives all its elements
  std::vector<Port> outputs;        ///< names that formulas and likelihoods may use

  /// The outputs at one point. Give this or `batch`.
  Function function;
  /// Optional, with `function`: the derivatives at one point, a row for each output.
  Function jacobian;
  std::function<void(const Batch&)> batch;
  bool batch_has_jacobians = false;

  /// False: the functions are called one at a time.
  bool thread_safe = true;
  /// True: spend CPU time to save its runs, and never run it merely to draw the report.
  bool costly = false;
  /// Where not empty, the model is costly and its runs are kept in Options::store under this name
  /// for later runs to reuse. Change the name whenever the function changes.
  std::string identity;
  /// For a costly model: the most points in one call of `batch`, whose runs are stored as it
  /// returns, and how many calls are made at once (0: one for each thread).
  std::size_t batch_size = 64;
  std::size_t workers = 0;
  /// The outputs' relative error, which sets the step of finite differences: 1e-7 for floats. For a
  /// costly model it is measured, unless it is changed here.
  double precision = 1e-15;
};

}  // namespace retrodict
