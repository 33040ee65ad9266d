#include "methods/optimize/expedition.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "methods/optimize/peak_shape.h"

namespace retrodict::impl {
namespace {

/// A peak this far below the best, in log mass or height, is of no account.
constexpr double kNoAccount = 20;
constexpr size_t kMostMeasuredDimensions = 1500;

double log_volume(const Matrix& factor) {
  return 0.5 * factor.rows() * kLogTwoPi + log_diagonal(factor);
}

}  // namespace

void Expedition::add_start(Vector point, bool users) {
  waiting_.push_back({.start = std::move(point), .users = users});
}

void Expedition::climb() {
  try {
    while (!climbs_.empty() || !waiting_.empty()) {
      if (exhausted()) return settle_best_unfinished();
      for (Climb& climb : waiting_) climbs_.push_back(std::move(climb));
      waiting_.clear();
      step_all();
      // The highest go first, so that the others can merge with their peaks.
      std::ranges::stable_sort(climbs_, std::greater{},
                               [](const Climb& climb) { return climb.heights.back(); });
      for (Climb& climb : climbs_) {
        const bool over = ended(climb);
        const bool merged = merge(climb, over);
        if (over && !merged) settle(climb, rules_.measure);
        if (over || merged || hopeless(climb)) climb.stepper = nullptr;
      }
      std::erase_if(climbs_, [](const Climb& climb) { return !climb.stepper; });
    }
  } catch (const Stopped&) {
    settle_best_unfinished();
    throw;
  }
}

void Expedition::step_all() {
  std::vector<ProbeRequest> requests;
  requests.reserve(climbs_.size());
  for (const Climb& climb : climbs_) {
    requests.push_back(climb.stepper ? climb.stepper->ask()
                                     : ProbeRequest{climb.start, landscape_.offers_information()});
  }
  std::vector<Probe> probes = landscape_.probe(requests);
  const double size = static_cast<double>(landscape_.dimension());
  parallel_for(climbs_.size(), 1000 + 0.5 * size * size * std::min(size, 300.0),
               [&](size_t i) { advance(climbs_[i], std::move(probes[i])); });
  std::erase_if(climbs_, [](const Climb& climb) { return !climb.stepper; });
}

void Expedition::advance(Climb& climb, Probe probe) const {
  if (climb.stepper) {
    climb.stepper->tell(std::move(probe));
  } else if (probe.information) {
    const double radius = climb.users ? 0.1 : 0.7 * std::sqrt(landscape_.dimension());
    climb.stepper = scoring_stepper(std::move(probe), radius, rules_.tolerance);
    climb.scoring = true;
  } else if (probe.height > -kInfinity) {
    if (!probe.has_slope()) probe.gradient.assign(probe.point.size(), 0);
    climb.stepper = secant_stepper(std::move(probe), {}, rules_.tolerance);
  } else {
    return;
  }
  const Stepper& stepper = *climb.stepper;
  const bool overdue = stepper.status() == Stepper::Status::climbing &&
                       3 * climb.heights.size() > 2 * rules_.most_steps;
  if (climb.scoring && (stepper.status() == Stepper::Status::stuck || overdue)) {
    climb.stepper = secant_stepper(stepper.here(), stepper.precision_factor(), rules_.tolerance);
    climb.scoring = false;
  }
  climb.heights.push_back(climb.stepper->here().height);
}

bool Expedition::ended(const Climb& climb) const {
  return climb.stepper->status() != Stepper::Status::climbing ||
         climb.heights.size() >= rules_.most_steps;
}

bool Expedition::hopeless(const Climb& climb) const {
  const size_t steps = climb.heights.size();
  if (climb.users || peaks_.empty() || steps <= rules_.patience) return false;
  const double lately = climb.heights.back() - climb.heights[steps - 1 - rules_.patience];
  // Far from any peak the model's promise means little, so it counts for less as time goes by.
  const double promise = steps < 5 * rules_.patience ? 2 * climb.stepper->gain_left() : 0;
  double hope = climb.heights.back() + promise + 4 * lately;
  if (!rules_.by_height) {
    const double size = static_cast<double>(landscape_.dimension());
    const Matrix precision = climb.stepper->precision_factor();
    const double narrowing = precision.empty() ? 0 : log_diagonal(precision);
    hope += 0.5 * size * kLogTwoPi -
            (landscape_.traits().proper ? std::max(narrowing, 0.0) : narrowing);
  }
  return hope < worth(peaks_.front()) - kNoAccount;
}

Peak* Expedition::peak_near(const Probe& probe, bool ended) {
  for (Peak& peak : peaks_) {
    const double drop = peak.log_density - probe.height;
    if (drop > 4 || (!ended && drop < 0)) continue;
    const Vector way = peak.point - probe.point;
    const double distance = norm(solve_lower(peak.factor, way));
    if (ended ? distance < 1 : distance < 1.5 && dot(way, probe.gradient) > drop) return &peak;
  }
  return nullptr;
}

bool Expedition::merge(const Climb& climb, bool ended) {
  const Probe& here = climb.stepper->here();
  Peak* peak = peak_near(here, ended);
  if (!peak || here.height > peak->log_density + std::max(kNegligibleGain, rules_.tolerance)) {
    return false;
  }
  ++peak->arrivals;
  peak->from_start = peak->from_start || climb.users;
  return true;
}

/// The true curvature may show a gain that the climb's own model of it hid.
void Expedition::take_newton_step(Peak& peak, const Matrix& factor, const Vector& gradient) {
  const Vector slope = transpose(factor) * gradient;
  if (0.5 * dot(slope, slope) < std::max(100 * rules_.tolerance, 1e-8)) return;
  const Vector point = peak.point + factor * slope;
  const double height = landscape_.heights(Matrix::repeat(point)).front();
  if (height <= peak.log_density) return;
  peak.point = point;
  peak.log_density = height;
}

void Expedition::settle(const Climb& climb, bool may_measure) {
  const Stepper& stepper = *climb.stepper;
  Peak peak;
  peak.point = stepper.here().point;
  peak.log_density = stepper.here().height;
  peak.converged = stepper.status() == Stepper::Status::arrived;
  peak.from_start = climb.users;
  PeakShape shape = rough_shape(stepper, landscape_);
  peak.log_mass = peak.log_density + log_volume(shape.factor);

  // Without information the rough width is that of the narrowest direction, so height decides too.
  const bool matters = peaks_.empty() || worth(peak) > worth(peaks_.front()) - kNoAccount ||
                       peak.log_density > peaks_.front().log_density - 2 * kNoAccount;
  const bool affordable = landscape_.traits().exact_gradient || stepper.precision_factor().empty();
  if (may_measure && matters && affordable && landscape_.dimension() <= kMostMeasuredDimensions) {
    shape = measured_shape(stepper, peak.converged, landscape_);
    take_newton_step(peak, shape.factor, stepper.here().gradient);
    peak.log_mass = peak.log_density + log_volume(shape.factor);
  }
  if (!shape.escape.empty() && !climb.escaped) {
    for (double side : {0.5, -0.5}) {
      waiting_.push_back({peak.point + side * shape.escape, climb.users && side > 0, true});
    }
    return;
  }
  peak.factor = std::move(shape.factor);

  // It may have passed a point at which an earlier climb stalled.
  std::erase_if(peaks_, [&](const Peak& lower) {
    if (lower.log_density > peak.log_density) return false;
    if (norm(solve_lower(peak.factor, lower.point - peak.point)) >= 1) return false;
    peak.arrivals += lower.arrivals;
    peak.from_start = peak.from_start || lower.from_start;
    return true;
  });
  const auto place =
      std::ranges::find_if(peaks_, [&](const Peak& other) { return worth(other) < worth(peak); });
  peaks_.insert(place, std::move(peak));
}

void Expedition::settle_best_unfinished() {
  for (const Climb& climb : climbs_) {
    if (!climb.stepper || merge(climb, true)) continue;
    if (peaks_.empty() || climb.heights.back() > peaks_.front().log_density - kNoAccount) {
      settle(climb, false);
    }
  }
  climbs_.clear();
  waiting_.clear();
}

}  // namespace retrodict::impl
