#pragma once

#include <map>

#include "forward/forward_model.h"
#include "problem/problem.h"

namespace retrodict::impl {

struct ModelRun {
  Vector inputs;
  Vector outputs;      ///< empty where it failed
  bool drawn = false;  ///< from near a posterior, and not by the search
};

/// The runs of one costly model, for all its candidates.
class RunLog {
 public:
  RunLog(std::shared_ptr<ForwardModel> model, Budget& budget)
      : model_(std::move(model)), budget_(budget) {}

  struct Request {
    const Candidate* candidate;
    Matrix parameters;
  };
  /// Makes the runs that it lacks as one request. Gives every point's place among `runs`, in order.
  /// Throws Stopped.
  Indices run(const std::vector<Request>& requests, bool drawn);
  /// The outputs at each request's points, which lie close to its first. A model that has
  /// Jacobians is run there alone.
  std::vector<Matrix> outputs_around(const std::vector<Request>& requests);
  /// NaN for a run that failed.
  Matrix outputs(std::span<const size_t> places) const;
  /// The share of a prior whose inputs lie within the range of the runs', for the worst input.
  double share_spanned(const Candidate& candidate) const;

  /// Its place, new or not.
  size_t add(ModelRun run);
  std::optional<size_t> find(const Vector& inputs) const;
  /// Leaves it empty.
  std::vector<ModelRun> take_runs();
  ForwardModel& model() const { return *model_; }

  std::vector<ModelRun> runs;

 private:
  Indices resolve(const std::vector<Request>& requests, std::vector<Matrix>* jacobians);

  std::shared_ptr<ForwardModel> model_;
  Budget& budget_;
  std::map<Vector, size_t> places_;
};

Matrix inputs_of(const Candidate& candidate, const Matrix& parameters);
/// Draws of the parameters.
Matrix prior_draws(const Candidate& candidate, size_t count, Random random);
/// Those values of the parameters that the prior allows.
Matrix possible_points(const Target& target, const Matrix& parameters);

}  // namespace retrodict::impl
