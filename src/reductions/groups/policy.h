#pragma once

// Every threshold by which group effects are integrated out (docs/groups.md). Noise is the sd of an
// estimate of the log marginal likelihood. Costs are judged from the model's size, and never timed.

#include <cstddef>

namespace retrodict::impl::groups {

// What is reduced
inline constexpr size_t kLeastUnits = 4;      ///< a shorter vector stays with the shared parameters
inline constexpr size_t kMostUnreduced = 12;  ///< parameters, which the routes manage as they are
inline constexpr size_t kMostShared = 30;     ///< with more left over, a chain on all is quicker
inline constexpr size_t kMostCoupled = 8;     ///< effects in one group, or in one crossed term
inline constexpr size_t kMostDenseLinear =
    24;  ///< effects, for the dense closed form to be quicker
/// With nothing else random, the dense closed form needs only one factorisation.
inline constexpr size_t kMostExactLinear = 1500;
inline constexpr size_t kMostChainedEffects =
    1000;  ///< with more, a bridge is slow to give an evidence
inline constexpr size_t kMostFactorValues = 100'000'000;  ///< 800 MB

// The search for the shared parameters
inline constexpr double kSearchTolerance = 0.05;  ///< of the log density: 0.3 sd from the top
inline constexpr size_t kMostSearchSteps = 200, kMostScoutingSteps = 50;
inline constexpr size_t kLeastStarts = 3, kMostStarts = 12;
inline constexpr size_t kLeastLaterStarts = 1;  ///< beside those at the last candidate's modes
/// Groups of several effects that are not Gaussian often have a mirror image, as when a drug's
/// rates of absorption and elimination change places.
inline constexpr size_t kLeastNonlinearStarts = 6;
/// Gaussian effects whose step costs more are so many that their spreads have but one mode.
inline constexpr double kLoneStartNanoseconds = 2e7;
inline constexpr size_t kMostAnchoredModes = 8;
inline constexpr double kStartsNanoseconds = 3e5;  ///< for one step of all the starts
/// Where steps are dear, a sample of the groups is searched first, of about this cost for a step.
inline constexpr double kScoutingNanoseconds = 5e4;
inline constexpr double kScoutingTolerance = 0.05;  ///< of the sample's own log density
inline constexpr size_t kLeastScoutingGroups = 20, kLeastStride = 4;

// The groups' own modes
inline constexpr size_t kGroupStarts = 8, kFewGroupStarts = 4;
/// A dearer survey has few starts. With many groups it is then made only at the shared parameters'
/// mode, from which they stray little.
inline constexpr double kDearSurveyNanoseconds = 1e8;
inline constexpr size_t kMostGroupModes = 3;
/// Prior draws for those starts are spread this much wider, to reach a mode out at the data.
inline constexpr double kStartInflation = 1.7;
inline constexpr size_t kSurveyedDraws = 4;  ///< of the posterior, where they are sought again
/// Seeking them at every value of the shared parameters may cost this much.
inline constexpr double kSurveyNanoseconds = 1e6;

// The rules
/// Over the tolerance: 500 values of the shared parameters then average the noise to 0.7 of that.
inline constexpr double kNoisePerTolerance = 16;
inline constexpr double kMostWantedNoise = 0.4;  ///< more would skew the weights
inline constexpr double kMostNoise = 1;          ///< at which a third of the draws still count
/// The planner fits its proposals to the log density, so a cheap rule is made all but exact.
inline constexpr double kQuietNoise = 0.003, kQuietNanoseconds = 2e4;
/// Beyond the first, more points do as well as more nodes; beyond the second, a chain does better.
inline constexpr double kDearRuleNanoseconds = 2e7, kMostRuleNanoseconds = 2e8;
inline constexpr size_t kMostLevel = 14;  ///< about a thousand nodes, or 16,000 annealing steps
/// Of the nodes in the bulk of a group's posterior. More, and failures border on it.
inline constexpr double kMostFailedShare = 1e-4;

// ODEs
/// True runs correct the emulator at a share of the points, so as to add about this much noise.
inline constexpr double kCorrectionNoise = 0.1, kLeastCorrectedShare = 0.25;
inline constexpr double kScoutingNoise = 1;  ///< of an emulator that only serves the search
inline constexpr size_t kFirstTerms = 24, kMostTerms = 384;
inline constexpr double kTrainingReach = 2.8;  ///< in sds, beyond a group's typical radius
inline constexpr double kFinalWidening = 1.3;  ///< of the shared parameters' Laplace fit, likewise
inline constexpr size_t kEmulatorProbes = 8;
inline constexpr double kLeastModeWeight =
    0.01;  ///< of an error there: the mode may be heavier than it seems

// Quasi-random sampling of the shared parameters
/// With fewer groups the posterior may have arms, which only the planner's proposals follow.
inline constexpr size_t kLeastRegularGroups = 30;
inline constexpr double kPlannerNanoseconds = 1e4;  ///< a cheaper rule leaves it to the planner
/// Where the planner would take many seconds, so few will do. The weights' tail must then show an
/// arm.
inline constexpr size_t kLeastDearGroups = 10;
inline constexpr double kDearPlannerNanoseconds = 5e4;
inline constexpr double kNegligibleModeShare = 1e-4;  ///< by Laplace's estimate; it is left out

}  // namespace retrodict::impl::groups
