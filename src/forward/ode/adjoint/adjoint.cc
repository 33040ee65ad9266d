#include "forward/ode/adjoint/adjoint.h"

#include <algorithm>

#include "core/linalg.h"
#include "forward/ode/adjoint/reverse_step.h"

namespace retrodict::impl {
namespace {

using Kind = SolvePath::Mark::Kind;

/// Solves of one Dynamics and one method, each from its end to its start.
class ReverseSweep {
 public:
  /// `weights` gains those on the last outputs of the groups that the solves continue.
  ReverseSweep(SolveBatch& batch, const Dynamics& dynamics, bool implicit, Matrix& weights,
               Matrix& pulled)
      : batch_(batch),
        tangents_{batch.system, batch.inputs, true, batch.budget},
        setup_(tangents_, dynamics),
        step_(batch.system, dynamics, implicit),
        weights_(weights),
        pulled_(pulled) {}

  /// No more of them than there are lanes. Each adds to the result in its turn, whatever its
  /// length, so that a point's sum does not depend on the others.
  void run(std::span<const Solve> solves) {
    constexpr size_t kStepsBetweenPolls = 64;
    std::vector<Lane> lanes;
    size_t longest = 0;
    for (const Solve& solve : solves) {
      const SolvePath& path = batch_.path(solve);
      step_.begin(lanes.size(), setup_.inputs(solve, kNoIndex));
      lanes.push_back({solve, &path, lanes.size(), path.steps.size(), path.marks.size(),
                       Vector(pulled_.rows())});
      longest = std::max(longest, path.steps.size());
    }
    for (size_t round = 0; round <= longest; ++round) {
      if (round % kStepsBetweenPolls == 0) batch_.budget.require(0);
      for (Lane& lane : lanes) {
        if (round <= lane.path->steps.size()) prepare(lane);
      }
      if (round < longest) step_.run();
    }
    for (const Lane& lane : lanes) {
      for (const size_t row : lane.solve.group->directions)
        pulled_(row, lane.solve.point) += lane.pulled[row];
      if (const auto source = lane.solve.group->continues) pass_on(lane, *source);
    }
  }

 private:
  struct Lane {
    Solve solve;
    const SolvePath* path;
    size_t w, steps, marks;  ///< the last two are still to be undone
    Vector pulled;           ///< by the model's inputs
    Vector by_initial;
  };

  Vector output_weights(const Lane& lane, size_t output) const {
    const size_t size = batch_.system.states;
    Vector own(size);
    for (size_t e = 0; e < size; ++e)
      own[e] = weights_(lane.solve.group->first_output + output * size + e, lane.solve.point);
    return own;
  }

  /// Undoes what happened after the next step back, and then loads that step.
  void prepare(Lane& lane) {
    const size_t size = batch_.system.states;
    const SolvePath& path = *lane.path;
    if (lane.steps > 0) {
      step_.load(lane.w, path.steps[lane.steps - 1],
                 std::span(path.states).subspan((lane.steps - 1) * size, size));
    }
    for (; lane.marks > 0 && path.marks[lane.marks - 1].steps == lane.steps; --lane.marks) {
      const SolvePath::Mark& mark = path.marks[lane.marks - 1];
      if (mark.kind == Kind::output_within) {
        step_.add_output(lane.w, lane.solve.group->times[mark.index],
                         output_weights(lane, mark.index));
        continue;
      }
      const Vector before = mark.kind == Kind::output
                                ? by_states(lane) + output_weights(lane, mark.index)
                                : undo_breakpoint(lane, mark);
      for (size_t e = 0; e < size; ++e) step_.by_states[e][lane.w] = before[e];
    }
    if (lane.steps-- == 0) finish(lane);
  }

  Vector by_states(const Lane& lane) const {
    Vector own;
    for (const ReverseStep::Strip& strip : step_.by_states) own.push_back(strip[lane.w]);
    return own;
  }

  /// Breakpoints are few, so their Jacobians are taken a column at a time.
  Vector undo_breakpoint(Lane& lane, const SolvePath::Mark& mark) {
    const SolveGroup& group = *lane.solve.group;
    const EventSchedule* schedule = nullptr;
    setup_.plan(lane.solve, storage_, schedule);
    const Breakpoint& stop = schedule->breakpoints[mark.index];
    const Vector after = by_states(lane);
    const auto along = [&](size_t direction, size_t element) {
      Vector states = mark.states;
      states.resize(2 * after.size());
      if (element != kNoIndex) states[after.size() + element] = 1;
      TriggerState none;
      setup_.cross(lane.solve, direction, *schedule, stop, none, states);
      return dot(after, std::span(states).subspan(after.size()));
    };
    bool has_formula = false;
    Indices rows;
    for (const size_t k : std::span(schedule->events).subspan(stop.first_jump, stop.events)) {
      has_formula = has_formula || group.events[k].formula != kNoIndex;
      append(rows, {group.events[k].time.row, group.events[k].amount.row});
    }
    for (size_t k = 0; k < group.directions.size(); ++k) {
      const size_t row = group.directions[k];
      if (has_formula || stop.when.value != kNoIndex || std::ranges::count(rows, row) > 0)
        lane.pulled[row] += along(k, kNoIndex);
    }
    Vector before = after;
    for (size_t e = 0; has_formula && e < before.size(); ++e) before[e] = along(kNoIndex, e);
    return before;
  }

  void finish(Lane& lane) const {
    const auto add = [&](const std::vector<Term>& terms, const auto& gradients) {
      for (size_t k = 0; k < terms.size(); ++k) {
        if (terms[k].varies()) lane.pulled[terms[k].row] += terms[k].factor * gradients[k][lane.w];
      }
    };
    add(lane.solve.group->inputs, step_.by_inputs);
    add(lane.solve.group->initial, step_.by_states);
    lane.by_initial = by_states(lane);
  }

  void pass_on(const Lane& lane, size_t source) {
    const SolveGroup& group = batch_.system.groups[source];
    const size_t first = group.first_output + (group.times.size() - 1) * batch_.system.states;
    for (size_t e = 0; e < lane.by_initial.size(); ++e)
      weights_(first + e, lane.solve.point) += lane.by_initial[e];
  }

  SolveBatch& batch_;
  SolveBatch tangents_;  ///< for crossing with derivatives
  SolveSetup setup_;
  ReverseStep step_;
  Matrix &weights_, &pulled_;
  EventSchedule storage_;
};

std::vector<Solve> solves_alike(SolveBatch& batch, const Indices& points, size_t dynamics,
                                bool continuing, bool implicit) {
  std::vector<Solve> solves;
  for (const SolveGroup& group : batch.system.groups) {
    if (group.dynamics != dynamics || group.continues.has_value() != continuing) continue;
    for (const size_t point : points) {
      if (batch.path({&group, point}).implicit == implicit) solves.push_back({&group, point});
    }
  }
  return solves;
}

}  // namespace

Matrix pull_back_along_paths(SolveBatch& batch, const Indices& points, Matrix weights) {
  Matrix pulled(batch.system.inputs, weights.cols());
  for (const bool continuing : {true, false}) {
    for (size_t k = 0; k < batch.system.dynamics.size(); ++k) {
      for (const bool implicit : {false, true}) {
        const std::vector<Solve> solves = solves_alike(batch, points, k, continuing, implicit);
        if (solves.empty()) continue;
        ReverseSweep sweep(batch, batch.system.dynamics[k], implicit, weights, pulled);
        for (size_t first = 0; first < solves.size(); first += ReverseStep::kWidth) {
          sweep.run(std::span(solves).subspan(
              first, std::min(ReverseStep::kWidth, solves.size() - first)));
        }
      }
    }
  }
  return pulled;
}

}  // namespace retrodict::impl
