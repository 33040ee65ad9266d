#pragma once

// p(y | φ): the likelihood of the shared parameters, with the effects integrated out.

#include <memory>

#include "core/random.h"

namespace retrodict::impl::groups {

/// Gaussian fits to the effects at one φ, from which those at a nearby one start.
struct Conditional {
  virtual ~Conditional() = default;
};
using ConditionalPtr = std::shared_ptr<const Conditional>;

/// Smooth and cheap but biased: for the search.
struct Approximation {
  double log_likelihood = -kInfinity;
  Vector changes;  ///< at each nudged φ
  ConditionalPtr conditional;
};

/// What starts from all over the effects' prior have found.
struct ModeSurvey {
  ConditionalPtr conditional;
  double missed = 0;     ///< the log of the mass that they found, over that known before
  bool complete = true;  ///< false: there are more modes than a Conditional can hold
};

struct RuleChoice {
  size_t level = 0;      ///< each halves the variance or better, for up to twice the cost
  bool smooth = false;   ///< converge the fits, so that one random stream gives a smooth function
  bool surveys = false;  ///< seek the effects' modes afresh
  bool refits = true;    ///< false: the fits only follow their responses
  size_t draws = 0;
  double corrected_share =
      1;  ///< of the integrals with draws, where a true run corrects an emulator
};

/// Its exponential is unbiased, so importance sampling on it is exact and counts its error (Tran,
/// Scharth, Pitt and Kohn 2013).
struct Integral {
  double log_likelihood = -kInfinity;
  Vector parts;  ///< independent estimates that add up to it, but for a constant
  /// With draws: their effects, and the log-likelihood of the whole model at each.
  Matrix effects;
  Vector draw_log_likelihoods;
  double correction = 0;    ///< with draws: what true runs add to the figure of an emulated model
  double failed_share = 0;  ///< of the likely values of the effects, where the model gave no number
};

/// Safe to use from several threads. Its calls count against the budget, and throw Stopped.
class Marginal {
 public:
  virtual ~Marginal() = default;
  /// `near` may be null.
  virtual Approximation approximate(const Vector& shared, const Matrix& nudged,
                                    const Conditional* near) const = 0;
  virtual ModeSurvey survey(const Vector& shared, const Conditional& near, Random random) const = 0;
  /// Fits at the first column of `shared`, with their linear responses to φ, as measured at the
  /// other columns. Null where that would be of no use.
  virtual ConditionalPtr with_responses(const Matrix& /*shared*/,
                                        const Conditional& /*near*/) const {
    return nullptr;
  }
  virtual Integral integrate(const Vector& shared, const Conditional& near, const RuleChoice& rule,
                             Random random) const = 0;

  /// The effects' values at the centre of their fit.
  virtual Vector centre(const Vector& shared, const Conditional& fitted) const = 0;

  virtual double nanoseconds(const RuleChoice& rule) const = 0;
  /// Of an approximation with that many nudges.
  virtual double step_nanoseconds(size_t nudges) const = 0;
  virtual double survey_nanoseconds() const { return nanoseconds({.surveys = true}); }
  /// The draws of one integral that are as good as independent.
  virtual size_t most_draws() const { return SIZE_MAX; }
  /// In words.
  virtual std::string describe(const RuleChoice& rule) const = 0;
};

}  // namespace retrodict::impl::groups
