#pragma once

// A reduction turns a problem into a smaller or cheaper one, and its answer back. To add one, give
// it a folder and name it in reductions.cc.

#include "problem/problem.h"

namespace retrodict::impl {

struct Suitability {
  bool suits = false;
  std::string reason;
};

struct ReductionPolicy {
  bool integrates_linear = true;
  /// Candidates that share a likelihood share their model runs, and reduced ones may not. So the
  /// linear parameters are kept where there are more sharers than this for each.
  size_t most_sharers_per_parameter = 2;
  /// Of one reduced evaluation. With more, a chain over all the parameters is quicker.
  double most_operations = 2e6;
};

/// One candidate, reduced.
class Reduced {
 public:
  virtual ~Reduced() = default;
  virtual TargetPtr target() const = 0;
  /// Verifies an answer for that target, corrects its evidence and error, and lifts its sample to
  /// all the parameters. Where it does not suit, the answer is of no use. A run that is stopped
  /// gets a thinner sample.
  virtual Suitability lift(Inference& inference, const Context& context) const = 0;
};

class Reduction {
 public:
  virtual ~Reduction() = default;
  virtual std::string name() const = 0;
  /// From the structure alone. `sharers` counts the candidates with this likelihood.
  virtual Suitability consider(const Candidate& candidate, size_t sharers,
                               const ReductionPolicy& policy) const = 0;
  virtual std::unique_ptr<Reduced> apply(const Candidate& candidate) const = 0;
};

/// In the order in which they are considered.
const std::vector<const Reduction*>& reductions();

/// Its target after the first reduction that suits it, unverified; with none, its own.
TargetPtr reduced_target(const Candidate& candidate, const ReductionPolicy& policy);

}  // namespace retrodict::impl
