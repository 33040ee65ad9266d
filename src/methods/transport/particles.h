#pragma once

// Points drawn from a known density, and what importance sampling and tempering both do with them.

#include "contract/inference.h"
#include "contract/target.h"
#include "density/mixture.h"

namespace retrodict::impl::transport {

struct Particles {
  Matrix points;
  Vector log_likelihood;
  Vector log_source;  ///< of the density that the first of them came from
  Vector log_ratio;   ///< log (posterior / source), unnormalised; never NaN

  size_t size() const { return points.cols(); }
  Particles select(const Indices& indices) const;
  void add(const Particles& more);
};

/// Where particles come from: a mixture, defended by a share of the prior if that is proper.
class ParticleSource {
 public:
  /// The prior alone.
  explicit ParticleSource(const Target& target) : target_(&target) {}
  /// Each part is a mixture's components, with the share that it is to have.
  using Part = std::pair<double, std::vector<Component>>;
  ParticleSource(const Target& target, const std::vector<Part>& parts);

  // Both run the model, and so throw Stopped.
  Particles draw(size_t count, Random& random) const;
  Particles evaluate(Matrix points) const;

 private:
  const Target* target_;
  std::optional<Mixture> mixture_;
  double prior_share_ = 1;
};

/// Weights proportional to exp(power × log_weights).
Vector powered_weights(const Vector& log_weights, double power);

/// The greatest power, up to `most`, at which those weights keep an effective size of `ess`.
double power_keeping(const Vector& log_weights, double ess, double most);

/// The flagging warning for weights so heavy-tailed that their error estimate is not to be trusted.
std::optional<Diagnostic> heavy_weights_warning(const Vector& weights);

/// Throws InputError for an improper prior, from which `method` cannot draw.
void require_proper_prior(const Target& target, std::string_view method);

}  // namespace retrodict::impl::transport
