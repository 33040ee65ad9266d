#pragma once

// Steps of an ODE solver, with a separate solve in each lane.

#include <cstddef>
#include <cstdint>

#include "forward/ode/tableaux.h"

namespace retrodict::impl {

inline constexpr std::size_t kLeastOdeLanes = 8, kMostOdeLanes = 32;

/// The memory of the solves in progress.
struct alignas(64) OdeLanes {
  using Row = double[kMostOdeLanes];
  /// One element of the states, or of their derivatives.
  struct alignas(64) Element {
    Row now, rate;  ///< at `time`
    Row before;     ///< at the start of the step last tried
    Row stages[kMostStages];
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

  // For the implicit method only.
  struct alignas(64) Strip {
    double lanes[kLeastOdeLanes];
  };
  struct Plan {  ///< see Elimination
    const std::uint32_t *order, *row_starts, *columns, *diagonals, *product_starts, *products;
  } plan;
  void* jacobian_block;
  double* jacobian_time;
  const double* const* jacobian;  ///< each entry, then each row's for the time; then their changes
  Strip* factors;                 ///< for each strip of lanes, one for each of those
  Strip* unknowns;                ///< working memory, one for each element
};

struct OdeKernels {
  /// Finds the rates at the current time and states.
  void (*begin)(OdeLanes& lanes);
  /// Each tries one step in every lane, and gives a bit for each lane that needs attention.
  std::uint64_t (*explicit_step)(OdeLanes& lanes);
  std::uint64_t (*implicit_step)(OdeLanes& lanes);
};

}  // namespace retrodict::impl
