#pragma once

// Whether a table of events fits the observations: in its groups, and in its times.

#include "problem/ode_context.h"

namespace retrodict::impl {

/// How a column of events' times is written otherwise than the observations' are, if it is.
std::optional<std::string> find_other_time_form(const OdeContext& context, const Datum& times);

/// Once every solve has been read. Makes remarks, and throws InputError for an event of no group.
void check_event_tables(OdeContext& context);

}  // namespace retrodict::impl
