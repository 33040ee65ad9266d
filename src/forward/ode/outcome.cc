#include "forward/ode/outcome.h"

namespace retrodict::impl {

const char* cause_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::not_a_number:
      return "a state or a rate of the ODE is not a finite number";
    case Outcome::blows_up:
      return "the ODE's solution blows up";
    case Outcome::too_many_steps:
      return "the ODE solver ran out of steps (max_steps in [ode] allows more)";
    case Outcome::event_before_start:
      return "an event falls before the ODE's start";
    case Outcome::too_many_stops:
      return "the ODE's rates switch more than a million times";
    case Outcome::no_steady_state:
      return "the ODE reaches no steady state (a running total never does; if it is only slow "
             "to settle, max_steps in [ode] allows more steps)";
    case Outcome::chatters:
      return "the ODE's events chatter: a 'when' turns true again and again, with next to no time "
             "between";
    case Outcome::events_clash:
      return "two events set one variable at one moment, and their order matters; make them one "
             "event";
    default:
      return "the stiff ODE solver could not keep its error within rtol";
  }
}

}  // namespace retrodict::impl
