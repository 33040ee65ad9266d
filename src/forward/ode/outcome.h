#pragma once

namespace retrodict::impl {

/// How a solve ended.
enum class Outcome : char {
  solved,
  open,  ///< not tried yet, or found to be stiff
  not_a_number,
  blows_up,
  too_many_steps,
  event_before_start,
  too_many_stops,
  no_steady_state,
  chatters,
  events_clash,
  bdf_failed
};

/// Of a failure, in words.
const char* cause_of(Outcome outcome);

}  // namespace retrodict::impl
