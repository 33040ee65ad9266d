#include "reductions/groups/group_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "reductions/groups/policy.h"

namespace retrodict::impl::groups {
namespace {

constexpr double kReach = std::numbers::sqrt3;  // of the stencil, in sds
/// One step may widen a fit fourfold, or narrow it eightfold.
constexpr double kLeastCurvature = 1.0 / 16, kMostCurvature = 64;
constexpr double kFirstRadius = 4, kRadiusFactor = 4;  // of the trust region, in sds
constexpr double kWallDrop = 4;  // stands for the fall to a point that has no density
constexpr double kLeastDamping = 0.125;
constexpr size_t kMostBarrenSteps = 4;
/// A closed form that moved or shrank further than this may have lost digits, and is taken again.
constexpr double kMostExactMove = 300;
constexpr double kMostTrustedMove = 1;

using Point = std::array<double, kMostCoupled>;
using Square = std::array<double, kMostCoupled * kMostCoupled>;  // by rows, `width` apart

/// The centre; ± each axis; and for each pair of axes the corners ++, +−, −+ and −−.
Matrix stencil(size_t width) {
  Matrix offsets(width, stencil_size(width));
  size_t column = 1;
  for (size_t i = 0; i < width; ++i) {
    for (const double side : {kReach, -kReach}) offsets(i, column++) = side;
  }
  for (size_t i = 0; i < width; ++i) {
    for (size_t j = 0; j < i; ++j) {
      for (size_t corner = 0; corner < 4; ++corner, ++column) {
        offsets(i, column) = corner < 2 ? kReach : -kReach;
        offsets(j, column) = corner % 2 == 0 ? kReach : -kReach;
      }
    }
  }
  return offsets;
}

/// The means of f, ∇f and −∇²f over a standard normal.
struct Averages {
  Averages(std::span<const double> f, size_t width) : value(f[0]) {
    Point slopes, bends;
    for (size_t i = 0; i < width; ++i) {
      gradient[i] = slopes[i] = (f[1 + 2 * i] - f[2 + 2 * i]) / (2 * kReach);
      bends[i] = (f[1 + 2 * i] + f[2 + 2 * i] - 2 * f[0]) / 3;
      curvature[i * width + i] = -bends[i];
      value += bends[i] / 2;
    }
    const double* c = &f[0] + 1 + 2 * width;
    for (size_t i = 0; i < width; ++i) {
      for (size_t j = 0; j < i; ++j, c += 4) {
        const double quartic = (c[0] + c[1] + c[2] + c[3]) / 4 - f[0] - 1.5 * (bends[i] + bends[j]);
        gradient[i] += ((c[0] + c[1] - c[2] - c[3]) / (4 * kReach) - slopes[i]) / 3;
        gradient[j] += ((c[0] - c[1] + c[2] - c[3]) / (4 * kReach) - slopes[j]) / 3;
        curvature[i * width + j] = curvature[j * width + i] = (c[1] + c[2] - c[0] - c[3]) / 12;
        curvature[i * width + i] -= 2 * quartic / 9;
        curvature[j * width + j] -= 2 * quartic / 9;
        value += quartic / 9;
      }
    }
  }
  double value;
  Point gradient;
  Square curvature;
};

/// In place, in the lower triangle, of a − shift × I.
bool factorise(Square& a, size_t width, double shift = 0) {
  for (size_t i = 0; i < width; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      double rest = a[i * width + j] - (i == j ? shift : 0);
      for (size_t k = 0; k < j; ++k) rest -= a[i * width + k] * a[j * width + k];
      if (i == j && !(rest > 0)) return false;
      a[i * width + j] = i == j ? std::sqrt(rest) : rest / a[j * width + j];
    }
  }
  return true;
}

/// x ← L⁻¹ x
void solve_lower(const Square& lower, size_t width, double* x) {
  for (size_t i = 0; i < width; ++i) {
    for (size_t k = 0; k < i; ++k) x[i] -= lower[i * width + k] * x[k];
    x[i] /= lower[i * width + i];
  }
}

/// x ← L⁻ᵀ x
void solve_upper(const Square& lower, size_t width, double* x) {
  for (size_t i = width; i-- > 0;) {
    for (size_t k = i + 1; k < width; ++k) x[i] -= lower[k * width + i] * x[k];
    x[i] /= lower[i * width + i];
  }
}

/// With its eigenvalues brought into a range.
Square clamped(Square a, size_t width, double least, double most) {
  if (width == 1) return a[0] = std::clamp(a[0], least, most), a;
  double trace = 0;
  for (size_t i = 0; i < width; ++i) trace += a[i * width + i];
  if (Square copy = a; trace <= most && factorise(copy, width, least)) return a;
  const Spectrum spectrum =
      symmetric_spectrum({width, width, Vector(a.begin(), a.begin() + width * width)});
  std::ranges::copy(spectrum.map([&](double v) { return std::clamp(v, least, most); }).values(),
                    a.begin());
  return a;
}

/// One group's way to its fit.
class GroupClimb {
 public:
  /// Takes the values on the stencil, and gives false once it is done.
  bool step(std::span<double> f, const FitGoal& goal, size_t group, GroupFits& fits) {
    const size_t width = fits.width;
    double* mean = &fits.means[group * width];
    double* root = &fits.roots[group * width * width];
    // A mean is no mode, so the density there may fall a little.
    if (!(f[0] < kInfinity && f[0] > height_ - (2.0 + width))) return retreat(f, group, fits);
    double lowest = f[0];
    for (const double value : f) lowest = std::isfinite(value) ? std::min(lowest, value) : lowest;
    const auto is_finite = [](double value) { return std::isfinite(value); };
    const bool is_walled_in = std::ranges::count_if(f, is_finite) == 1;
    const double wall = lowest - (is_walled_in ? 1.5 * kMostCurvature : kWallDrop);
    for (double& value : f) value = is_finite(value) ? value : wall;
    Averages averages(f, width);
    if (!std::isfinite(averages.value)) return retreat(f, group, fits);
    height_ = f[0];

    Square lower = averages.curvature;
    const bool exact = goal.gaussian && factorise(lower, width);
    if (!exact) lower = clamped(averages.curvature, width, kLeastCurvature, kInfinity);
    if (!exact && !factorise(lower, width)) return retreat(f, group, fits);
    Point move = averages.gradient;
    solve_lower(lower, width, move.data());
    double gain = 0, change = 0, trace = 0, shrink = 1;
    for (size_t i = 0; i < width; ++i) {
      gain += 0.5 * move[i] * move[i];
      trace += averages.curvature[i * width + i];
      shrink *= lower[i * width + i];
      for (size_t j = 0; j <= i; ++j) change += std::pow(lower[i * width + j] - (i == j), 2);
    }
    const double squares = 2 * gain + change;
    // What the step promises counts only where that is sure.
    const double bound = squares < std::pow(exact ? kMostExactMove : kMostTrustedMove, 2)
                             ? averages.value + trace / 2 + gain - std::log(shrink)
                             : std::min(averages.value, std::ranges::max(f)) + width / 2.0;
    fits.log_masses[group] = bound + 0.5 * width * kLogTwoPi + fits.log_determinant(group);
    solve_upper(lower, width, move.data());
    const double share = exact ? 1 : restrain(averages.curvature, move, shrink, width, lower);
    for (size_t i = 0; i < width; ++i) {
      last_move_[i] = 0;
      for (size_t j = i; j < width; ++j) last_move_[i] += share * root[i * width + j] * move[j];
      mean[i] += last_move_[i];
      solve_lower(lower, width, root + i * width);
    }
    return squares > std::pow(exact ? kMostExactMove : goal.move, 2);
  }

 private:
  /// Gives the share of the move to take, and sets the factor by which the fit is to narrow. A
  /// width that swings to and fro, as beside a steep wall, is damped.
  double restrain(Square curvature, const Point& move, double shrink, size_t width, Square& lower) {
    const double swing = shrink - 1 / shrink;
    if (swing * last_swing_ < 0 && std::abs(swing) > 0.4 * std::abs(last_swing_))
      damping_ = std::max(damping_ / 2, kLeastDamping);
    last_swing_ = swing;
    lower = clamped(curvature, width, kLeastCurvature, kMostCurvature);
    for (size_t i = 0; i < width; ++i) {
      for (size_t j = 0; j <= i; ++j)
        lower[i * width + j] = std::lerp(i == j ? 1.0 : 0.0, lower[i * width + j], damping_);
    }
    factorise(lower, width);
    double squares = 0;
    for (size_t i = 0; i < width; ++i) squares += move[i] * move[i];
    if (squares <= radius_ * radius_) return std::max(damping_, 0.5);
    const double share = radius_ / std::sqrt(squares);
    radius_ *= kRadiusFactor;
    return share;
  }

  /// Takes back most of the last move. Before any, it looks further for a point with a density.
  bool retreat(std::span<const double> f, size_t group, GroupFits& fits) {
    const size_t width = fits.width;
    double* mean = &fits.means[group * width];
    if (height_ > -kInfinity) {
      for (size_t i = 0; i < width; ++i) mean[i] -= 3 * (last_move_[i] /= 4);
      radius_ = std::max(radius_ / kRadiusFactor, 1.0);
      return true;
    }
    const auto best = std::ranges::max_element(
        f, {}, [](double value) { return std::isfinite(value) ? value : -kInfinity; });
    double* root = &fits.roots[group * width * width];
    if (!std::isfinite(*best)) {
      for (size_t e = 0; e < width * width; ++e) root[e] *= 2;
      return ++barren_steps_ < kMostBarrenSteps;
    }
    const Vector offset = stencil(width).column(best - f.begin());
    for (size_t i = 0; i < width; ++i) mean[i] += dot({root + i * width, width}, offset);
    return ++barren_steps_ <= kMostBarrenSteps;
  }

  double height_ = -kInfinity;  ///< at the last mean that was accepted
  Point last_move_;
  double radius_ = kFirstRadius, damping_ = 1, last_swing_ = 0;
  size_t barren_steps_ = 0;
};

}  // namespace

double GroupFits::log_determinant(size_t group) const {
  double product = 1;
  for (size_t i = 0; i < width; ++i) product *= root(group)[i * width + i];
  return std::log(product);
}

double GroupFits::squared_distance(size_t group, const double* point, size_t stride) const {
  Point white;
  double squares = 0;
  for (size_t i = width; i-- > 0;) {
    white[i] = point[i * stride] - mean(group)[i];
    for (size_t j = i + 1; j < width; ++j) white[i] -= root(group)[i * width + j] * white[j];
    white[i] /= root(group)[i * width + i];
    squares += white[i] * white[i];
  }
  return squares;
}

bool GroupFits::covers(size_t group, const GroupFits& other) const {
  constexpr double kCoveredDistance = 3, kCoveredRatio = 4;  // in sds; and of the widths
  return squared_distance(group, other.mean(group)) < kCoveredDistance * kCoveredDistance &&
         std::abs(log_determinant(group) - other.log_determinant(group)) <
             width * std::log(kCoveredRatio);
}

void GroupFits::copy_group(size_t group, const GroupFits& from) {
  std::copy_n(from.mean(group), width, &means[group * width]);
  std::copy_n(from.root(group), width * width, &roots[group * width * width]);
  log_masses[group] = from.log_masses[group];
}

Matrix GroupFits::points_at(const Matrix& offsets) const {
  Matrix points(means.size(), offsets.cols());
  for (size_t row = 0, i = 0; row < means.size(); ++row, i = i + 1 == width ? 0 : i + 1) {
    const std::span<double> out = points.row(row);
    std::ranges::fill(out, means[row]);
    for (size_t j = i; j < width; ++j) {
      for (size_t c = 0; c < out.size(); ++c) out[c] += roots[row * width + j] * offsets(j, c);
    }
  }
  return points;
}

void fit_groups(const GroupDensity& density, const FitGoal& goal, GroupFits& fits) {
  const Matrix offsets = stencil(fits.width);
  std::vector<GroupClimb> climbs(fits.count());
  std::vector<char> climbing(fits.count(), 1);
  std::ranges::fill(fits.log_masses, -kInfinity);
  for (size_t step = 0; step < goal.most_steps && std::ranges::count(climbing, 1) > 0; ++step) {
    Matrix points = fits.points_at(offsets);
    for (size_t g = 0; g < fits.count(); ++g) {
      if (climbing[g] == 0)
        std::fill_n(points.row(g * fits.width).data(), fits.width * points.cols(), kNaN);
    }
    Matrix values = density(points);
    if (step == 0) fits.common = values(fits.count(), 0);
    for (size_t g = 0; g < fits.count(); ++g) {
      if (climbing[g] == 1) climbing[g] = climbs[g].step(values.row(g), goal, g, fits) ? 1 : 0;
      if (goal.known == nullptr || !(goal.known->log_masses[g] > -kInfinity) ||
          !goal.known->covers(g, fits))
        continue;
      climbing[g] = 0;
      fits.log_masses[g] = -kInfinity;
    }
  }
}

AxisRule::AxisRule(size_t width)
    : offsets(stencil(width).columns(0, 2 * width + 1)), weights(2 * width + 1, 1.0 / 6) {
  weights[0] = 1 - width / 3.0;
}

}  // namespace retrodict::impl::groups
