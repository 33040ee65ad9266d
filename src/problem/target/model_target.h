#pragma once

#include "contract/coarse.h"
#include "problem/target/failure_log.h"
#include "problem/target/forward_stage.h"

namespace retrodict::impl {

/// A candidate's posterior in one parameterisation.
class ModelTarget : public Target, public Coarsenable, private ForwardMap {
 public:
  /// The caller holds the graph's mutex.
  ModelTarget(std::shared_ptr<const Model> model, ParameterisationChoice choice,
              std::shared_ptr<FailureLog> log);

  const TargetTraits& traits() const override;
  const ForwardMap* forward() const override { return forward_ ? this : nullptr; }
  using Target::evaluate;
  Evaluation evaluate(const Matrix& points, Extra extra) const override;
  std::vector<Linearisation> linearise(const Matrix& points) const override;
  Vector log_prior(const Matrix& points) const override;
  Vector log_base_prior(const Matrix& points) const override;
  Matrix from_normal(const Matrix& normals) const override;
  Matrix to_normal(const Matrix& points) const override;
  Mapped to_parameters(const Matrix& points) const override;
  Mapped from_parameters(const Matrix& parameters) const override;
  TargetPtr variant(Variant variant) const override;
  TargetPtr partially_noncentred(const Vector& point) const override;
  TargetPtr coarse() const override;

 private:
  Matrix inputs(const Matrix& parameters) const override;
  Matrix outputs(const Matrix& points) const override;
  Vector log_likelihood(const Matrix& points, const Matrix& outputs) const override;
  Linearisation linearise(const Vector& point, const Vector& outputs,
                          const Matrix& slopes) const override;
  double precision(const Vector& point) const override;
  Vector stored_log_likelihood(const Matrix& parameters) const override;
  Archive* archive() const override;

  using Need = ForwardStage::Need;
  /// Its outputs: the log-likelihood and the log prior; with `gradient`, that of their sum by the
  /// point, then by any forward model's outputs; with `residuals`, those last.
  Tape compile_posterior(bool gradient, bool residuals) const;
  Tape compile_slopes() const;
  /// The first output of a tape that maps points to points, and its second if it has one.
  Mapped map(const LazyTape& tape, const Matrix& points) const;
  Vector log_density(const LazyTape& tape, const Matrix& points) const;

  TargetTraits find_traits() const;
  void measure_prior(TargetTraits& traits) const;
  /// Splits a batch into parts that keep memory small and the budget's clock in sight.
  size_t points_per_part(Need need) const;
  Evaluation evaluate_part(const Matrix& points, Need need, bool residuals,
                           ForwardStage::Answer& answer) const;
  /// Turns what is not a number into −∞, and logs the failures.
  void settle(const Matrix& points, const ForwardStage::Answer& answer, Evaluation& result) const;
  /// Sets to 0 the derivatives that are not finite, and logs the points that have a density.
  void settle_gradient(const Matrix& points, Evaluation& result) const;
  void linearise_part(const Matrix& points, std::vector<Linearisation>& results) const;
  /// The curvatures of the results from `first` on, which are at the answer's points if there is a
  /// forward model.
  void add_curvatures(const Matrix& points, const ForwardStage::Answer& answer, size_t first,
                      std::vector<Linearisation>& results) const;
  TargetPtr reparameterised(ParameterisationChoice choice) const;

  std::shared_ptr<const Model> model_;
  ParameterisationChoice choice_;
  std::shared_ptr<FailureLog> log_;
  Budget& budget_;
  Parameterisation parameterisation_;
  std::optional<ForwardStage> forward_;
  std::deque<LazyTape> posterior_;  ///< by gradient + 2 × residuals
  LazyTape slopes_, prior_, base_prior_, from_normal_, to_normal_, to_parameters_, from_parameters_;
  mutable std::once_flag described_;
  mutable TargetTraits traits_;
};

}  // namespace retrodict::impl
