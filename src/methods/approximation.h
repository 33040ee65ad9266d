#pragma once

// What the Laplace, Kalman, variational and flow methods hand to the audit, and what they share.

#include <functional>

#include "contract/inference.h"
#include "density/mixture.h"
#include "modes/search.h"

namespace retrodict::impl {

/// A method's own answer, before anything has checked it. All is in `target`'s coordinates.
struct Approximation {
  TargetPtr target;
  std::shared_ptr<const Density> density;  ///< null where the method found nothing
  std::shared_ptr<const Density> widened;  ///< the same with heavy tails
  Matrix points;                           ///< equally weighted, to be reported as the posterior
  std::optional<Search> search;            ///< the one that the method began with, if any
  Inference notes;                         ///< fit, traces, diagnostics and warnings

  /// Sets the densities, the points and the reported fit.
  void set_mixture(const std::vector<Component>& components, const Context& context);
  /// Sets the points, and densities fitted to them. They are worth `ess` independent ones.
  void set_particles(Matrix particles, double ess, const Context& context);
};

/// The method's options, having refused any key but these and the audit's.
const ConfigNode& method_options(const Context& context, std::vector<std::string> keys);

Fit describe_fit(const std::vector<Component>& components, std::string coordinates);

/// Draws in which each Gaussian component has its exact share, mean and covariance.
Matrix matched_draws(const Mixture& mixture, size_t count, Random random);

/// How many points stand for a fitted density in the result.
size_t reported_points(const Context& context);

/// Thrown by a step that finds no point at which the model works.
struct NoFoothold : std::exception {};

/// Calls step(0), step(1), … until one returns true, `most` are done or the budget ends, and
/// notes which it was. False if not even one step was completed, or on NoFoothold.
bool iterate(const Context& context, size_t most, Inference& notes,
             const std::function<bool(size_t)>& step);

/// Sets the answer's search, and its target to the one whose coordinates the search chose. False,
/// with a warning, if there is no mode to start from.
bool search_first(Approximation& answer, const Context& context);

/// Appends to the trace of that name.
void record(Inference& notes, const std::string& name, double value);

/// Gives `components` the weights exp(log_weights), floored so that a light one can recover.
void set_log_weights(std::vector<Component>& components, const Vector& log_weights);

/// How far a step moved a mixture: the shift of its weights, plus the weighted shifts of its
/// means and factors in units of their own standard deviations.
double mixture_change(const std::vector<Component>& before, const std::vector<Component>& after);

/// Whether a change is small enough to stop at. A linear problem meets `wanted` within 30 steps;
/// one that has not by then gains nothing from more digits.
inline bool has_settled(double change, double wanted, size_t iteration) {
  return change < wanted || (iteration >= 30 && change < 1e-3);
}

/// A heavy-tailed mixture with a component at each mode that may matter. Light modes get more
/// than their Laplace mass, which can be far too low.
Mixture mixture_at_modes(const Search& search);

}  // namespace retrodict::impl
