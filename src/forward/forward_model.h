#pragma once

#include <memory>
#include <string>

#include "contract/archive.h"
#include "contract/inference.h"
#include "core/budget.h"

namespace retrodict::impl {

struct ForwardTraits {
  size_t inputs = 0;
  size_t outputs = 0;
  bool costly = false;        ///< runs are precious: a simulator
  bool has_jacobian = false;  ///< `run` can give Jacobians
  bool has_adjoint = false;   ///< `pull_back` works
  double nanoseconds = 1e6;   ///< a rough cost of one run, from the model's size and never timed
  /// The relative error of an output. Finite differences step by its square root.
  double precision = 1e-15;
  bool precision_is_guess = false;  ///< it is to be measured, before any finite differences
};

struct ForwardAnswer {
  Matrix outputs;    ///< a column for each point; NaN where the run failed
  Matrix jacobians;  ///< where asked for: row (output × inputs + input), a column for each point
  std::vector<std::pair<size_t, std::string>> failures;  ///< a column, and the cause in words
  size_t reused = 0;                                     ///< columns that came from the store
};

/// A run of a model's outputs that depends on some of its inputs alone, such as one subject's.
struct ForwardSolve {
  Indices inputs;
  size_t first_output = 0, outputs = 0;
};

/// The part of a model that is not a formula: an ODE, a simulator, or a function in C++ or
/// Python. Calls may come from several threads at once. The caller counts the evaluations.
class ForwardModel {
 public:
  virtual ~ForwardModel() = default;
  virtual ForwardTraits traits() const = 0;
  /// One run for each column of `inputs`. A long call polls `budget.require(0)`; before it lets
  /// Stopped out, it records in the budget the runs that it did finish.
  virtual ForwardAnswer run(const Matrix& inputs, bool jacobians, Budget& budget) = 0;
  /// Jᵀ·weights for each column, at inputs that `run` has just answered.
  virtual Matrix pull_back(const Matrix& inputs, const Matrix& weights, Budget& budget);
  /// Outputs for summaries and pictures. A costly model gives what it has stored, NaN for the
  /// rest, and runs nothing.
  virtual Matrix recall(const Matrix& inputs);
  /// Empty unless a run is made of separate solves.
  virtual std::vector<ForwardSolve> solves() const { return {}; }
  /// Like `run`, but a solve that fails spoils only its own outputs. One with a NaN among its
  /// inputs costs nothing.
  virtual Matrix run_apart(const Matrix& inputs, Budget& budget) {
    return run(inputs, false, budget).outputs;
  }
  /// Null where nothing outlives the run.
  virtual Archive* archive() { return nullptr; }
  /// What the user should know about the model; asked for once, when the run is over.
  virtual std::vector<Warning> warnings() const { return {}; }
};

}  // namespace retrodict::impl
