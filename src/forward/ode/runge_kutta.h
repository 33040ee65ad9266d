#pragma once

// The 5(4) Runge-Kutta pair of Tsitouras (2011), with a separate solve in each lane.

#include <cstddef>
#include <cstdint>

namespace retrodict::impl {

inline constexpr std::size_t kStages = 7;
inline constexpr double kStageTimes[kStages] = {0, 0.161, 0.327, 0.9, 0.9800255409045097, 1, 1};
/// The last row gives the result, so the last stage is the first of the next step.
inline constexpr double kStageWeights[kStages][kStages] = {
    {},
    {0.161},
    {-0.008480655492356989, 0.335480655492357},
    {2.8971530571054935, -6.359448489975075, 4.3622954328695815},
    {5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525},
    {5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401,
     -0.028269050394068383},
    {0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081,
     2.324710524099774}};
inline constexpr double kErrorWeights[kStages] = {
    -0.00178001105222577714, -0.0008164344596567469, 0.007880878010261995, -0.1447110071732629,
    0.5823571654525552,      -0.45808210592918697,   0.015151515151515152};
/// At a share x of a step, a stage's weight is the polynomial with these terms in x … x⁴.
inline constexpr double kDenseWeights[kStages][4] = {
    {1, -2.763706197274826, 2.9132554618219126, -1.0530884977290216},
    {0, 0.1317, -0.2234, 0.1017},
    {0, 3.9302962368947516, -5.941033872131505, 2.490627285651253},
    {0, -12.411077166933676, 30.33818863028232, -16.548102889244902},
    {0, 37.50931341651104, -88.1789048947664, 47.37952196281928},
    {0, -27.896526289197286, 65.09189467479366, -34.87065786149661},
    {0, 1.5, -4, 2.5}};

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
};

struct RungeKuttaKernels {
  /// Finds the rates at the current time and states.
  void (*begin)(OdeLanes& lanes);
  /// Tries one step in every lane. Gives a bit for each lane that needs attention.
  std::uint64_t (*step)(OdeLanes& lanes);
};

}  // namespace retrodict::impl
