#pragma once

// The coefficients of the two one-step methods. A step of length h from y has stages kᵢ, and stage
// i evaluates the rates at y + h Σⱼ weights[i][j] kⱼ. The last row gives the result, so that the
// last stage is the first of the next step. The step's error is h Σⱼ errors[j] kⱼ.

#include <cstddef>

namespace retrodict::impl {

inline constexpr std::size_t kMostStages = 9;

/// The explicit 5(4) Runge-Kutta pair of Tsitouras (2011). Each kᵢ is the rate itself.
struct Tsitouras {
  static constexpr bool kImplicit = false;
  static constexpr std::size_t kStages = 7;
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

/// The L-stable 5(4) Rosenbrock method Rodas5P of Steinebach (2023). With J the Jacobian of the
/// rates f, (I/γ − hJ) kᵢ = f + Σⱼ couplings[i][j] kⱼ + h drifts[i] ∂f/∂t.
struct Rodas {
  static constexpr bool kImplicit = true;
  static constexpr std::size_t kStages = 9;
  static constexpr double kGamma = 0.21193756319429014;
  static constexpr double kTimes[kStages] = {
      0, 0.6358126895828704, 0.4095798393397535, 0.9769306725060716, 0.4288403609558664, 1, 1, 1,
      1};
  static constexpr double kWeights[kStages][kStages] = {
      {},
      {3},
      {2.849394379747939, 0.45842242204463923},
      {-6.954028509809101, 2.489845061869568, -10.358996098473584},
      {2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641},
      {-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
       0.030198172008377946},
      {-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
       0.030198172008377946, 1},
      {-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
       0.030198172008377946, 1, 1},
      {-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
       0.030198172008377946, 1, 1, 1}};
  static constexpr double kErrors[kStages] = {0, 0, 0, 0, 0, 0, 0, 1, 0};
  static constexpr double kCouplings[kStages][kStages] = {
      {},
      {-14.155112264123755},
      {-17.97296035885952, -2.859693295451294},
      {147.12150275711716, -1.41221402718213, 71.68940251302358},
      {165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306},
      {24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125,
       -0.6610691825249471},
      {30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783,
       -19.097331116725623, -28.087943162872662},
      {37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047,
       -40.06618937091002, -54.66780262877968, -9.48861652309627}};
  static constexpr double kDrifts[kStages] = {0.21193756319429014, -0.42387512638858027,
                                              -0.3384627126235924, 1.8046452872882734,
                                              2.325825639765069};
  /// At a share x of a step, a stage's weight is x (its last + (1 − x) p), where the polynomial p
  /// has these terms in 1, x and x².
  static constexpr double kDense[3][kStages] = {
      {25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204,
       0.524948541321073, 1.1241088310450404, 0.4272876194431874, -0.17202221070155493},
      {-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796,
       20.176138334709044, 15.98066361424651, -6.789040303419874, -6.710236069923372},
      {11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643,
       -52.072871366152654, -59.78993625266729, -0.15582684282751913, 4.883087185713722}};
  /// That weight over x.
  static constexpr double dense_weight(std::size_t stage, double x) {
    return kWeights[kStages - 1][stage] +
           (1 - x) * (kDense[0][stage] + x * (kDense[1][stage] + x * kDense[2][stage]));
  }
};

}  // namespace retrodict::impl
