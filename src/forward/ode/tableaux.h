#pragma once

// The coefficients of the two one-step methods. A step of length h from y has stages kᵢ, and stage
// i evaluates the rates at y + h Σⱼ weights[i][j] kⱼ. The last row gives the result, so that the
// last stage is the first of the next step. The step's error is h Σⱼ errors[j] kⱼ.

#include <cstddef>

namespace retrodict::impl {

inline constexpr std::size_t kStages = 7;

/// The explicit 5(4) Runge-Kutta pair of Tsitouras (2011). Each kᵢ is the rate itself.
struct Tsitouras {
  static constexpr bool kImplicit = false;
  static constexpr double kTimes[kStages] = {0, 0.161, 0.327, 0.9, 0.9800255409045097, 1, 1};
  static constexpr double kWeights[kStages][kStages] = {
      {},
      {0.161},
      {-0.008480655492356989, 0.335480655492357},
      {2.8971530571054935, -6.359448489975075, 4.3622954328695815},
      {5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525},
      {5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401,
       -0.028269050394068383},
      {0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081,
       2.324710524099774}};
  static constexpr double kErrors[kStages] = {
      -0.00178001105222577714, -0.0008164344596567469, 0.007880878010261995, -0.1447110071732629,
      0.5823571654525552,      -0.45808210592918697,   0.015151515151515152};
  /// At a share x of a step, a stage's weight is the polynomial with these terms in x … x⁴.
  static constexpr double kDense[kStages][4] = {
      {1, -2.763706197274826, 2.9132554618219126, -1.0530884977290216},
      {0, 0.1317, -0.2234, 0.1017},
      {0, 3.9302962368947516, -5.941033872131505, 2.490627285651253},
      {0, -12.411077166933676, 30.33818863028232, -16.548102889244902},
      {0, 37.50931341651104, -88.1789048947664, 47.37952196281928},
      {0, -27.896526289197286, 65.09189467479366, -34.87065786149661},
      {0, 1.5, -4, 2.5}};
  /// That weight over x.
  static constexpr double dense_weight(std::size_t stage, double x) {
    const double* terms = kDense[stage];
    return terms[0] + x * (terms[1] + x * (terms[2] + x * terms[3]));
  }
};

/// The L-stable 4(3) Rosenbrock method RODAS of Hairer and Wanner (1996). With J the Jacobian of
/// the rates f, (I/γ − hJ) kᵢ = f + Σⱼ couplings[i][j] kⱼ + h drifts[i] ∂f/∂t.
struct Rodas {
  static constexpr bool kImplicit = true;
  static constexpr double kGamma = 0.25;
  static constexpr double kTimes[kStages] = {0, 0.386, 0.21, 0.63, 1, 1, 1};
  static constexpr double kWeights[kStages][kStages] = {
      {},
      {1.544},
      {0.9466785280815826, 0.2557011698983284},
      {3.314825187068521, 2.896124015972201, 0.9986419139977817},
      {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895},
      {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1},
      {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1, 1}};
  static constexpr double kErrors[kStages] = {0, 0, 0, 0, 0, 1, 0};
  static constexpr double kCouplings[kStages][kStages] = {
      {},
      {-5.6688},
      {-2.430093356833875, -0.2063599157091915},
      {-0.1073529058151375, -9.594562251023355, -20.47028614809616},
      {7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616},
      {8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
       -6.058818238834054}};
  static constexpr double kDrifts[kStages] = {0.25, -0.1043, 0.1035, -0.0362};
  /// At a share x of a step, a stage's weight is x (its last + (1 − x)(first row + x second row)).
  static constexpr double kDense[2][kStages] = {
      {10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823,
       1.025137723295662},
      {-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386,
       -6.594389125716872}};
  /// That weight over x.
  static constexpr double dense_weight(std::size_t stage, double x) {
    return kWeights[kStages - 1][stage] + (1 - x) * (kDense[0][stage] + x * kDense[1][stage]);
  }
};

}  // namespace retrodict::impl
