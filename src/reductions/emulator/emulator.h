#pragma once

#include "reductions/emulator/charts.h"
#include "reductions/emulator/kriging.h"
#include "reductions/emulator/policy.h"
#include "reductions/emulator/run_log.h"

namespace retrodict::impl {

/// A cheap stand-in for a costly model: a regression of its outputs on its inputs. It fails where
/// the nearest runs did. It never changes.
class Emulator final : public ForwardModel {
 public:
  struct Parts {
    std::shared_ptr<const InputChart> input_chart;
    std::shared_ptr<const OutputChart> output_chart;
    Matrix features;  ///< from the input chart's coordinates
    Kriging kriging;
    ForwardTraits traits;
    /// By leaving out each run near the posteriors: the error in the log-likelihood for each unit
    /// of the kriging's sd, and the greatest such sd.
    double error_per_sd = kInfinity, tested_sd = 0;
    /// How far it falls short of the log-likelihood of the runs that fit the data best.
    double blindness = 0;
    Matrix neighbours;  ///< the runs' features, a row each; empty if none failed
    std::vector<bool> failed;
  };
  explicit Emulator(Parts parts) : parts_(std::move(parts)) {}

  ForwardTraits traits() const override { return parts_.traits; }
  ForwardAnswer run(const Matrix& inputs, bool jacobians, Budget& budget) override;

  /// NaN where it fails.
  Matrix outputs(const Matrix& inputs) const;
  double blindness() const { return parts_.blindness; }
  bool can_fail() const { return !parts_.neighbours.empty(); }
  struct Doubt {
    double error;    ///< that is likely in the log-likelihood
    bool is_tested;  ///< false: the point lies further from the runs than any that was tested
  };
  std::vector<Doubt> doubts(const Matrix& inputs) const;

 private:
  Matrix features_of(const Matrix& inputs) const;
  bool fails_at(const Vector& features) const;

  Parts parts_;
};

/// Fits one emulator after another, and carries its search for their hyperparameters on from each.
class EmulatorFitter {
 public:
  /// `dimension` bounds that of the inputs. With `forecasts`, outputs matter even where the
  /// likelihood does not depend on them.
  EmulatorFitter(const EmulatorPolicy& policy, size_t dimension, bool forecasts,
                 const Budget& budget)
      : policy_(policy), dimension_(dimension), forecasts_(forecasts), budget_(budget) {}

  /// The log-likelihood of outputs, with the other parameters at typical values.
  using Likelihood = std::function<Vector(const Matrix& outputs)>;
  /// Null where too few runs near the posteriors have worked. Throws Stopped.
  std::shared_ptr<Emulator> fit(std::span<const ModelRun> runs, const Likelihood& likelihood);
  /// The same with given hyperparameters, from which the next search then starts.
  std::shared_ptr<Emulator> refit(std::span<const ModelRun> runs, const Likelihood& likelihood,
                                  std::vector<int> steps);
  const std::vector<int>& steps() const { return steps_; }

 private:
  std::shared_ptr<Emulator> fit(std::span<const ModelRun> runs, const Likelihood& likelihood,
                                bool searches);

  const EmulatorPolicy& policy_;
  size_t dimension_;
  bool forecasts_;
  const Budget& budget_;
  std::vector<int> steps_;  ///< each hyperparameter, in steps from its default
  size_t next_ = 0;         ///< of them, to be tried
};

}  // namespace retrodict::impl
