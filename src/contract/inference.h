#pragma once

// What a method is given, and what it gives back for one candidate.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "contract/diagnostic.h"
#include "contract/summaries.h"
#include "core/budget.h"
#include "core/config_node.h"
#include "core/random.h"

namespace retrodict::impl {

struct Context {
  Budget& budget;
  Random random;                    ///< this method's and candidate's own stream
  std::optional<double> tolerance;  ///< for a log evidence's error, where the user set one
  double ess = 2000;
  bool thrifty = false;
  bool ranking = false;  ///< there are rival candidates, so an evidence is needed
  size_t threads = 1;    ///< for sizing work only: results must not depend on it
  ConfigNode options;    ///< the table [run.METHOD]
};

inline constexpr double kDefaultTolerance = 0.01;

struct Estimate {
  double value = kNaN;
  double error = kNaN;  ///< one standard error
};

/// Points that stand for a posterior, in the user's own parameters.
struct Sample {
  enum class Kind {
    independent,
    chains,      ///< `groups` Markov chains of equal length, one after another
    replicates,  ///< `groups` independent populations of equal size, one after another
    quadrature   ///< nodes of a rule: no Monte Carlo error
  };
  Matrix parameters;
  Vector weights;         ///< summing to 1; empty for equal weights
  Vector log_likelihood;  ///< empty where the model was not run at these points
  Kind kind = Kind::independent;
  size_t groups = 1;
};

struct Optimum {
  Vector values;
  Vector errors;      ///< NaN where a parameter is on a bound or is not identified
  Matrix covariance;  ///< may be empty
  double log_likelihood = kNaN;
  double log_prior = kNaN;
};

/// A Gaussian or a mixture of them, as fitted.
struct Fit {
  std::string coordinates;  ///< in words: what the means and covariances are of
  Vector weights;
  std::vector<Vector> means;
  std::vector<Matrix> covariances;
};

struct Audit {
  double distance = kNaN;
  double pareto_k = kNaN;
  double ess = kNaN;
  size_t evaluations = 0;
  Sample corrected;
};

/// A figure by iteration, such as an objective, a temperature or an acceptance rate.
struct Trace {
  std::string name;
  Vector values;
};

/// The trace of log(true / emulated likelihood), at each run that verified an emulator.
inline constexpr const char* kVerificationTrace = "true_minus_emulated";

/// One choice that `auto` made.
struct Decision {
  std::string step, choice, reason;

  std::string line(const std::string& subject) const {
    return subject + ": " + step + ": " + choice + " (" + reason + ")";
  }
};

/// What a method found of the parameters that it integrated out and of the quantities derived from
/// them, where there are too many for its sample to hold. The candidate that is summarised, which
/// may be a stand-in, has only the other parameters.
struct Integrated {
  /// Equally weighted draws of those others, a multiple of 4 in number: the rows of draws.csv.
  Matrix parameters;
  std::vector<Quantity> quantities;  ///< the elements that are to be listed
  Matrix values;                     ///< a row for each of them, and a column for each draw
  Vector log_likelihood, log_prior;  ///< of the whole model at each draw; may be empty
  std::vector<VectorSummary> vectors;
  Matrix whole;  ///< some draws of all the parameters, for predictions; may be empty
};

struct Inference {
  std::string route;
  std::optional<Estimate> log_evidence;    ///< only with a standard error that can be believed
  double approximate_log_evidence = kNaN;  ///< in its place: Laplace's figure, or a rough estimate
  Sample sample;                           ///< empty for an optimiser, or where nothing is known
  bool approximate_sample = false;         ///< it is from a fit that nothing has checked
  std::optional<double> ess;               ///< where it is not that of the sample's weights
  /// Where the posterior is Gaussian and known exactly: the parameters' means and their sds.
  Vector exact_means, exact_sds;
  /// The share of the prior that may drain to modes which the search has not seen.
  double unsearched = kNaN;
  std::vector<Optimum> optima;  ///< the best first
  std::optional<Fit> fit;
  std::optional<Audit> audit;
  NamedValues diagnostics;
  std::vector<Trace> traces;
  std::vector<Decision> decisions;
  std::vector<Diagnostic> warnings;
  // Set where a penalised prior has been normalised.
  double log_penalty_constant = 0;
  Matrix prior_draws;
  std::optional<Integrated> integrated;

  bool flagged() const;
};

}  // namespace retrodict::impl
