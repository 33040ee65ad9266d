#pragma once

#include "auto/pilot.h"
#include "density/flow.h"
#include "density/triangular_map.h"
#include "methods/blend.h"

namespace retrodict::impl {

/// Fits one posterior's proposal: a Gaussian mixture, a flow and a bent Gaussian, a copy of each
/// with heavy tails, and some defensive parts. docs/architecture.md says what each is for.
class Shaper {
 public:
  /// `modes` may be empty.
  Shaper(TargetPtr target, std::vector<Component> modes, bool thrifty);

  /// Null while there is nothing to draw from.
  const DensityPtr& proposal() const { return proposal_; }
  bool uses_flow() const { return flow_share_ > 0.5; }
  /// Whether a bent Gaussian explains the posterior's heights.
  bool is_simple() const;
  /// Whether the pilot has next to nothing at a mode that the search took to be heavy.
  bool has_lost_mode(const Pilot& pilot) const;

  /// Improves the proposal, and gives the cost that the pilot foresees for it.
  double refit(const Pilot& pilot, Random random);
  /// Improves the mixture for the outskirts, given a pilot for a root of the posterior. Heavy tails
  /// run straight on, whereas this follows a ridge that bends. It counts from the next `refit`.
  void refit_outskirts(const Pilot& flattened, double power, double share);
  /// Fits a bent Gaussian to the heights of the same pilot's points.
  void refit_bent(const Pilot& flattened, double power, Random random);
  /// Takes a trained flow, and the same with heavy tails, in place of its own.
  void adopt(DensityPtr flow, DensityPtr heavy_tailed);
  /// Starts again from equally weighted points.
  void restart_from(const Matrix& particles, Random random);
  /// Reaches out to a point that the proposal has been found to neglect.
  void reach_for(const Vector& point);

 private:
  /// Whether the bent Gaussian is all but exact.
  bool is_close() const;
  Mixture improved(const Mixture& mixture, const Matrix& points, const Vector& weights,
                   const Vector& neglect) const;
  void refit_flow(const Pilot& pilot, const Vector& weights, const Vector& neglect,
                  const Random& random);
  void blend_evenly();
  double blend_for(const Pilot& pilot);
  /// The mixture, the flow and the bent Gaussian, each followed by its heavy-tailed copy; then the
  /// defensive parts.
  std::vector<DensityPtr> parts(Vector& least) const;

  TargetPtr target_;
  std::vector<Component> modes_;
  bool thrifty_;
  std::optional<Mixture> mixture_;
  std::optional<Mixture> outskirts_;
  double outskirts_share_ = 0;
  std::vector<DensityPtr> flows_;  ///< none, or one and its heavy-tailed copy
  std::optional<TriangularMap> bent_;
  DensityPtr spokes_;
  DensityPtr particles_;  ///< a wide fit to what tempering found
  bool trained_ = false;
  double flow_share_ = 0;
  size_t refits_ = 0;
  DensityPtr proposal_;
};

}  // namespace retrodict::impl
