#pragma once

// Several methods on one problem, each set against a reference run.

#include "contract/result.h"

namespace retrodict::impl {

struct MethodTrial {
  enum class Verdict {
    agrees,
    differs,  ///< it passed its own checks, yet is not the reference's answer
    flagged,
    optimum,  ///< a point, with no posterior to compare
    refused
  };
  std::string method;
  Verdict verdict = Verdict::refused;
  std::string reason;  ///< for any verdict but `agrees` and `optimum`
  size_t evaluations = 0;
  double seconds = kNaN;
  std::string selected;  ///< the candidate that it chose, if any

  // These are of the candidate that the reference chose.
  Estimate log_evidence;
  double ess = kNaN;
  double distance = kNaN;  ///< the largest Kolmogorov distance between a parameter's marginals
  Matrix draws;            ///< a row for each parameter
};

struct Comparison {
  std::string title;
  std::uint64_t seed = 1;
  size_t candidates = 1;
  std::vector<std::string> parameters;
  MethodTrial reference;  ///< `agrees`, unless it was flagged
  std::vector<MethodTrial> trials;
  bool interrupted = false;

  bool reliable() const {
    return reference.verdict == MethodTrial::Verdict::agrees && !interrupted;
  }
};

}  // namespace retrodict::impl
