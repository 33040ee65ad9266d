#include "modes/profiles.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostNodes = 16;       // of one trace
constexpr size_t kMostCorrections = 4;  // Newton steps back to the ridge, after one along it
constexpr size_t kMostFailures = 4;     // shortened steps in one trace
constexpr double kOnRidge = 0.3;        // the gain that a further correction may promise
constexpr double kLogLeastMass = -9;    // over the mode's: beyond, no summary would move
constexpr double kStepGrowth = 1.7;     // where the ridge is nearly straight, and level
constexpr double kNodeWidth = 0.7;      // in steps: neighbours overlap

/// −∇² log posterior at each point: the Fisher information where there is one, or else differences
/// of the gradient over a share of each coordinate's sd.
std::vector<Linearisation> curvatures(const Target& target, const Matrix& points,
                                      const Vector& sds) {
  constexpr double kDifferenceShare = 0.02;
  std::vector<Linearisation> lines = target.linearise(points);
  for (size_t c = 0; c < lines.size(); ++c) {
    Linearisation& line = lines[c];
    if (line.log_likelihood + line.log_prior == -kInfinity) continue;
    if (target.traits().has_information) {
      line.prior_curvature = transpose(line.root) * line.root + line.prior_curvature;
      continue;
    }
    const Vector steps = kDifferenceShare * sds;
    Matrix falls =
        target.evaluate(shifted(Matrix::diagonal(steps), points.column(c)), Target::Extra::gradient)
            .gradient;
    for (size_t j = 0; j < steps.size(); ++j)
      falls.set_column(j, (0.5 / steps[j]) * (line.gradient - falls.column(j)));
    line.prior_curvature = falls + transpose(falls);
  }
  return lines;
}

/// The covariance with that precision, after as much of the prior's as makes it positive definite.
std::optional<Matrix> damped_inverse(const Matrix& precision, const Vector& prior_scale) {
  constexpr double kLeastDamping = 0.05, kMostDamping = 1e6;
  for (double damping = kLeastDamping; damping < kMostDamping; damping *= 8) {
    Matrix damped = precision;
    for (size_t i = 0; i < damped.rows(); ++i)
      damped(i, i) += damping / (prior_scale[i] * prior_scale[i]);
    if (const auto lower = cholesky(damped))
      return solve_cholesky(*lower, Matrix::identity(damped.rows()));
  }
  return std::nullopt;
}

/// A predictor-corrector continuation along one axis, one way.
class ProfileTrace {
 public:
  ProfileTrace(const Mode& mode, size_t axis, double sign) : axis_(axis), last_(mode.point) {
    Vector unit(last_.size());
    unit[axis] = 1;
    const Vector column = mode.covariance.colour(mode.covariance.whiten_gradient(unit));
    tangent_ = (1 / column[axis]) * column;
    step_ = sign * 1.5 * std::sqrt(column[axis]);
    predict();
  }

  Vector trial;  ///< the next point to linearise; empty once it has ended

  /// Gives a node once the trial has come to the ridge. Its weight is a log mass.
  std::optional<Component> advance(Linearisation line, const Vector& prior_scale,
                                   double log_least_mass) {
    // Holding the axis makes its own curvature irrelevant, so that can set the node's width.
    Matrix& precision = line.prior_curvature;
    const double log_density = line.log_likelihood + line.log_prior;
    const double width = kNodeWidth * std::abs(step_);
    precision(axis_, axis_) += std::abs(precision(axis_, axis_)) + 1 / (width * width);
    const auto covariance =
        log_density > -kInfinity ? damped_inverse(precision, prior_scale) : std::nullopt;
    if (!covariance) return shorten();
    const Vector column = covariance->column(axis_);
    const Vector tangent = (1 / column[axis_]) * column;
    Vector correction = *covariance * line.gradient;
    correction = correction - correction[axis_] * tangent;
    const double gain = 0.5 * dot(correction, line.gradient);
    trial = trial + correction;
    if (!(gain < kOnRidge)) return ++corrections_ > kMostCorrections ? shorten() : std::nullopt;

    const auto factor =
        cholesky(*covariance + (width * width - column[axis_]) * outer(tangent, tangent));
    if (!factor) return shorten();
    Component node{0, trial, Covariance::from_factor(*factor)};
    node.weight = log_density + gain + 0.5 * (trial.size() - 1) * kLogTwoPi +
                  node.covariance.log_root_determinant() - std::log(kNodeWidth);
    if (corrections_ <= 1 && node.weight > log_mass_ - 1.5) step_ *= kStepGrowth;
    log_mass_ = node.weight;
    last_ = trial;
    tangent_ = tangent;
    predict();
    if (++nodes_ == kMostNodes || node.weight < log_least_mass) trial.clear();
    return node;
  }

 private:
  void predict() {
    trial = last_ + step_ * tangent_;
    corrections_ = 0;
  }
  std::optional<Component> shorten() {
    step_ /= 3;
    predict();
    if (++failures_ > kMostFailures) trial.clear();
    return std::nullopt;
  }

  size_t axis_;
  Vector last_, tangent_;
  double step_ = 0, log_mass_ = kInfinity;
  size_t nodes_ = 0, corrections_ = 0, failures_ = 0;
};

}  // namespace

std::vector<Component> trace_profiles(const Target& target, const Mode& mode, const Indices& axes) {
  std::vector<ProfileTrace> traces;
  for (const size_t axis : axes) {
    for (const double sign : {1.0, -1.0}) traces.emplace_back(mode, axis, sign);
  }
  Vector sds;
  for (size_t i = 0; i < mode.point.size(); ++i) sds.push_back(mode.covariance.conditional_sd(i));
  std::vector<Component> nodes;
  while (!traces.empty()) {
    Matrix points(target.dimension(), traces.size());
    for (size_t t = 0; t < traces.size(); ++t) points.set_column(t, traces[t].trial);
    std::vector<Linearisation> lines = curvatures(target, points, sds);
    for (size_t t = 0; t < traces.size(); ++t) {
      auto node = traces[t].advance(std::move(lines[t]), target.traits().scale,
                                    mode.log_mass + kLogLeastMass);
      if (!node || !(node->weight > mode.log_mass + 2 * kLogLeastMass)) continue;
      node->weight = std::exp(std::min(node->weight - mode.log_mass, -kLogLeastMass));
      nodes.push_back(std::move(*node));
    }
    std::erase_if(traces, [](const ProfileTrace& trace) {
      return trace.trial.empty() || !all_finite(trace.trial);
    });
  }
  return nodes;
}

}  // namespace retrodict::impl
