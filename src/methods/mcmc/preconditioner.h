#pragma once

// The posterior as the chains see it. Each mode k has a frame of its own, its chart, and a chain's
// state is a chart with a whitened point z in it. With q the mixture of the charts' Gaussians and
// rₖ their responsibilities, the state has the density π(x) · rₖ(x) · |Aₖ|. Summed over k that is
// π, and where q fits π it is wₖ N(z; 0, I), so that a chain can change its mode by keeping its z.

#include "contract/target.h"
#include "density/mixture.h"
#include "methods/mcmc/affine_map.h"

namespace retrodict::impl::mcmc {

struct Chart {
  AffineMap map;
  double weight = 1;
};

/// A chain's state.
struct Walker {
  size_t chart = 0;
  Vector position;  ///< whitened
  Vector gradient;  ///< of `log_density` in the position; empty for methods that use none
  double log_density = -kInfinity;
  double log_likelihood = -kInfinity;
  double log_posterior = -kInfinity;  ///< log-likelihood + log prior, in the target's coordinates
};

class MixturePreconditioner {
 public:
  MixturePreconditioner(TargetPtr target, std::vector<Chart> charts, bool with_gradient);

  const Target& target() const { return *target_; }
  bool with_gradient() const { return with_gradient_; }
  const std::vector<Chart>& charts() const { return charts_; }
  void set_charts(std::vector<Chart> charts) { charts_ = std::move(charts); }
  /// The mixture q.
  Mixture mixture() const;

  /// Fills in the rest of each walker from its chart and position, in one call of the model.
  void evaluate(std::span<Walker* const> walkers);
  void evaluate(std::vector<Walker>& walkers);

  /// Whitened points, each in the chart given for it, in the target's coordinates.
  Matrix place(const Matrix& whitened, const Indices& charts) const;
  Matrix place_gradients(const Matrix& whitened, const Indices& charts) const;
  /// log rₖ, a row for each chart.
  Matrix log_responsibilities(const Matrix& points) const;

 private:
  void evaluate_across_charts(std::span<Walker* const> walkers);
  void hand_out(const Evaluation& evaluation, std::span<Walker* const> walkers) const;

  TargetPtr target_;
  std::vector<Chart> charts_;
  bool with_gradient_;
  Matrix whitened_, points_, gradients_;  ///< reused from step to step
};

}  // namespace retrodict::impl::mcmc
