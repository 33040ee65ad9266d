#include "forward/ode/explicit_solver.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/instruction_set.h"
#include "forward/ode/runge_kutta.h"

namespace retrodict::impl {

RETRODICT_DECLARE_PER_SET(extern const RungeKuttaKernels kRungeKuttaKernels)

namespace {

constexpr size_t kStepsBetweenChecks = 48;
constexpr size_t kUsualExplicitSteps = 10'000;
/// The explicit steps that cost about as much as one stiff solve.
constexpr double kWorthHandingOver = 4000;

size_t lane_count(size_t solves, size_t elements) {
  const size_t most = elements <= 12 ? 32 : elements <= 24 ? 16 : 8;
  return std::clamp<size_t>(std::bit_ceil(solves), 8, most);
}

class ExplicitSolver {
 public:
  ExplicitSolver(SolveBatch& batch, SolveQueue& queue, std::vector<Outcome>& outcomes)
      : batch_(batch),
        system_(batch.system),
        queue_(queue),
        outcomes_(outcomes),
        total_(queue.tasks.size() * batch.inputs.cols()),
        dynamics_(system_.dynamics[system_.groups[queue.tasks[0].group].dynamics]),
        elements_(system_.states * (batch.derivatives ? 2 : 1)),
        width_(lane_count(total_, elements_.size())),
        port_(dynamics_.rates.port(width_, batch.derivatives)),
        course_(batch, dynamics_) {
    for (size_t e = 0; e < elements_.size(); ++e) {
      elements_[e].argument = port_.states[e];
      elements_[e].result = port_.results[e];
    }
    const Tolerance tolerance = tolerance_of(system_.settings);
    lanes_.elements = elements_.data();
    lanes_.width = width_;
    lanes_.size = elements_.size();
    lanes_.controlled = system_.states;
    lanes_.relative = tolerance.relative;
    lanes_.absolute = tolerance.absolute;
    lanes_.own = tolerance.own;
    lanes_.shared = tolerance.shared;
    lanes_.time_argument = port_.time;
    lanes_.run_tape = [](void* block) { static_cast<Tape::Block*>(block)->run(); };
    lanes_.block = &port_.block;
  }

  void run() {
    const RungeKuttaKernels& kernels = RETRODICT_FOR_SET(instruction_set(), kRungeKuttaKernels);
    for (size_t w = 0; w < width_; ++w) refill(w);
    for (size_t round = 1; busy_ != 0; ++round) {
      if (std::exchange(rates_are_stale_, false)) kernels.begin(lanes_);
      for (std::uint64_t alarms = kernels.step(lanes_) & busy_; alarms != 0; alarms &= alarms - 1) {
        const auto w = static_cast<size_t>(std::countr_zero(alarms));
        if (const std::optional<Outcome> outcome = attend(w)) {
          finish(w, *outcome);
          refill(w);
        }
      }
      if (round % 2048 == 0) batch_.budget.require(0);
    }
  }

 private:
  struct Lane {
    Solve solve;
    SolveQueue::Task task;
    const Itinerary* itinerary = nullptr;
    Itinerary storage;
    size_t stop = 0, output = 0;  ///< the next of each
    size_t steps = 0;
    int signs_of_stiffness = 0;
  };

  void refill(size_t w) {
    const size_t points = batch_.inputs.cols();
    for (size_t next = queue_.next++; next < total_; next = queue_.next++) {
      const std::optional<Outcome> outcome = start(w, queue_.tasks[next / points], next % points);
      if (!outcome) {
        busy_ |= std::uint64_t{1} << w;
        return;
      }
      finish(w, *outcome);
    }
    busy_ &= ~(std::uint64_t{1} << w);
    lanes_.stop[w] = lanes_.time[w];
  }

  void finish(size_t w, Outcome outcome) {
    const Lane& lane = lane_[w];
    if (gives_values(lane)) {
      outcomes_[lane.task.group * batch_.inputs.cols() + lane.solve.point] = outcome;
    }
  }
  static bool gives_values(const Lane& lane) {
    return lane.task.direction == 0 || lane.task.direction == kNoIndex;
  }

  /// This and the steps below give an outcome once the solve is over.
  std::optional<Outcome> start(size_t w, const SolveQueue::Task& task, size_t point) {
    Lane& lane = lane_[w];
    const SolveGroup& group = system_.groups[task.group];
    lane.solve = {&group, point};
    lane.task = task;
    lane.stop = lane.output = lane.steps = lane.signs_of_stiffness = 0;
    const Outcome planned = course_.plan(lane.solve, lane.storage, lane.itinerary);
    if (planned != Outcome::solved) return planned;
    port_.set_inputs(course_.inputs(lane.solve, task.direction).data(), w);
    course_.initial_states(lane.solve, task.direction, states_);
    for (OdeLanes::Element& element : elements_) element.peak[w] = 0;
    lanes_.peak[w] = lanes_.error[w] = 0;
    if (!put_states(w)) return Outcome::not_a_number;

    const double length = group.span.end - group.span.start;
    lanes_.time[w] = group.span.start;
    lanes_.cap[w] = group.longest_step;
    lanes_.step[w] = std::min(length / 100, group.longest_step);
    lanes_.slight[w] = std::max(1e-9 * length, group.span.blur);
    lanes_.countdown[w] = kStepsBetweenChecks;
    aim(w);
    return arrive(w);
  }

  bool put_states(size_t w) {
    bool finite = true;
    for (size_t e = 0; e < elements_.size(); ++e) {
      elements_[e].now[w] = states_[e];
      if (e >= system_.states) continue;
      elements_[e].peak[w] = std::max(elements_[e].peak[w], std::abs(states_[e]));
      lanes_.peak[w] = std::max(lanes_.peak[w], std::abs(states_[e]));
      finite = finite && std::isfinite(states_[e]);
    }
    return finite;
  }

  /// Sets out from the current time towards the next stop.
  void aim(size_t w) {
    const Lane& lane = lane_[w];
    const double blur = lane.solve.group->span.blur;
    lanes_.stop[w] = lane.itinerary->stops[lane.stop].when.time;
    lanes_.earliest[w] = lanes_.time[w] + 3 * blur;
    lanes_.latest[w] = lanes_.stop[w] - blur;
    rates_are_stale_ = true;
  }

  std::optional<Outcome> attend(size_t w) {
    if (lanes_.time[w] >= lanes_.alarm[w]) {
      report_within_step(w);
      if (const std::optional<Outcome> outcome = arrive(w)) return outcome;
    }
    return lanes_.countdown[w] > 0 ? std::nullopt : check_progress(w);
  }

  template <class Value>
  void report(Lane& lane, Value value_of) {
    const SolveGroup& group = *lane.solve.group;
    const size_t count = system_.reported.size(), first = lane.output++ * count;
    for (size_t k = 0; k < count && gives_values(lane); ++k) {
      batch_.outputs(group.first_output + first + k, lane.solve.point) =
          value_of(elements_[system_.reported[k]]);
    }
    if (lane.task.direction == kNoIndex) return;
    const size_t row = group.first_sensitivity + lane.task.direction * system_.outputs_of(group);
    for (size_t k = 0; k < count; ++k) {
      batch_.sensitivities(row + first + k, lane.solve.point) =
          value_of(elements_[system_.states + system_.reported[k]]);
    }
  }

  /// Reports the times that the last step passed, from its interpolant.
  void report_within_step(size_t w) {
    Lane& lane = lane_[w];
    const Vector& times = lane.solve.group->times;
    while (lane.output < times.size() && times[lane.output] < lanes_.time[w]) {
      const double offset = times[lane.output] - lanes_.began[w], x = offset / lanes_.taken[w];
      std::array<double, kStages> weights{};
#pragma GCC unroll 7
      for (size_t j = 0; j < kStages; ++j) {
        const double* terms = kDenseWeights[j];
        weights[j] = terms[0] + x * (terms[1] + x * (terms[2] + x * terms[3]));
      }
      report(lane, [&](const OdeLanes::Element& element) {
        double slope = 0;
#pragma GCC unroll 7
        for (size_t j = 0; j < kStages; ++j) slope += weights[j] * element.stages[j][w];
        return element.before[w] + offset * slope;
      });
    }
  }

  /// Reports the states for the current time, and crosses the stop if the lane is at it.
  std::optional<Outcome> arrive(size_t w) {
    Lane& lane = lane_[w];
    const SolveGroup& group = *lane.solve.group;
    const double now = lanes_.time[w];
    while (lane.output < group.times.size() && group.times[lane.output] <= now + group.span.blur) {
      report(lane, [&](const OdeLanes::Element& element) { return element.now[w]; });
    }
    if (lane.output == group.times.size()) return Outcome::solved;
    if (now >= lanes_.stop[w]) {
      const Stop& stop = lane.itinerary->stops[lane.stop++];
      if (course_.changes_states(stop)) {
        for (size_t e = 0; e < elements_.size(); ++e) states_[e] = elements_[e].now[w];
        course_.cross(lane.solve, lane.task.direction, *lane.itinerary, stop, states_);
        if (!put_states(w)) return Outcome::not_a_number;
      }
      aim(w);
    }
    lanes_.alarm[w] = std::min(group.times[lane.output], lanes_.stop[w]);
    return std::nullopt;
  }

  /// The last step's length times the fastest rate of decay that it met. Its last two stages are
  /// at the same time, so they differ by the Jacobian's work alone (Hairer and Wanner).
  double stiffness(size_t w) const {
    double change = 0, distance = 0;
    for (size_t e = 0; e < system_.states; ++e) {
      const OdeLanes::Element& element = elements_[e];
      double apart = 0;
      for (size_t j = 0; j + 1 < kStages; ++j) {
        apart += (kStageWeights[6][j] - kStageWeights[5][j]) * element.stages[j][w];
      }
      const double size = std::abs(element.now[w]) + lanes_.own * element.peak[w] +
                          lanes_.shared * lanes_.peak[w] + lanes_.absolute / lanes_.relative;
      change = std::max(change, std::abs(element.stages[6][w] - element.stages[5][w]) / size);
      distance = std::max(distance, std::abs(apart) / size);
    }
    return change / distance;
  }

  std::optional<Outcome> check_progress(size_t w) {
    Lane& lane = lane_[w];
    const SolveGroup& group = *lane.solve.group;
    const double time = lanes_.time[w], step = lanes_.step[w];
    lanes_.countdown[w] = kStepsBetweenChecks;
    lane.steps += kStepsBetweenChecks;

    const bool stalled =
        step <= 1e-15 * std::abs(time) + 1e-30 * (group.span.end - group.span.start);
    const bool spent =
        lane.steps > step_limit(system_.settings, group, *lane.itinerary, kUsualExplicitSteps);
    if (system_.settings.solver == OdeSettings::Solver::automatic) {
      lane.signs_of_stiffness =
          stiffness(w) > 1 ? lane.signs_of_stiffness + 2 : std::max(lane.signs_of_stiffness - 1, 0);
      const bool slow = spent || group.span.end - time > kWorthHandingOver * step;
      if (lane.signs_of_stiffness >= (stalled ? 2 : 4) && slow) return Outcome::stiff;
    }
    if (stalled) return has_grown(w) ? Outcome::blows_up : Outcome::not_a_number;
    return spent ? std::optional(Outcome::too_many_steps) : std::nullopt;
  }

  /// Whether a stalled solve is changing too fast to follow, and not at the edge of its domain.
  bool has_grown(size_t w) const {
    const TimeSpan& span = lane_[w].solve.group->span;
    return std::any_of(elements_.begin(), elements_.begin() + system_.states, [&](const auto& x) {
      return std::abs(x.rate[w]) * (span.end - span.start) > 1e6 * x.peak[w] || x.peak[w] > 1e150;
    });
  }

  SolveBatch& batch_;
  const OdeSystem& system_;
  SolveQueue& queue_;
  std::vector<Outcome>& outcomes_;
  size_t total_;
  const Dynamics& dynamics_;
  std::vector<OdeLanes::Element> elements_;
  size_t width_;
  OdeFunction::Port port_;
  Course course_;
  Vector states_;
  std::uint64_t busy_ = 0;
  bool rates_are_stale_ = true;
  std::array<Lane, kMostOdeLanes> lane_;
  OdeLanes lanes_{};
};

}  // namespace

void solve_explicitly(SolveBatch& batch, SolveQueue& queue, std::vector<Outcome>& outcomes) {
  if (queue.next < queue.tasks.size() * batch.inputs.cols()) {
    ExplicitSolver(batch, queue, outcomes).run();
  }
}

}  // namespace retrodict::impl
