#pragma once

// The order of a solve's events, switches and outputs.

#include "forward/ode/outcome.h"
#include "forward/ode/system.h"

namespace retrodict::impl {

/// Where to look for the group's switches.
TimeSpan span_of_switches(const SolveGroup& group);

/// `jump_times` has one for each of the group's events.
Outcome plan_itinerary(const SolveGroup& group, const Vector& jump_times,
                       const std::vector<SwitchTime>& switch_times, EventSchedule& schedule);

/// The most steps that a solve may take, where a plain one would be allowed `usual`.
size_t step_limit(const OdeSettings& settings, const SolveGroup& group,
                  const EventSchedule& schedule, size_t usual);

}  // namespace retrodict::impl
