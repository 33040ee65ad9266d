#include "modes/local_runs.h"

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "core/parallel.h"
#include "modes/low_rank_fit.h"

namespace retrodict::impl {
namespace {

// A run's first trust radius: short from the user's start, so that it stays in the basin meant.
constexpr double kUsersRadius = 0.1, kRadiusPerAxis = 0.7;
// A run that is still under way joins a mode within this many sds, and this drop in log density.
constexpr double kJoiningDistance = 1.5, kJoiningDrop = 4;
// What a run may yet gain, in multiples of its model's promise and of its recent progress.
constexpr double kPromiseFactor = 2, kProgressFactor = 4;

}  // namespace

double Mode::distance(const Vector& other) const { return norm(covariance.whiten(other - point)); }

void Mode::take_in(const Mode& other) {
  arrivals += other.arrivals;
  from_start = from_start || other.from_start;
}

Mode to_target(Mode mode, const ScaledObjective& objective) {
  mode.point = objective.to_target(mode.point);
  mode.fit(mode.covariance.scaled(objective.scale()));
  return mode;
}

void LocalRuns::add_start(Vector point, bool users) {
  waiting_.push_back({.start = std::move(point), .users = users});
}

Matrix LocalRuns::run_from(const Matrix& starts) {
  Matrix ends = starts;
  for (size_t c = 0; c < starts.cols(); ++c)
    waiting_.push_back({.start = starts.column(c), .column = c});
  try {
    while (!runs_.empty() || !waiting_.empty()) {
      if (exhausted()) {
        settle_best_unfinished();
        break;
      }
      for (LocalRun& run : waiting_) runs_.push_back(std::move(run));
      waiting_.clear();
      step_all();
      // The highest go first, so that the others can merge with their modes.
      std::ranges::stable_sort(runs_, std::greater{},
                               [](const LocalRun& run) { return run.log_densities.back(); });
      for (LocalRun& run : runs_) {
        if (run.column < ends.cols()) ends.set_column(run.column, run.stepper->here().point);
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
  return ends;
}

void LocalRuns::step_all() {
  std::vector<ProbeRequest> requests;
  requests.reserve(runs_.size());
  for (const LocalRun& run : runs_) {
    requests.push_back(
        run.stepper ? run.stepper->ask()
                    : ProbeRequest{run.start, rules_.scores && objective_.offers_information()});
  }
  std::vector<Probe> probes = objective_.probe(requests);
  const double size = static_cast<double>(objective_.dimension());
  const bool dense = rules_.scores && objective_.offers_information();
  parallel_for(runs_.size(), 1000 + size * (dense ? 0.5 * size * std::min(size, 300.0) : 100),
               [&](size_t i) { advance(runs_[i], std::move(probes[i])); });
  std::erase_if(runs_, [](const LocalRun& run) { return !run.stepper; });
}

void LocalRuns::advance(LocalRun& run, Probe probe) const {
  if (run.stepper) {
    run.stepper->tell(std::move(probe));
  } else if (probe.information) {
    const double radius =
        run.users ? kUsersRadius : kRadiusPerAxis * std::sqrt(objective_.dimension());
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
  if (run.users || modes_.empty() || steps <= rules_.patience) return false;
  const double lately = run.log_densities.back() - run.log_densities[steps - 1 - rules_.patience];
  // Far from any mode the model's promise means little, so it counts for less as time goes by.
  const double promise =
      steps < 5 * rules_.patience ? kPromiseFactor * run.stepper->gain_left() : 0;
  double hope = run.log_densities.back() + promise + kProgressFactor * lately;
  if (!rules_.by_density) {
    const double size = static_cast<double>(objective_.dimension());
    const Matrix precision = run.stepper->precision_factor();
    const double narrowing = precision.empty() ? 0 : log_diagonal(precision);
    hope += 0.5 * size * kLogTwoPi -
            (objective_.traits().proper ? std::max(narrowing, 0.0) : narrowing);
  }
  return hope < worth(modes_.front()) - rules_.policy.negligible;
}

Mode* LocalRuns::mode_near(const Probe& probe, bool ended) {
  for (Mode& mode : modes_) {
    const double drop = mode.log_density - probe.log_density;
    if (drop > kJoiningDrop || (!ended && drop < 0)) continue;
    const Vector way = mode.point - probe.point;
    const double distance = mode.distance(probe.point);
    if (ended ? distance < 1 : distance < kJoiningDistance && dot(way, probe.gradient) > drop)
      return &mode;
  }
  return nullptr;
}

bool LocalRuns::merge(const LocalRun& run, bool ended) {
  const Probe& here = run.stepper->here();
  Mode* mode = mode_near(here, ended);
  if (!mode || here.log_density > mode->log_density + std::max(kNegligibleGain, rules_.tolerance)) {
    return false;
  }
  ++mode->arrivals;
  mode->from_start = mode->from_start || run.users;
  return true;
}

/// On a kink, runs stall at many points of one hill. In few dimensions their fits help to cover it;
/// in many they would pass for as many modes. The test is that the way to the top is concave.
bool LocalRuns::shares_hill(const Mode& lower, const Mode& higher) {
  if (lower.converged || objective_.dimension() <= rules_.policy.most_scanned_axes) return false;
  const Vector shares{1.0 / 16, 0.25, 0.5, 0.75};
  std::vector<Vector> points;
  for (const double share : shares)
    points.push_back(lower.point + share * (higher.point - lower.point));
  const Vector found = objective_.log_densities(Matrix::from_columns(points));
  for (size_t k = 0; k < shares.size(); ++k) {
    const double chord = std::lerp(lower.log_density, higher.log_density, shares[k]);
    if (!(found[k] > chord - kNegligibleGain)) return false;
  }
  return true;
}

/// The true curvature may show a gain that the run's own model of it hid.
void LocalRuns::take_newton_step(Mode& mode, const Covariance& covariance, const Vector& gradient) {
  const Vector slope = covariance.whiten_gradient(gradient);
  if (0.5 * dot(slope, slope) < std::max(100 * rules_.tolerance, 1e-8)) return;
  const Vector point = mode.point + covariance.colour(slope);
  const double log_density = objective_.log_densities(Matrix::repeat(point)).front();
  if (log_density <= mode.log_density) return;
  mode.point = point;
  mode.log_density = log_density;
}

/// The true curvature at a run's end, which may also show that a run that stalled is at the top.
LaplaceFit LocalRuns::measure(const Stepper& stepper, Mode& mode) {
  // A hierarchy whose runs cost less than this for each entry of a dense matrix is a sparse one.
  constexpr double kSparseNanoseconds = 0.1;
  constexpr double kLevelGain = 0.05;  // on a kink, the gradient promises far more
  const TargetTraits& traits = objective_.traits();
  const SearchPolicy& policy = rules_.policy;
  const size_t size = objective_.dimension();
  const bool too_large = size > policy.most_measured_dimension;
  if (!too_large &&
      !(rules_.for_chains && traits.exact_gradient && size > policy.most_dense_dimension))
    return measured_fit(stepper, mode.converged, objective_);

  LowRankFit fit = low_rank_fit(stepper, true, objective_);
  const Vector slope = fit.shape.covariance.whiten_gradient(stepper.here().gradient);
  mode.converged = mode.converged || 0.5 * dot(slope, slope) < kLevelGain;
  const bool is_sparse =
      !traits.structure.hyper.empty() && traits.nanoseconds < kSparseNanoseconds * size * size;
  mode.low_rank = too_large || is_sparse || fit.misfit < policy.low_rank_misfit;
  if (!mode.low_rank) return measured_fit(stepper, mode.converged, objective_);
  return mode.converged ? std::move(fit.shape) : low_rank_fit(stepper, false, objective_).shape;
}

void LocalRuns::settle(const LocalRun& run, bool may_measure) {
  const Stepper& stepper = *run.stepper;
  Mode mode;
  mode.point = stepper.here().point;
  mode.log_density = stepper.here().log_density;
  mode.converged = stepper.status() == Stepper::Status::arrived;
  mode.ran_out = stepper.status() == Stepper::Status::climbing;
  mode.from_start = run.users;
  const auto top = std::ranges::max_element(modes_, {}, &Mode::log_density);
  const bool is_highest = top == modes_.end() || top->log_density < mode.log_density;
  const bool on_its_hill = may_measure && top != modes_.end() &&
                           (is_highest ? shares_hill(*top, mode) : shares_hill(mode, *top));
  if (on_its_hill && !is_highest) return top->take_in(mode);
  if (on_its_hill) {
    mode.take_in(*top);
    modes_.erase(top);
  }
  LaplaceFit shape = rough_fit(stepper, objective_);
  mode.fit(shape.covariance);

  // Without information the rough width is that of the narrowest direction, so density decides too.
  const bool matters = modes_.empty() ||
                       worth(mode) > worth(modes_.front()) - rules_.policy.negligible ||
                       mode.log_density > modes_.front().log_density - 2 * rules_.policy.negligible;
  mode.low_rank = objective_.dimension() > rules_.policy.most_measured_dimension;
  const bool affordable =
      objective_.traits().exact_gradient || (stepper.precision_factor().empty() && !mode.low_rank);
  if (may_measure && matters && affordable) {
    shape = measure(stepper, mode);
    take_newton_step(mode, shape.covariance, stepper.here().gradient);
    mode.fit(shape.covariance);
  }
  if (!shape.escape.empty() && !run.escaped) {
    for (double side : {0.5, -0.5}) {
      waiting_.push_back({mode.point + side * shape.escape, run.users && side > 0, true});
    }
    return;
  }
  if (may_measure && matters && !rules_.by_density) mode.fit(bracketed(mode, objective_));

  // It may have passed a point at which an earlier run stalled.
  std::erase_if(modes_, [&](const Mode& lower) {
    if (lower.log_density > mode.log_density) return false;
    if (mode.distance(lower.point) >= 1) return false;
    mode.take_in(lower);
    return true;
  });
  const auto place =
      std::ranges::find_if(modes_, [&](const Mode& other) { return worth(other) < worth(mode); });
  modes_.insert(place, std::move(mode));
}

void LocalRuns::settle_best_unfinished() {
  for (const LocalRun& run : runs_) {
    if (!run.stepper || merge(run, true)) continue;
    if (modes_.empty() ||
        run.log_densities.back() > modes_.front().log_density - rules_.policy.negligible) {
      settle(run, false);
    }
  }
  runs_.clear();
  waiting_.clear();
}

}  // namespace retrodict::impl
