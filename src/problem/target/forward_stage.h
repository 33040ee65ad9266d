#pragma once

#include "problem/target/lazy_tape.h"
#include "problem/target/parameterisation.h"

namespace retrodict::impl {

/// A ForwardModel as a function of a chart's coordinates, with its derivatives: its own where it
/// has them, and otherwise finite differences, which go in the same batch.
class ForwardStage {
 public:
  ForwardStage(const Model& model, const Parameterisation& parameterisation,
               std::shared_ptr<ForwardModel> forward);

  enum class Need { values, gradient, slopes };
  struct Answer {
    Indices live;  ///< the points at which the model was run; the matrices hold these alone
    Matrix points, inputs, outputs;
    Matrix jacobians;
    Matrix differences;  ///< laid out like `slopes`; NaN where a run failed
    std::vector<std::pair<size_t, std::string>> failures;  ///< by position in the whole batch
    Vector log_prior;                                      ///< of the whole batch
  };
  /// Counts its runs in the budget. `scale` is each coordinate's typical size.
  Answer run(const Matrix& points, Need need, const Vector& scale) const;
  size_t runs_per_point(Need need) const;
  Matrix inputs(const Matrix& parameters) const;
  double precision(const Vector& point, const Vector& scale) const;

  /// (∂outputs/∂point)ᵀ · weights
  Matrix pull_back(const Answer& answer, const Matrix& weights) const;
  /// ∂outputs/∂coordinate j of live point p, in column p × dimension + j.
  Matrix slopes(const Answer& answer) const;

  const ForwardTraits& traits() const;

 private:
  bool differences(Need need) const;
  ForwardAnswer run_distinct(const Matrix& inputs, bool jacobians) const;

  const ForwardPart& part_;
  std::shared_ptr<ForwardModel> forward_;
  Budget& budget_;
  OutputPrecision& measured_;
  Indices moving_;  ///< the coordinates that the inputs depend on
  // The inputs come by way of the parameters, so that these alone find a stored answer again.
  LazyTape parameters_, inputs_;
  LazyTape input_slopes_, input_pull_back_;
  mutable std::once_flag asked_;
  mutable ForwardTraits traits_;
};

/// Each column `copies` times in a row.
Matrix repeat_columns(const Matrix& points, size_t copies);
/// The columns of `live` points at their places among `count`, with NaN between.
Matrix at_places(Matrix live, const Indices& places, size_t rows, size_t count);
/// `count` identity matrices, side by side.
Matrix unit_directions(size_t dimension, size_t count);

}  // namespace retrodict::impl
