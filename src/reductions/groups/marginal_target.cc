#include "reductions/groups/marginal_target.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"

namespace retrodict::impl::groups {
namespace {

constexpr size_t kMostAnchors = 48;  // two for each local run of the search
/// Of a coordinate's size. A nudge moves no node, so only rounding limits it. A smooth rule also
/// feels the last digits of its fits.
constexpr double kNudge = 1e-7, kSmoothStep = 1e-4;

}  // namespace

MarginalTarget::MarginalTarget(Setup setup, TargetPtr chart)
    : setup_(std::move(setup)),
      chart_(chart ? std::move(chart) : setup_.prior),
      traits_(chart_->traits()),
      anchors_(setup_.anchors) {
  traits_.exact_gradient = false;
  traits_.nanoseconds = setup_.rule ? setup_.marginal->nanoseconds(*setup_.rule)
                                    : setup_.marginal->step_nanoseconds(dimension()) / 3;
  traits_.likelihood_id = setup_.traits.likelihood_id;
  traits_.structure = setup_.traits.structure;
  if (setup_.start.empty()) return;
  traits_.start = chart_->from_parameters(Matrix::repeat(setup_.start)).points.values();
  traits_.structure.unstarted.clear();
}

ConditionalPtr MarginalTarget::nearest(const Vector& shared) const {
  if (anchors_.size() <= 1 || shared.empty())
    return anchors_.empty() ? nullptr : anchors_.back().conditional;
  const Vector point = setup_.prior->from_parameters(Matrix::repeat(shared)).points.values();
  const Vector& scale = setup_.prior->traits().scale;
  return std::ranges::min_element(anchors_, {},
                                  [&](const Anchor& anchor) {
                                    double squares = 0;
                                    for (size_t i = 0; i < point.size(); ++i)
                                      squares +=
                                          std::pow((point[i] - anchor.point[i]) / scale[i], 2);
                                    return squares;
                                  })
      ->conditional;
}

Integral MarginalTarget::integrate(const Vector& shared, size_t draws) const {
  RuleChoice rule = *setup_.rule;
  rule.draws = draws;
  Random random = setup_.random;
  for (size_t i = 0; i < shared.size() && !setup_.one_stream; ++i)
    random = random.child(std::bit_cast<std::uint64_t>(shared[i]));
  return setup_.marginal->integrate(shared, *nearest(shared), rule, random);
}

Vector MarginalTarget::steps(const Vector& point, double share) const {
  Vector found;
  for (size_t i = 0; i < point.size(); ++i)
    found.push_back(share * std::max(std::abs(point[i]), 0.1 * std::min(traits_.scale[i], 1.0)));
  return found;
}

Approximation MarginalTarget::approximate(const Vector& point, const Vector& shared,
                                          Vector& slope) const {
  const Vector nudges = slope.empty() ? Vector() : steps(point, kNudge);
  const Matrix nudged =
      slope.empty() ? Matrix() : to_parameters(shifted(Matrix::diagonal(nudges), point)).points;
  Approximation found = setup_.marginal->approximate(shared, nudged, nearest(shared).get());
  for (size_t i = 0; i < found.changes.size(); ++i) slope[i] += found.changes[i] / nudges[i];
  return found;
}

void MarginalTarget::add_central_differences(const Vector& point, Vector& slope) const {
  const Vector sizes = steps(point, kSmoothStep);
  Matrix moves = Matrix::diagonal(sizes);
  moves.append_columns(-1.0 * moves);
  const Vector values = evaluate(shifted(std::move(moves), point)).log_likelihood;
  for (size_t i = 0; i < slope.size(); ++i) {
    const double change = values[i] - values[slope.size() + i];
    if (std::isfinite(change)) slope[i] += change / (2 * sizes[i]);
  }
}

Evaluation MarginalTarget::evaluate(const Matrix& points, Extra extra) const {
  const bool slopes = extra == Extra::gradient && points.rows() > 0;
  Evaluation result = chart_->evaluate(points, slopes ? Extra::gradient : Extra::none);
  const Matrix parameters = to_parameters(points).points;
  std::vector<Anchor> seen(points.cols());
  parallel_for(points.cols(), traits_.nanoseconds, [&](size_t c) {
    const Vector point = points.column(c), shared = parameters.column(c);
    double& log_likelihood = result.log_likelihood[c] = -kInfinity;
    if (result.log_prior[c] == -kInfinity || !all_finite(shared)) return;
    Vector slope = slopes ? result.gradient.column(c) : Vector();
    const bool smooth = setup_.rule && setup_.rule->smooth;
    if (!setup_.rule || (slopes && !smooth)) {
      Approximation found = approximate(point, shared, slope);
      log_likelihood = found.log_likelihood;
      if (log_likelihood > -kInfinity) seen[c].conditional = std::move(found.conditional);
    }
    if (setup_.rule) log_likelihood = integrate(shared, 0).log_likelihood;
    if (slopes && smooth && log_likelihood > -kInfinity) add_central_differences(point, slope);
    if (slopes) result.gradient.set_column(c, slope);
  });
  if (setup_.rule) return result;
  const Matrix places = setup_.prior->from_parameters(parameters).points;
  for (size_t c = 0; c < seen.size(); ++c) {
    if (seen[c].conditional && all_finite(places.column(c)))
      anchors_.push_back({places.column(c), std::move(seen[c].conditional)});
  }
  anchors_.erase(anchors_.begin(), anchors_.end() - std::min(anchors_.size(), kMostAnchors));
  return result;
}

std::vector<Linearisation> MarginalTarget::linearise(const Matrix& points) const {
  const Evaluation found = evaluate(points, Extra::gradient);
  std::vector<Linearisation> lines = chart_->linearise(points);
  for (size_t c = 0; c < lines.size(); ++c) {
    lines[c].log_likelihood = found.log_likelihood[c];
    if (points.rows() > 0) lines[c].gradient = found.gradient.column(c);
  }
  return lines;
}

TargetPtr MarginalTarget::variant(Variant variant) const {
  Setup setup = setup_;
  setup.anchors = anchors_;
  return std::make_shared<MarginalTarget>(std::move(setup), setup_.prior->variant(variant));
}

}  // namespace retrodict::impl::groups
