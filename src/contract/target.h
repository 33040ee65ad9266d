#pragma once

#include <memory>
#include <optional>
#include <string>

#include "contract/archive.h"
#include "contract/structure.h"

namespace retrodict::impl {

/// The posterior at a batch of points. A point where the model fails, or that the prior rules
/// out, has a log-likelihood of −∞. Neither vector ever holds NaN or +∞.
struct Evaluation {
  Vector log_likelihood;
  Vector log_prior;  ///< as a density in the target's coordinates
  Matrix gradient;   ///< of their sum, where asked for; meaningless where that sum is −∞
  Matrix residuals;  ///< (G − y) / sd, whitened, where asked for; not finite at a failed point
};

/// What a Gauss-Newton or Fisher-scoring step needs at one point.
struct Linearisation {
  double log_likelihood = -kInfinity;
  double log_prior = -kInfinity;
  Vector gradient;  ///< of their sum
  /// The likelihood's Fisher information is rootᵀ·root. With Gaussian noise the first rows are the
  /// Jacobian of `residuals`, and any others come from an unknown noise scale.
  Matrix root;
  Vector residuals;        ///< with Gaussian noise only
  Matrix prior_curvature;  ///< −∇² log prior; may be indefinite
};

/// Points in other coordinates.
struct Mapped {
  Matrix points;        ///< not finite where a point has no image
  Vector log_jacobian;  ///< log |∂ parameters / ∂ coordinates|, whichever way the map went
};

struct TargetTraits {
  std::vector<std::string> names;  ///< of the random parameters; coordinate i belongs to name i
  bool proper = true;              ///< false: no evidence, and `from_normal` only scatters starts
  bool exact_gradient = true;      ///< false: a gradient costs a model run per model input more
  bool costly = false;             ///< the model is an outside simulator
  bool gaussian_noise = false;     ///< residuals exist
  bool fixed_noise = false;        ///< and log-likelihood = −½|residuals|² + a constant
  bool has_information = false;    ///< `linearise` gives a root; if not, difference the gradient
  bool normal_prior = false;       ///< `from_normal` is affine
  bool constrained = false;        ///< a penalty may rule out a region, where no model is run
  size_t residual_count = 0;
  size_t information_rows = 0;  ///< of a linearisation's root
  Vector centre, scale;         ///< of the prior in these coordinates: median and a robust spread
  Vector lower, upper;          ///< the fixed bounds of the parameters, ±∞ where there is none
  std::optional<Vector> start;  ///< the user's [start], in coordinates; gaps take the centre
  double nanoseconds = 0;       ///< a rough cost of one evaluation, from the model's size alone
  Structure structure;
  /// Equal among targets that have the same parameters and likelihood, and so can share runs.
  size_t likelihood_id = 0;
  /// Equal among those of them whose coordinates mean the same too.
  size_t parameterisation_id = 0;
};

/// Another objective over the same model, for optimisers.
struct Variant {
  bool own_parameters = false;  ///< the coordinates are the parameters themselves
  bool with_prior = true;       ///< false: the log prior is 0 inside the support, −∞ outside
};

/// The ODE or simulator inside a target, for whoever emulates it or reuses its runs.
class ForwardMap {
 public:
  virtual ~ForwardMap() = default;
  /// The model's inputs at values of the parameters.
  virtual Matrix inputs(const Matrix& parameters) const = 0;
  /// Runs the model at the target's points; NaN where it failed or the prior rules a point out.
  /// Throws Stopped.
  virtual Matrix outputs(const Matrix& points) const = 0;
  /// The log-likelihood that the points would have if the model gave these outputs.
  virtual Vector log_likelihood(const Matrix& points, const Matrix& outputs) const = 0;
  /// The same with derivatives, at one point. `slopes` has a column for each coordinate.
  virtual Linearisation linearise(const Vector& point, const Vector& outputs,
                                  const Matrix& slopes) const = 0;
  /// The outputs' relative error. The first call may measure it near the point. Throws Stopped.
  virtual double precision(const Vector& point) const = 0;
  /// At values of the parameters, starting no simulator: NaN where its answer is not stored.
  virtual Vector stored_log_likelihood(const Matrix& parameters) const = 0;
  /// What a method may keep between runs, or null.
  virtual Archive* archive() const = 0;
};

/// One candidate's posterior, in coordinates that range over all of ℝᵈ. A batch is a matrix with
/// one point per column. Lanes, threads, simulators, counting and the store all sit behind these
/// calls, which are safe to make from several threads. The three that run the model throw Stopped
/// when the budget does not cover the batch.
class Target {
 public:
  virtual ~Target() = default;
  virtual const TargetTraits& traits() const = 0;
  size_t dimension() const { return traits().names.size(); }
  /// Null for a model of formulas alone.
  virtual const ForwardMap* forward() const { return nullptr; }

  enum class Extra { none, gradient, residuals };
  virtual Evaluation evaluate(const Matrix& points, Extra extra) const = 0;
  Evaluation evaluate(const Matrix& points) const { return evaluate(points, Extra::none); }
  /// Holds information_rows × dimension numbers a point: keep the batch small where that is large.
  virtual std::vector<Linearisation> linearise(const Matrix& points) const = 0;

  /// Here as in an Evaluation, it includes any penalty but not the penalty's constant.
  virtual Vector log_prior(const Matrix& points) const = 0;
  /// The base prior is the prior without its penalty, and is normalised if it is proper.
  virtual Vector log_base_prior(const Matrix& points) const { return log_prior(points); }
  /// Maps standard normal points onto the base prior, one to one; `to_normal` is the inverse.
  virtual Matrix from_normal(const Matrix& normals) const = 0;
  virtual Matrix to_normal(const Matrix& points) const = 0;
  virtual Mapped to_parameters(const Matrix& points) const = 0;
  virtual Mapped from_parameters(const Matrix& parameters) const = 0;

  /// A target whose log prior has no Jacobian term, so that its maximum is the `map` or `mle`.
  virtual std::shared_ptr<const Target> variant(Variant variant) const = 0;
  /// For a prior with a random scale: the same posterior in coordinates that remove its funnel,
  /// given what the data say near `point`. Null for any other prior.
  virtual std::shared_ptr<const Target> partially_noncentred(const Vector& point) const = 0;
};

using TargetPtr = std::shared_ptr<const Target>;

}  // namespace retrodict::impl
