#pragma once

// Every threshold by which a field is solved (docs/fields.md). Work is in nanoseconds as foreseen
// from sizes, and is never measured.

#include "core/matrix.h"

namespace retrodict::impl::field_policy {

// Drawing the field back
inline constexpr double kDrawingWork = 2e10;  ///< for the draws that quantities are summarised from
inline constexpr double kMappingWork = 2e9;   ///< for further values of θ, and for thinned draws
inline constexpr size_t kLeastDraws = 32, kLeastComponents = 8, kMostComponents = 32;
inline constexpr size_t kLeastCheapDraws = 10'000;  ///< of a few functionals of one Gaussian

/// A map that takes so many times its fit waits until every candidate has its evidence.
inline constexpr double kSlowMap = 10;

// The other parameters of a linear model
/// A lattice takes hundreds of evaluations in so few dimensions, where sampling takes thousands.
inline constexpr size_t kMostLatticeDimension = 2;
inline constexpr double kLeastLatticeNanoseconds = 2e6;
inline constexpr double kLatticeEss = 12;  ///< along each dimension: nodes a third of an sd apart

// Laplace fits
inline constexpr size_t kMostDirections = 400;
inline constexpr size_t kMostUncheckedDirections = 2000;  ///< for `map`, which nothing corrects
/// The information that the data have on the directions left out. It bounds an sd's error at 10%.
inline constexpr double kMostNeglected = 0.2;
inline constexpr size_t kPlannedLinearisations = 4;  ///< on a budget, where they take differences
inline constexpr size_t kRunsBetweenLinearisations = 20;
inline constexpr double kWeightyMode = 7;  ///< in log evidence: a rival this near the fit counts
inline constexpr double kSameMode = 3;     ///< in the fit's sds

// The reference
inline constexpr size_t kRefinements = 4;
inline constexpr size_t kRefiningDraws = 128, kFewRefiningDraws = 48;
inline constexpr size_t kMostWhitened = 5000;  ///< elements: the factor then fills 200 MB

// Annealing
inline constexpr size_t kLeastCorrectingRuns = 2500;
inline constexpr size_t kPilotParticles = 24, kTrialParticles = 32;
inline constexpr double kPilotIncrement = 0.25;  ///< the sd of the log weight that one step adds
/// Of the log weights. The runs for a given error grow as (eᵛ − 1) / v. Near 1, a few particles in
/// a thousand that were caught in a tail of the posterior can hold a tenth of the weight.
inline constexpr double kWantedVariance = 0.4, kMostVariance = 0.7;
inline constexpr double kMostPlainVariance = 1.4;  ///< for `laplace`, which cannot anneal
inline constexpr double kPilotShortfall = 1.5;  ///< its particles' variance, over what it foresees
inline constexpr double kWantedAcceptance = 0.85, kWantedBlindAcceptance = 0.4;
inline constexpr double kFriction = 1;  ///< the velocity forgets at this rate, for each radian
inline constexpr size_t kMostSteps = 20'000, kMostTrials = 3;
/// The weights' effective size at which their own error can be believed. Beyond it, draws come more
/// cheaply from moving the particles on.
inline constexpr double kLeastWeighingEss = 50;
inline constexpr size_t kMostMovingValues = 20'000'000;  ///< in the offsets of those particles
inline constexpr size_t kWatchedOfEach = 8;  ///< elements of the field, and of its quantities
/// Times the draws that meet the targets, for a heavy tail.
inline constexpr double kMostOverrun = 4;
inline constexpr double kMostFailedShare = 0.01;

// The other parameters of a nonlinear model
inline constexpr size_t kParticlesPerTheta = 4, kThetaPilotParticles = 12;
inline constexpr size_t kMostThetaPilotSteps = 400;
inline constexpr size_t kThetaRound = 24, kMostThetaRounds = 6;
inline constexpr double kFitThetaShare = 0.3;  ///< a round's effective share, which ends them
/// The proposal: the fit, with heavy tails; the same, far wider; and the prior, which bounds
/// weights.
inline constexpr double kThetaTailShare = 0.5, kThetaWidening = 1.15, kThetaFarWidening = 3;
inline constexpr double kThetaWideShare = 0.12, kThetaPriorShare = 0.08;
inline constexpr double kNegligibleTheta = 8;    ///< in log weight: no annealing is spent on it
inline constexpr double kMostLaplaceGrowth = 4;  ///< of its error, from the best θ to any of weight

}  // namespace retrodict::impl::field_policy
