#include "forward/ode/lane_solver.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "forward/ode/dense_output.h"
#include "forward/ode/lane_bank.h"

namespace retrodict::impl {

namespace {

constexpr size_t kStepsBetweenChecks = 32;
constexpr double kNanosecondsBetweenPolls = 2e6;  // of the budget
constexpr size_t kUsualLaneSteps = 10'000;
/// An implicit step's interpolant is trusted only within this share of the step's end.
constexpr double kTrustedShare = 0.01;

size_t lane_count(size_t solves, size_t elements) {
  const size_t most = elements <= 12 ? 32 : elements <= 24 ? 16 : 8;
  return std::clamp<size_t>(std::bit_ceil(solves), kLeastOdeLanes, most);
}

class LaneSolver {
 public:
  LaneSolver(SolveBatch& batch, SolveQueue& queue)
      : batch_(batch),
        system_(batch.system),
        queue_(queue),
        width_(lane_count(queue.tasks.size(), system_.states * (batch.derivatives ? 2 : 1))),
        setup_(batch, queue.dynamics),
        bank_(system_, queue.dynamics, width_, queue.implicit, batch.derivatives) {}

  void run() {
    const double round_cost =
        kMostStages * width_ * (queue_.dynamics.rates.nanoseconds() + elements_.size());
    const auto rounds_between_polls =
        1 + static_cast<size_t>(kNanosecondsBetweenPolls / round_cost);
    for (size_t w = 0; w < width_; ++w) refill(w);
    for (size_t round = 1; busy_ != 0; ++round) {
      if (std::exchange(rates_are_stale_, false)) bank_.begin();
      std::uint64_t alarms = bank_.step() & busy_;
      if (!batch_.paths.empty()) record_steps();
      for (; alarms != 0; alarms &= alarms - 1) {
        const auto w = static_cast<size_t>(std::countr_zero(alarms));
        if (const std::optional<Outcome> outcome = attend(w)) {
          finish(w, *outcome);
          refill(w);
        }
      }
      if (round % rounds_between_polls == 0) batch_.budget.require(0);
    }
  }

 private:
  struct Lane {
    Solve solve;
    size_t direction = kNoIndex;
    const EventSchedule* schedule = nullptr;
    EventSchedule storage;
    size_t stop = 0, output = 0;  ///< the next of each
    size_t steps = 0;
    int signs_of_stiffness = 0;
    double next_stop = 0;
    size_t due = 0;  ///< the outputs that come before that
    TriggerState triggers;
    std::optional<Settling> settling;  ///< after the last breakpoint
    Vector pauses;                     ///< before the next stop, the latest first

    double next_halt() const { return pauses.empty() ? next_stop : pauses.back(); }
  };

  /// Null unless the batch keeps its paths.
  SolvePath* path_of(size_t w) const {
    return batch_.paths.empty() ? nullptr : &batch_.path(lane_[w].solve);
  }

  void record_steps() {
    for (std::uint64_t rest = busy_; rest != 0; rest &= rest - 1) {
      const auto w = static_cast<size_t>(std::countr_zero(rest));
      if (!(lanes_.time[w] > lanes_.began[w])) continue;
      SolvePath& path = *path_of(w);
      path.steps.push_back({lanes_.began[w], lanes_.time[w], lanes_.earliest[w], lanes_.latest[w]});
      for (const OdeLanes::Element& element : elements_) path.states.push_back(element.before[w]);
    }
  }

  void mark(size_t w, SolvePath::Mark::Kind kind, size_t index, const Vector& states = {}) {
    if (SolvePath* path = path_of(w))
      path->marks.push_back({kind, index, path->steps.size(), states});
  }

  void refill(size_t w) {
    for (size_t next = queue_.next++; next < queue_.tasks.size(); next = queue_.next++) {
      const std::optional<Outcome> outcome = start(w, queue_.tasks[next]);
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
    if (gives_values(lane)) batch_.outcome(lane.solve) = outcome;
  }
  static bool gives_values(const Lane& lane) {
    return lane.direction == 0 || lane.direction == kNoIndex;
  }

  /// This and the steps below give an outcome once the solve is over.
  std::optional<Outcome> start(size_t w, const SolveQueue::Task& task) {
    Lane& lane = lane_[w];
    lane.solve = task.solve;
    lane.direction = task.direction;
    lane.stop = lane.output = lane.steps = lane.signs_of_stiffness = 0;
    lane.settling.reset();
    const Outcome planned = setup_.plan(lane.solve, lane.storage, lane.schedule);
    if (planned != Outcome::solved) return planned;
    if (SolvePath* path = path_of(w)) *path = {.on_lanes = true, .implicit = queue_.implicit};
    bank_.set_inputs(setup_.inputs(lane.solve, task.direction), w);
    setup_.initial_states(lane.solve, task.direction, states_);
    for (OdeLanes::Element& element : elements_) element.peak[w] = 0;
    lanes_.peak[w] = lanes_.error[w] = 0;
    if (!put_states(w)) return Outcome::not_a_number;
    if (setup_.has_triggers()) {
      const Outcome armed = setup_.arm(lane.solve, lane.triggers, states_);
      if (armed != Outcome::solved) return armed;
    }

    const TimeSpan& span = lane.schedule->span;
    lanes_.time[w] = span.start;
    lanes_.cap[w] = lane.schedule->longest_step;
    lanes_.step[w] = std::min(span.scale() / 100, lanes_.cap[w]);
    lanes_.slight[w] = std::max(1e-9 * span.scale(), span.blur);
    lanes_.countdown[w] = kStepsBetweenChecks;
    aim(w);
    return arrive(w);
  }

  void get_states(size_t w) {
    for (size_t e = 0; e < elements_.size(); ++e) states_[e] = elements_[e].now[w];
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
    Lane& lane = lane_[w];
    if (lane.settling) {
      lane.next_stop = lane.settling->next_check();
    } else {
      lane.next_stop = lane.schedule->breakpoints[lane.stop].when.time;
      lane.due = lane.schedule->breakpoints[lane.stop].outputs;
    }
    if (setup_.has_timers()) {
      get_states(w);
      const TimeSpan ahead{lanes_.time[w], lane.next_stop, lane.schedule->span.blur};
      lane.pauses = setup_.find_pauses(lane.solve, ahead, states_);
    }
    bound_clock(w);
  }

  /// Formulas see only the times just inside the two halts that the lane is between.
  void bound_clock(size_t w) {
    const double blur = lane_[w].schedule->span.blur;
    lanes_.earliest[w] = lanes_.time[w] + 3 * blur;
    lanes_.latest[w] = lane_[w].next_halt() - blur;
    rates_are_stale_ = true;
  }

  std::optional<Outcome> attend(size_t w) {
    if (setup_.has_triggers()) {
      if (const std::optional<Outcome> outcome = follow_triggers(w)) return outcome;
    } else if (lanes_.time[w] >= lanes_.alarm[w]) {
      report_within_step(w);
      if (const std::optional<Outcome> outcome = arrive(w)) return outcome;
    }
    return lanes_.countdown[w] > 0 ? std::nullopt : check_progress(w);
  }

  template <class Value>
  void report(size_t w, Value value_of) {
    Lane& lane = lane_[w];
    const SolveGroup& group = *lane.solve.group;
    const size_t count = system_.states, first = lane.output++ * count;
    for (size_t k = 0; k < count && gives_values(lane); ++k) {
      batch_.outputs(group.first_output + first + k, lane.solve.point) =
          reflected_within_error(value_of(elements_[k]), elements_[k].peak[w], system_.settings);
    }
    if (lane.direction == kNoIndex) return;
    const size_t row = group.first_sensitivity + lane.direction * system_.outputs_of(group);
    for (size_t k = 0; k < count; ++k) {
      batch_.sensitivities(row + first + k, lane.solve.point) =
          value_of(elements_[system_.states + k]);
    }
  }

  /// Reports the times that the last step passed, from its interpolant.
  void report_within_step(size_t w) {
    Lane& lane = lane_[w];
    const Vector& times = lane.solve.group->times;
    while (lane.output < lane.due && times[lane.output] < lanes_.time[w]) {
      mark(w, SolvePath::Mark::Kind::output_within, lane.output);
      report(w, DenseOutput<Tsitouras>(lanes_, w, times[lane.output]));
    }
  }

  void report_states(size_t w) {
    mark(w, SolvePath::Mark::Kind::output, lane_[w].output);
    report(w, [&](const OdeLanes::Element& element) { return element.now[w]; });
  }

  void report_now(size_t w) {
    const Lane& lane = lane_[w];
    const double now = lanes_.time[w] + lane.schedule->span.blur;
    while (lane.output < lane.due && lane.solve.group->times[lane.output] <= now) report_states(w);
  }

  /// Reports the states for the current time, and crosses any stops that the lane is at.
  std::optional<Outcome> arrive(size_t w) {
    Lane& lane = lane_[w];
    const Vector& times = lane.solve.group->times;
    for (;; aim(w)) {
      report_now(w);
      if (!lane.pauses.empty() && lanes_.time[w] >= lane.pauses.back()) pass_pause(w);
      if (lane.output == times.size()) return Outcome::solved;
      if (lanes_.time[w] < lane.next_stop) break;
      if (const auto outcome = lane.settling ? check_settling(w) : cross_stop(w)) return outcome;
    }
    const double next =
        std::min(lane.output < lane.due ? times[lane.output] : kInfinity, lane.next_halt());
    lanes_.alarm[w] = setup_.has_triggers() ? -kInfinity : next;
    // An implicit step can be accurate at its end yet too long to interpolate within.
    lanes_.stop[w] = queue_.implicit ? next : lane.next_halt();
    return std::nullopt;
  }

  void pass_pause(size_t w) {
    Lane& lane = lane_[w];
    get_states(w);
    lanes_.time[w] =
        setup_.pass_pause(lane.solve, lanes_.time[w], lane.schedule->span.blur, states_);
    put_states(w);
    lane.pauses.pop_back();
    bound_clock(w);
    report_now(w);
  }

  std::optional<Outcome> cross_stop(size_t w) {
    Lane& lane = lane_[w];
    if (path_of(w) != nullptr) {
      get_states(w);
      mark(w, SolvePath::Mark::Kind::breakpoint, lane.stop, states_);
    }
    const Breakpoint& stop = lane.schedule->breakpoints[lane.stop++];
    if (setup_.changes_states(stop)) {
      get_states(w);
      const Outcome outcome =
          setup_.cross(lane.solve, lane.direction, *lane.schedule, stop, lane.triggers, states_);
      if (outcome != Outcome::solved) return outcome;
      if (!put_states(w)) return Outcome::not_a_number;
    }
    if (lane.stop == lane.schedule->breakpoints.size()) {
      get_states(w);
      if (path_of(w) == nullptr && setup_.solve_steady_state(lane.solve, lane.direction, states_)) {
        put_states(w);
        while (lane.output < lane.solve.group->times.size()) report_states(w);
        return Outcome::solved;
      }
      lane.settling = setup_.begin_settling(lane.solve, lane.schedule->span, states_);
      lanes_.cap[w] = kInfinity;
    }
    return std::nullopt;
  }

  std::optional<Outcome> check_settling(size_t w) {
    get_states(w);
    const std::optional<Outcome> outcome =
        setup_.check(lane_[w].solve, *lane_[w].settling, states_);
    if (outcome == Outcome::solved) {
      put_states(w);
      report_states(w);
    }
    return outcome;
  }

  /// As many elements as `states` has, within the last step.
  void interpolate(size_t w, double time, Vector& states) const {
    const auto fill = [&](const auto& at) {
      for (size_t e = 0; e < states.size(); ++e) states[e] = at(elements_[e]);
    };
    queue_.implicit ? fill(DenseOutput<Rodas>(lanes_, w, time))
                    : fill(DenseOutput<Tsitouras>(lanes_, w, time));
  }

  /// After every step: cuts it short at its first firing, if it has one.
  std::optional<Outcome> follow_triggers(size_t w) {
    Lane& lane = lane_[w];
    const double began = lanes_.began[w];
    if (lanes_.time[w] == began) return std::nullopt;  // the step was rejected
    const StepPath path{began,
                        lanes_.time[w],
                        lanes_.earliest[w],
                        lanes_.latest[w],
                        lane.schedule->span.blur,
                        [this, w](double time, Vector& states) { interpolate(w, time, states); }};
    searched_ = lane.triggers;
    const std::optional<Firing> firing = setup_.find_firing(lane.solve, searched_, path);
    if (firing) {
      const double reached = firing->time - began;
      const bool again = queue_.implicit && reached < (1 - kTrustedShare) * lanes_.taken[w] &&
                         kTrustedShare * reached > firing->resolution;
      lanes_.time[w] = again ? began : firing->time;
      interpolate(w, lanes_.time[w], states_);
      put_states(w);
      rates_are_stale_ = true;
      if (again) {  // with a step that ends just past the firing
        lanes_.stop[w] = began + (1 + kTrustedShare / 2) * reached;
        return std::nullopt;
      }
    }
    std::swap(lane.triggers, searched_);
    report_within_step(w);
    if (firing) {
      report_now(w);
      const Outcome outcome =
          setup_.cross(lane.solve, lane.direction, *firing, lane.triggers, states_);
      if (outcome != Outcome::solved) return outcome;
      if (!put_states(w)) return Outcome::not_a_number;
      if (setup_.has_timers()) aim(w);
    }
    return arrive(w);
  }

  /// The last step's length times the fastest rate of decay that it met. Its last two stages are
  /// at the same time, so they differ by the Jacobian's work alone (Hairer and Wanner).
  double stiffness(size_t w) const {
    double change = 0, distance = 0;
    for (size_t e = 0; e < system_.states; ++e) {
      const OdeLanes::Element& element = elements_[e];
      double apart = 0;
      for (size_t j = 0; j + 1 < Tsitouras::kStages; ++j) {
        apart += (Tsitouras::kWeights[6][j] - Tsitouras::kWeights[5][j]) * element.stages[j][w];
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

    const bool stalled = step <= 1e-15 * std::abs(time) + 1e-30 * lane.schedule->span.scale();
    const bool spent = lane.steps > step_limit(system_.settings, group, *lane.schedule,
                                               system_.patience * kUsualLaneSteps);
    if (system_.settings.solver == OdeSettings::Solver::automatic && !queue_.implicit) {
      // About as many explicit steps as one stiff solve costs.
      const double worth = (queue_.dynamics.jacobian ? 400 : 4000) *
                           (1 + 0.1 * (lane.schedule->breakpoints.size() - lane.stop));
      lane.signs_of_stiffness =
          stiffness(w) > 1 ? lane.signs_of_stiffness + 2 : std::max(lane.signs_of_stiffness - 1, 0);
      const bool slow = spent || group.span.end - time > worth * step;
      if (lane.signs_of_stiffness >= (stalled ? 2 : 4) && slow) return Outcome::open;
    }
    if (stalled) return has_grown(w) ? Outcome::blows_up : Outcome::not_a_number;
    if (!spent) return std::nullopt;
    return lane.settling ? Outcome::no_steady_state : Outcome::too_many_steps;
  }

  /// Whether a stalled solve is changing too fast to follow, and not at the edge of its domain.
  bool has_grown(size_t w) const {
    const TimeSpan& span = lane_[w].schedule->span;
    return std::any_of(elements_.begin(), elements_.begin() + system_.states, [&](const auto& x) {
      return std::abs(x.rate[w]) * span.scale() > 1e6 * x.peak[w] || x.peak[w] > 1e150;
    });
  }

  SolveBatch& batch_;
  const OdeSystem& system_;
  SolveQueue& queue_;
  size_t width_;
  SolveSetup setup_;
  LaneBank bank_;
  std::vector<OdeLanes::Element>& elements_ = bank_.elements;
  OdeLanes& lanes_ = bank_.lanes;
  Vector states_;
  TriggerState searched_;
  std::uint64_t busy_ = 0;
  bool rates_are_stale_ = true;
  std::array<Lane, kMostOdeLanes> lane_;
};

}  // namespace

void solve_on_lanes(SolveBatch& batch, SolveQueue& queue) {
  if (queue.next < queue.tasks.size()) LaneSolver(batch, queue).run();
}

}  // namespace retrodict::impl
