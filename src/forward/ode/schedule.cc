#include "forward/ode/schedule.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

/// Later than any time that a user means, and still safe to multiply by a slope.
constexpr double kFarFuture = 1e100;

/// A solve that settles begins to do so only after its last event and switch.
TimeSpan span_of_stops(const SolveGroup& group, const Vector& jump_times,
                       const std::vector<SwitchTime>& switch_times) {
  TimeSpan span = group.span;
  if (!group.settles()) return span;
  for (const double time : jump_times) {
    if (time < kFarFuture) span.end = std::max(span.end, time);
  }
  if (!switch_times.empty()) span.end = std::max(span.end, switch_times.back().time);
  span.blur = std::max(span.blur, blur_between(span.start, span.end));
  return span;
}

/// Lists, in order of time, the events that some output sees.
Outcome choose_events(const SolveGroup& group, const Vector& jump_times, EventSchedule& schedule) {
  const TimeSpan& span = schedule.span;
  const size_t last_turn = group.turns.empty() ? 0 : group.turns.back();
  schedule.events.clear();
  for (size_t j = 0; j < jump_times.size(); ++j) {
    const double time = jump_times[j];
    if (std::isnan(time)) return Outcome::not_a_number;
    if (time < span.start - span.blur) return Outcome::event_before_start;
    const bool counts_at_end = group.settles() || group.events[j].turn < last_turn;
    if (counts_at_end ? time <= span.end + span.blur : time < span.end - 2 * span.blur)
      schedule.events.push_back(j);
  }
  std::ranges::sort(schedule.events, {}, [&](size_t j) { return std::pair{jump_times[j], j}; });
  return Outcome::solved;
}

/// One breakpoint for each time of an event or a switch.
void merge_stops(const SolveGroup& group, const Vector& jump_times,
                 const std::vector<SwitchTime>& switch_times, EventSchedule& schedule) {
  const TimeSpan& span = schedule.span;
  std::vector<Breakpoint>& breakpoints = schedule.breakpoints;
  breakpoints.clear();
  size_t event = 0;
  const auto breakpoint_at = [&](double time) -> Breakpoint& {
    if (breakpoints.empty() || time > breakpoints.back().when.time + 2 * span.blur) {
      breakpoints.push_back({{std::clamp(time, span.start, span.end)}, event});
    }
    return breakpoints.back();
  };
  const auto add_jumps_until = [&](double time) {
    for (; event < schedule.events.size() && jump_times[schedule.events[event]] <= time; ++event) {
      ++breakpoint_at(jump_times[schedule.events[event]]).events;
    }
  };
  for (const SwitchTime& when : switch_times) {
    if (!group.settles() && when.time >= span.end - 2 * span.blur) break;
    add_jumps_until(when.time);
    Breakpoint& stop = breakpoint_at(when.time);
    if (when.value != kNoIndex) stop.when = {stop.when.time, when.value, when.slope};
  }
  add_jumps_until(kInfinity);
}

/// Gives each turn among the events of one time a breakpoint of its own.
void split_by_turns(const SolveGroup& group, EventSchedule& schedule) {
  const auto turn_of = [&](size_t event) { return group.events[event].turn; };
  std::vector<Breakpoint> split;
  for (const Breakpoint& stop : schedule.breakpoints) {
    const auto events = std::span(schedule.events).subspan(stop.first_jump, stop.events);
    std::ranges::stable_sort(events, {}, turn_of);
    split.push_back({stop.when, stop.first_jump});
    for (size_t k = 0; k < events.size(); ++k) {
      if (k > 0 && turn_of(events[k]) != turn_of(events[k - 1])) {
        split.push_back(
            {.when = {stop.when.time}, .first_jump = stop.first_jump + k, .is_later_turn = true});
      }
      ++split.back().events;
    }
  }
  schedule.breakpoints = std::move(split);
}

size_t outputs_before(const SolveGroup& group, const EventSchedule& schedule,
                      const Breakpoint& stop) {
  const double time = stop.when.time, blur = schedule.span.blur;
  size_t count = std::ranges::upper_bound(group.times, time + blur) - group.times.begin();
  if (group.turns.empty() || stop.events == 0) return count;
  const size_t turn = group.events[schedule.events[stop.first_jump]].turn;
  while (count > 0 && group.times[count - 1] >= time - blur && group.turns[count - 1] > turn)
    --count;
  return count;
}

}  // namespace

TimeSpan span_of_switches(const SolveGroup& group) {
  return {group.span.start, group.settles() ? kFarFuture : group.span.end, group.span.blur};
}

Outcome plan_itinerary(const SolveGroup& group, const Vector& jump_times,
                       const std::vector<SwitchTime>& switch_times, EventSchedule& schedule) {
  schedule.span = span_of_stops(group, jump_times, switch_times);
  schedule.longest_step = group.longest_step;
  if (group.fewest_steps > 0) {
    schedule.longest_step =
        std::min(group.longest_step, schedule.span.scale() / group.fewest_steps);
  }
  const Outcome chosen = choose_events(group, jump_times, schedule);
  if (chosen != Outcome::solved) return chosen;
  merge_stops(group, jump_times, switch_times, schedule);
  if (group.events_take_turns) split_by_turns(group, schedule);
  schedule.breakpoints.push_back({{schedule.span.end}, schedule.events.size()});
  for (Breakpoint& stop : schedule.breakpoints)
    stop.outputs = outputs_before(group, schedule, stop);
  return Outcome::solved;
}

size_t step_limit(const OdeSettings& settings, const SolveGroup& group,
                  const EventSchedule& schedule, size_t usual) {
  const double forced =
      std::min((schedule.span.end - schedule.span.start) / settings.max_step, 1e9);
  const double wanted = usual + 200 * schedule.breakpoints.size() + 50 * group.times.size();
  const double stricter = settings.rtol < 1e-6 ? std::pow(1e-6 / settings.rtol, 0.2) : 1;
  return settings.max_steps.value_or(static_cast<size_t>(wanted * stricter + forced));
}

}  // namespace retrodict::impl
