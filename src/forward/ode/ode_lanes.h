#pragma once

// Steps of an ODE solver, with a separate solve in each lane.

#include <cstddef>
#include <cstdint>

#include "forward/ode/tableaux.h"

namespace retrodict::impl {

inline constexpr std::size_t kMostOdeLanes = 32;

/// The memory of the solves in progress.
struct alignas(64) OdeLanes {
  using Row = double[kMostOdeLanes];
  /// One element of the states, or of their derivatives.
  struct alignas(64) Element {
    Row now, rate;  ///< at `time`
    Row before;     ///< at the start of the step last tried
    Row stages[kStages];
    Row peak;
    double* argument;  ///< lanes of the tape
    const double* result;
    double* jacobian_argument;
  };

  Row time, step;        ///< now, and the step to try next
  Row began, taken;      ///< the start and length of the step last tried
  Row error;             ///< of that step, where 1 is the most that is accepted
  Row stop;              ///< no step goes beyond it
  Row earliest, latest;  ///< the times that the rates may see, just inside the stops on each side
  Row cap;               ///< the longest step
  Row slight;            ///< a step so short that a state may leave 0 unchecked
  Row peak;              ///< of any state
  Row alarm;             ///< the time at which a lane next needs attention
  Row countdown;         ///< or the steps until then

  Element* elements;
  std::size_t width, size;
  std::size_t controlled;                  ///< the first elements, whose error decides the step
  double relative, absolute, own, shared;  ///< see Tolerance
  double* time_argument;
  void (*run_tape)(void* block);
  void* block;

  // For the implicit method only. Rows and columns are in the band's order, and row r holds the
  // columns r − reach … r + reach.
  void* jacobian_block;
  double* jacobian_time;
  const std::size_t* order;
  std::size_t reach;
  const double* const* jacobian;  ///< each row, then its entry for the time; then their changes
  double* factors;                ///< for each pack of lanes, each row
};

struct OdeKernels {
  /// Finds the rates at the current time and states.
  void (*begin)(OdeLanes& lanes);
  /// Each tries one step in every lane, and gives a bit for each lane that needs attention.
  std::uint64_t (*explicit_step)(OdeLanes& lanes);
  std::uint64_t (*implicit_step)(OdeLanes& lanes);
};

}  // namespace retrodict::impl
