#include "modes/local_runs.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "modes/laplace_fit.h"

namespace retrodict::impl {
namespace {

/// A peak this far below the best, in log mass or height, is of no account.
constexpr double kNoAccount = 20;
constexpr size_t kMostMeasuredDimensions = 1500;

double log_volume(const Matrix& factor) {
  return 0.5 * factor.rows() * kLogTwoPi + log_diagonal(factor);
}

}  // namespace

void LocalRuns::add_start(Vector point, bool users) {
  waiting_.push_back({.start = std::move(point), .users = users});
}

void LocalRuns::run() {
  try {
    while (!runs_.empty() || !waiting_.empty()) {
      if (exhausted()) return settle_best_unfinished();
      for (LocalRun& run : waiting_) runs_.push_back(std::move(run));
      waiting_.clear();
      step_all();
      // The highest go first, so that the others can merge with their peaks.
      std::ranges::stable_sort(runs_, std::greater{},
                               [](const LocalRun& run) { return run.log_densities.back(); });
      for (LocalRun& run : runs_) {
        const bool over = ended(run);
        const bool merged = merge(run, over);
        if (over && !merged) settle(run, rules_.measure);
        if (over || merged || hopeless(run)) run.stepper = nullptr;
      }
      std::erase_if(runs_, [](const LocalRun& run) { return !run.stepper; });
    }
  } catch (const Stopped&) {
    settle_best_unfinished();
    throw;
  }
}

void LocalRuns::step_all() {
  std::vector<ProbeRequest> requests;
  requests.reserve(runs_.size());
  for (const LocalRun& run : runs_) {
    requests.push_back(run.stepper ? run.stepper->ask()
                                   : ProbeRequest{run.start, objective_.offers_information()});
  }
  std::vector<Probe> probes = objective_.probe(requests);
  const double size = static_cast<double>(objective_.dimension());
  parallel_for(runs_.size(), 1000 + 0.5 * size * size * std::min(size, 300.0),
               [&](size_t i) { advance(runs_[i], std::move(probes[i])); });
  std::erase_if(runs_, [](const LocalRun& run) { return !run.stepper; });
}

void LocalRuns::advance(LocalRun& run, Probe probe) const {
  if (run.stepper) {
    run.stepper->tell(std::move(probe));
  } else if (probe.information) {
    const double radius = run.users ? 0.1 : 0.7 * std::sqrt(objective_.dimension());
    run.stepper = levenberg_marquardt(std::move(probe), radius, rules_.tolerance);
    run.scoring = true;
  } else if (probe.log_density > -kInfinity) {
    if (!probe.has_slope()) probe.gradient.assign(probe.point.size(), 0);
    run.stepper = lbfgs(std::move(probe), {}, rules_.tolerance);
  } else {
    return;
  }
  const Stepper& stepper = *run.stepper;
  const bool overdue = stepper.status() == Stepper::Status::climbing &&
                       3 * run.log_densities.size() > 2 * rules_.most_steps;
  if (run.scoring && (stepper.status() == Stepper::Status::stuck || overdue)) {
    run.stepper = lbfgs(stepper.here(), stepper.precision_factor(), rules_.tolerance);
    run.scoring = false;
  }
  run.log_densities.push_back(run.stepper->here().log_density);
}

bool LocalRuns::ended(const LocalRun& run) const {
  return run.stepper->status() != Stepper::Status::climbing ||
         run.log_densities.size() >= rules_.most_steps;
}

bool LocalRuns::hopeless(const LocalRun& run) const {
  const size_t steps = run.log_densities.size();
  if (run.users || peaks_.empty() || steps <= rules_.patience) return false;
  const double lately = run.log_densities.back() - run.log_densities[steps - 1 - rules_.patience];
  // Far from any peak the model's promise means little, so it counts for less as time goes by.
  const double promise = steps < 5 * rules_.patience ? 2 * run.stepper->gain_left() : 0;
  double hope = run.log_densities.back() + promise + 4 * lately;
  if (!rules_.by_height) {
    const double size = static_cast<double>(objective_.dimension());
    const Matrix precision = run.stepper->precision_factor();
    const double narrowing = precision.empty() ? 0 : log_diagonal(precision);
    hope += 0.5 * size * kLogTwoPi -
            (objective_.traits().proper ? std::max(narrowing, 0.0) : narrowing);
  }
  return hope < worth(peaks_.front()) - kNoAccount;
}

Peak* LocalRuns::peak_near(const Probe& probe, bool ended) {
  for (Peak& peak : peaks_) {
    const double drop = peak.log_density - probe.log_density;
    if (drop > 4 || (!ended && drop < 0)) continue;
    const Vector way = peak.point - probe.point;
    const double distance = norm(solve_lower(peak.factor, way));
    if (ended ? distance < 1 : distance < 1.5 && dot(way, probe.gradient) > drop) return &peak;
  }
  return nullptr;
}

bool LocalRuns::merge(const LocalRun& run, bool ended) {
  const Probe& here = run.stepper->here();
  Peak* peak = peak_near(here, ended);
  if (!peak || here.log_density > peak->log_density + std::max(kNegligibleGain, rules_.tolerance)) {
    return false;
  }
  ++peak->arrivals;
  peak->from_start = peak->from_start || run.users;
  return true;
}

/// The true curvature may show a gain that the climb's own model of it hid.
void LocalRuns::take_newton_step(Peak& peak, const Matrix& factor, const Vector& gradient) {
  const Vector slope = transpose(factor) * gradient;
  if (0.5 * dot(slope, slope) < std::max(100 * rules_.tolerance, 1e-8)) return;
  const Vector point = peak.point + factor * slope;
  const double log_density = objective_.log_densities(Matrix::repeat(point)).front();
  if (log_density <= peak.log_density) return;
  peak.point = point;
  peak.log_density = log_density;
}

void LocalRuns::settle(const LocalRun& run, bool may_measure) {
  const Stepper& stepper = *run.stepper;
  Peak peak;
  peak.point = stepper.here().point;
  peak.log_density = stepper.here().log_density;
  peak.converged = stepper.status() == Stepper::Status::arrived;
  peak.from_start = run.users;
  LaplaceFit shape = rough_fit(stepper, objective_);
  peak.log_mass = peak.log_density + log_volume(shape.factor);

  // Without information the rough width is that of the narrowest direction, so height decides too.
  const bool matters = peaks_.empty() || worth(peak) > worth(peaks_.front()) - kNoAccount ||
                       peak.log_density > peaks_.front().log_density - 2 * kNoAccount;
  const bool affordable = objective_.traits().exact_gradient || stepper.precision_factor().empty();
  if (may_measure && matters && affordable && objective_.dimension() <= kMostMeasuredDimensions) {
    shape = measured_fit(stepper, peak.converged, objective_);
    take_newton_step(peak, shape.factor, stepper.here().gradient);
    peak.log_mass = peak.log_density + log_volume(shape.factor);
  }
  if (!shape.escape.empty() && !run.escaped) {
    for (double side : {0.5, -0.5}) {
      waiting_.push_back({peak.point + side * shape.escape, run.users && side > 0, true});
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

void LocalRuns::settle_best_unfinished() {
  for (const LocalRun& run : runs_) {
    if (!run.stepper || merge(run, true)) continue;
    if (peaks_.empty() || run.log_densities.back() > peaks_.front().log_density - kNoAccount) {
      settle(run, false);
    }
  }
  runs_.clear();
  waiting_.clear();
}

}  // namespace retrodict::impl
