#pragma once

// Everything that a run found. A number that is not known is NaN, and is written as null.

#include "contract/inference.h"

namespace retrodict::impl {

/// Equally weighted draws: `chains` runs of equal length, one after another.
struct Draws {
  /// A row for each of `posterior`: the random parameters, then the fixed, then the derived.
  Matrix values;
  Vector log_likelihood;
  Vector log_prior;
  size_t chains = 4;
};

/// Leave-one-out cross-validation.
struct Loo {
  double elpd = kNaN;  ///< Σ log p(observation | all the others)
  double se = kNaN;    ///< of that sum, over the data
  double mcse = kNaN;  ///< NaN where some term could not be vouched for
  size_t refits = 0;   ///< the observations for which reweighting would not do
  Vector pointwise;    ///< the terms, for the observations that are not missing
};

struct CandidateResult {
  std::string name;
  std::string family;  ///< the name without the values of `each`
  NamedValues each;
  NamedValues tuned;
  std::string route;
  double prior_belief = kNaN;
  Estimate posterior_belief, log_evidence, log_bayes_factor;
  double prior_odds_to_win = kNaN;
  double approximate_log_evidence = kNaN;  ///< only where there is no log evidence
  bool approximate_posterior = false;      ///< see Inference
  double unsearched = kNaN;                ///< see Inference
  double ess = kNaN;

  std::vector<std::string> parameters;  ///< the random ones: the order of covariances and optima
  Indices determined;  ///< those of them that are not free, such as the last of a simplex
  std::vector<Quantity> posterior;
  Matrix covariance;  ///< empty above 200 parameters
  std::vector<Quantity> predictions, fitted;
  Draws draws;

  std::vector<Optimum> optima;
  std::optional<Fit> fit;
  std::optional<Audit> audit;  ///< its sample is dropped once summarised
  std::vector<Quantity> audit_posterior;
  NamedValues diagnostics;
  std::vector<Trace> traces;
  std::vector<Decision> decisions;

  /// The log evidence along one tuned value, the others staying at their best.
  struct Profile {
    std::string name;
    Vector values, log_evidence;
  };
  std::vector<Profile> profiles;
  Matrix prior_draws;      ///< only of a penalised prior, which takes a run of its own to draw from
  std::optional<Loo> loo;  ///< where it was asked for
  /// The long vectors and the fields. Those that its sample held are in `posterior` too.
  std::vector<VectorSummary> vectors;
};

/// The points at which the model failed for one cause.
struct Failure {
  std::string cause;
  size_t count = 0;
  NamedValues example;
};

struct Result {
  std::string title;
  std::string problem_name;  ///< the file's name as given, if there was one
  std::string problem_text;
  std::string method;
  std::uint64_t seed = 1;
  double seconds = 0;
  std::vector<Warning> warnings;
  Evaluations evaluations;
  std::vector<Failure> failures;

  std::vector<CandidateResult> candidates;
  std::optional<size_t> selected;
  std::optional<size_t> favoured;  ///< by the best figures, approximate or not
  Indices tied_with;
  std::vector<Quantity> posterior, predictions, fitted;  ///< averaged by posterior belief
  /// The columns of [predict], as text, a row for each prediction.
  std::vector<std::pair<std::string, std::vector<std::string>>> prediction_inputs;
  std::vector<VectorSummary> vectors;  ///< averaged by posterior belief
  std::optional<std::string> loo_by;   ///< the column whose groups were left out whole

  bool reliable() const {
    for (const Warning& warning : warnings) {
      if (warning.flags) return false;
    }
    return true;
  }
};

/// The positions, among a candidate's parameters, of those that its target has.
Indices free_parameters(const CandidateResult& candidate);
/// Those rows of its draws, or of an optimum.
Matrix free_rows(const CandidateResult& candidate, const Matrix& values);

/// The positions of the quantities that summary.json and draws.csv list: all but the elements of
/// long vectors.
Indices listed_rows(std::span<const Quantity> quantities,
                    const std::vector<VectorSummary>& vectors);
/// Those of a candidate that have draws.
Indices drawn_rows(const CandidateResult& candidate);

/// The candidates by falling posterior belief, or else by their best figures.
Indices by_belief(const Result& result);

}  // namespace retrodict::impl
