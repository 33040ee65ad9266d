#include "reductions/groups/axis_proposal.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/linalg.h"

namespace retrodict::impl::groups {
namespace {

constexpr double kFirstKnot = 1.5, kKnotGrowth = 2;  // in sds of the Laplace fit
constexpr size_t kMostKnots = 9;                     // on each side
/// A section ends where the density times the distance has fallen by this log, so that a long low
/// shelf is followed.
constexpr double kMeasuredDrop = 10;
/// A fall from the bulk that is still steeper than this after some halvings is a cliff.
constexpr double kBulkDrop = 4, kSteepDrop = 10;
constexpr size_t kMostBisections = 3;
constexpr double kCliffDrop = 30;       // stands for a point with no density
constexpr double kMostOffCentre = 0.7;  // sds along any axis; from further, it is fitted again
constexpr size_t kMostCentrings = 6;
/// A drop D becomes ν log(1 + D / ν), as in a t with 2ν degrees of freedom. It costs about 1% of
/// the draws for each axis.
constexpr double kTailWeight = 10;
constexpr double kLastDrop = 80;  // where a section ends, and its density is 1e-10 of the top
constexpr size_t kCellsPerKnot = 32;

using Knots = std::map<double, double>;  // the log density along one axis

/// The Cholesky factor with the bounded parameters first, since those are the skewed ones, and the
/// first coordinates each follow the fewest axes.
Matrix ordered_axes(const TargetTraits& traits, const Matrix& factor, double& log_volume) {
  Indices order(factor.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) {
    return std::isfinite(traits.lower[i]) || std::isfinite(traits.upper[i]) ? norm(factor.row(i))
                                                                            : 0;
  });
  const Matrix lower = lower_factor(transpose(transpose(factor).columns(order)));
  log_volume = log_diagonal(lower);
  Matrix axes(order.size(), order.size());
  for (size_t i = 0; i < order.size(); ++i)
    std::ranges::copy(lower.row(i), axes.row(order[i]).data());
  return axes;
}

/// Evaluates those places along the axes.
void add_knots(const Target& target, const Vector& centre, const Matrix& axes,
               const std::vector<std::pair<size_t, double>>& places, std::vector<Knots>& knots) {
  std::vector<Vector> points;
  for (const auto& [axis, place] : places) points.push_back(centre + place * axes.column(axis));
  const Evaluation found = target.evaluate(Matrix::from_columns(points));
  for (size_t c = 0; c < places.size(); ++c)
    knots[places[c].first][places[c].second] = found.log_likelihood[c] + found.log_prior[c];
}

/// The search's curvature is of an approximation, and of a point where a run may have stalled. This
/// measures the target's own, across the bulk, and gives a factor of its inverse.
Matrix remeasured_factor(const Target& target, const Vector& centre, const Matrix& axes,
                         const std::vector<Knots>& knots) {
  static constexpr double kMostChange = 4;  // of a variance
  const size_t size = knots.size();
  std::vector<Vector> points;
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < i; ++j) {
      const Vector corner = kFirstKnot * (axes.column(i) + axes.column(j));
      append(points, {centre + corner, centre - corner});
    }
  }
  if (points.empty()) return axes;
  const Evaluation found = target.evaluate(Matrix::from_columns(points));
  const Vector heights = found.log_likelihood + found.log_prior;
  const auto bend = [&](double ahead, double behind) {
    return (2 * knots[0].at(0) - ahead - behind) / (kFirstKnot * kFirstKnot);
  };
  Matrix precision(size, size);
  for (size_t i = 0, c = 0; i < size; ++i) {
    precision(i, i) = bend(knots[i].at(kFirstKnot), knots[i].at(-kFirstKnot));
    for (size_t j = 0; j < i; ++j, c += 2)
      precision(i, j) = precision(j, i) =
          (bend(heights[c], heights[c + 1]) - precision(i, i) - precision(j, j)) / 2;
  }
  if (!all_finite(precision.values())) return axes;
  return axes * symmetric_spectrum(precision).map([](double value) {
    return 1 / std::sqrt(std::clamp(value, 1 / kMostChange, kMostChange));
  });
}

double top_of(const Knots& knots) { return std::ranges::max(std::views::values(knots)); }

/// Goes on outwards until each side has fallen far enough; false if one never does.
bool extend(const Target& target, const Vector& centre, const Matrix& axes,
            std::vector<Knots>& knots) {
  for (size_t round = 1; round < kMostKnots; ++round) {
    std::vector<std::pair<size_t, double>> places;
    for (size_t axis = 0; axis < knots.size(); ++axis) {
      for (const auto& [place, height] : {*knots[axis].begin(), *knots[axis].rbegin()}) {
        if (height + std::log(std::abs(place)) > top_of(knots[axis]) - kMeasuredDrop)
          places.emplace_back(axis, kKnotGrowth * place);
      }
    }
    if (places.empty()) return true;
    add_knots(target, centre, axes, places, knots);
  }
  return false;
}

/// Adds knots where the bulk ends abruptly; false at a cliff, whose place may vary off the axis.
bool refine(const Target& target, const Vector& centre, const Matrix& axes,
            std::vector<Knots>& knots) {
  for (size_t halving = 0;; ++halving) {
    std::vector<std::pair<size_t, double>> places;
    for (size_t axis = 0; axis < knots.size(); ++axis) {
      const double top = top_of(knots[axis]);
      for (auto a = knots[axis].begin(), b = std::next(a); b != knots[axis].end(); a = b++) {
        const auto [low, high] = std::minmax(a->second, b->second);
        if (high > top - kBulkDrop && low < high - kSteepDrop)
          places.emplace_back(axis, (a->first + b->first) / 2);
      }
    }
    if (places.empty() || halving == kMostBisections) return places.empty();
    add_knots(target, centre, axes, places, knots);
  }
}

/// Whether one coordinate can go far out into its prior, with mass to spare, as the log of a spread
/// that may be 0 can. The axes are slanted, and may miss such a shelf.
bool has_shelf(const Target& target, const Vector& centre, const Matrix& axes, double top) {
  constexpr double kFar = 12, kNegligibleLogMass = 7;  // in sds; and of the mode's
  const TargetTraits& traits = target.traits();
  std::vector<Vector> points;
  Vector lengths;
  for (size_t i = 0; i < centre.size(); ++i) {
    const double sd = norm(axes.row(i));
    for (const double score : {-1.0, 1.0}) {
      const double place = traits.centre[i] + score * traits.scale[i];
      if (std::abs(place - centre[i]) < kFar * sd) continue;
      points.emplace_back(centre)[i] = place;
      lengths.push_back(std::log(traits.scale[i] / sd));
    }
  }
  if (points.empty()) return false;
  const Evaluation found = target.evaluate(Matrix::from_columns(points));
  return std::ranges::max(found.log_likelihood + found.log_prior + lengths) >
         top - kNegligibleLogMass;
}

/// Whether a far corner between two axes has far more density than the product of their sections
/// gives it: an arm then bends that way.
bool has_arm(const Target& target, const Vector& centre, const Matrix& axes,
             const std::vector<Knots>& knots) {
  constexpr double kFar = kKnotGrowth * kFirstKnot;
  constexpr double kMostDrop = 7, kLeastExcess = 3;  // a Gaussian has dropped by 9 there
  const double middle = knots[0].at(0);
  const auto height_at = [&](size_t axis, double place) {
    return knots[axis].contains(place) ? knots[axis].at(place) : -kInfinity;
  };
  std::vector<Vector> points;
  Vector least;
  for (size_t i = 0; i < knots.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      for (const auto& [a, b] :
           {std::pair{kFar, kFar}, {kFar, -kFar}, {-kFar, kFar}, {-kFar, -kFar}}) {
        points.push_back(centre + a * axes.column(i) + b * axes.column(j));
        least.push_back(std::max(middle - kMostDrop,
                                 height_at(i, a) + height_at(j, b) - middle + kLeastExcess));
      }
    }
  }
  if (points.empty()) return false;
  const Evaluation found = target.evaluate(Matrix::from_columns(points));
  return std::ranges::max(found.log_likelihood + found.log_prior - least) > 0;
}

/// Between knots it follows the gentler of the two parabolas through their neighbours. Beyond the
/// ends it goes straight on, which overstates the tail of any log-concave density.
AxisProposal::Section tabulate(const Knots& knots) {
  const double top = top_of(knots);
  Vector x, drops;
  for (const auto& [place, height] : knots) {
    x.push_back(place);
    drops.push_back(height > -kInfinity ? top - height : kCliffDrop);
  }
  const auto slope = [&](size_t k) { return (drops[k + 1] - drops[k]) / (x[k + 1] - x[k]); };
  const auto bend = [&](size_t k) { return (slope(k) - slope(k - 1)) / (x[k + 1] - x[k - 1]); };
  const size_t last = x.size() - 1;
  AxisProposal::Section section{.below = {0}};
  const auto add_cells = [&](double from, double to, size_t cells, const auto& drop_at) {
    for (size_t c = 0; c < cells; ++c) {
      const double drop = std::max(drop_at(std::lerp(from, to, (c + 0.5) / cells)), -1.0);
      section.edges.push_back(std::lerp(from, to, 1.0 * c / cells));
      section.below.push_back(section.below.back() +
                              (to - from) / cells * std::pow(1 + drop / kTailWeight, -kTailWeight));
    }
  };
  const double left = drops[0] / std::abs(x[0]), right = drops[last] / x[last];
  const double left_slope = std::max(-slope(0), left),
               right_slope = std::max(slope(last - 1), right);
  add_cells(x[0] - kLastDrop / left_slope, x[0], 8 * kCellsPerKnot,
            [&](double at) { return drops[0] + left_slope * (x[0] - at); });
  for (size_t k = 0; k < last; ++k) {
    const double before = bend(std::max<size_t>(k, 1)), after = bend(std::min(k + 1, last - 1));
    const double curve = before * after > 0 ? 2 * before * after / (before + after) : 0;
    add_cells(x[k], x[k + 1], kCellsPerKnot, [&](double at) {
      return drops[k] + (at - x[k]) * (slope(k) + curve * (at - x[k + 1]));
    });
  }
  const double end = x[last] + kLastDrop / right_slope;
  add_cells(x[last], end, 8 * kCellsPerKnot,
            [&](double at) { return drops[last] + right_slope * (at - x[last]); });
  section.edges.push_back(end);
  section.below = (1 / section.below.back()) * section.below;
  return section;
}

}  // namespace

std::optional<AxisProposal> AxisProposal::fit(const Target& target, const Mode& mode) {
  const size_t size = mode.point.size();
  AxisProposal proposal;
  if (size == 0) return proposal;
  Vector& centre = proposal.centre_ = mode.point;
  const Matrix& axes = proposal.axes_ =
      ordered_axes(target.traits(), mode.covariance.factor(), proposal.log_volume_);
  bool is_remeasured = false;
  for (size_t centring = 0; centring < kMostCentrings; ++centring) {
    std::vector<Knots> knots(size);
    std::vector<std::pair<size_t, double>> places{{0, 0}};
    for (size_t axis = 0; axis < size; ++axis)
      append(places, {{axis, kFirstKnot}, {axis, -kFirstKnot}});
    add_knots(target, centre, axes, places, knots);
    const double middle = knots[0][0];
    if (middle == -kInfinity) break;
    Vector tops;
    for (Knots& own : knots) {
      own[0] = middle;
      const double ahead = std::max(own[kFirstKnot] - middle, -kCliffDrop);
      const double behind = std::max(own[-kFirstKnot] - middle, -kCliffDrop);
      // Where the section is flatter than the fit, the fit's own curvature limits the move.
      const double bend = std::max(-ahead - behind, 0.5 * kFirstKnot * kFirstKnot);
      tops.push_back(std::max(ahead, behind) > -0.2 ? kFirstKnot * (ahead - behind) / (2 * bend)
                                                    : 0);
    }
    if (std::ranges::any_of(tops, [](double top) { return std::abs(top) > kMostOffCentre; })) {
      centre = centre + axes * tops;
      continue;
    }
    if (!std::exchange(is_remeasured, true)) {
      centre = centre + axes * tops;
      proposal.axes_ = ordered_axes(target.traits(),
                                    remeasured_factor(target, centre - axes * tops, axes, knots),
                                    proposal.log_volume_);
      continue;
    }
    if (!extend(target, centre, axes, knots) || !refine(target, centre, axes, knots) ||
        has_shelf(target, centre, axes, middle) || has_arm(target, centre, axes, knots))
      break;
    for (const Knots& own : knots) proposal.sections_.push_back(tabulate(own));
    return proposal;
  }
  return std::nullopt;
}

std::pair<Matrix, Vector> AxisProposal::from_cube(Matrix uniforms) const {
  Vector log_densities(uniforms.cols(), -log_volume_);
  if (sections_.empty()) return {std::move(uniforms), std::move(log_densities)};
  for (size_t axis = 0; axis < sections_.size(); ++axis) {
    const auto& [edges, below] = sections_[axis];
    for (size_t c = 0; c < uniforms.cols(); ++c) {
      double& value = uniforms(axis, c);
      const size_t cell =
          std::upper_bound(below.begin(), below.end() - 1, value) - below.begin() - 1;
      const double density = (below[cell + 1] - below[cell]) / (edges[cell + 1] - edges[cell]);
      value = edges[cell] + (value - below[cell]) / density;
      log_densities[c] += std::log(density);
    }
  }
  return {shifted(axes_ * uniforms, centre_), std::move(log_densities)};
}

}  // namespace retrodict::impl::groups
