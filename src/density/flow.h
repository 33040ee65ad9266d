#pragma once

#include <functional>

#include "density/flow_layer.h"
#include "density/mixture.h"
#include "density/quadratic_map.h"

namespace retrodict::impl {

/// A normalising flow. Points go through a quadratic map, which takes out the gross shape, then
/// through trained affine layers, to a base density: a Gaussian, or a mixture where there are
/// several modes, since no smooth map joins those well.
class Flow : public Density {
 public:
  /// The layers start as the identity; `base` is over the map's straightened coordinates.
  Flow(QuadraticMap map, size_t layer_pairs, Mixture base, Random random);

  size_t dimension() const override { return base_.dimension(); }
  Matrix draw(size_t count, Random& random) const override;
  Vector log_density(const Matrix& points) const override;

  /// Images of the points in the base's coordinates, and back.
  Matrix to_base(const Matrix& points) const;
  Matrix from_base(const Matrix& latents) const;
  const Mixture& base() const { return base_; }
  /// The same maps over another base, such as one with heavy tails.
  Flow with_base(Mixture base) const;
  Flow with_tails(double share) const { return with_base(Mixture(base_.components(), share)); }

  /// The gradient of Σ cᵢ log q(pointᵢ) by each layer's parameters. `coefficients` makes c from
  /// the log densities. The base must have no heavy tails.
  std::vector<Vector> gradient(const Matrix& points,
                               const std::function<Vector(const Vector&)>& coefficients) const;
  std::vector<FlowLayer>& layers() { return layers_; }

 private:
  /// These add the log Jacobian of the way to `log_jacobian`.
  Matrix to_base(const Matrix& points, std::span<double> log_jacobian) const;
  Matrix run_layers(const Matrix& points, std::vector<FlowLayer::Pass>& passes,
                    std::span<double> log_jacobian) const;

  QuadraticMap map_;
  std::vector<FlowLayer> layers_;
  Mixture base_;
};

}  // namespace retrodict::impl
