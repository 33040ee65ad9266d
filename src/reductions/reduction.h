#pragma once

// A reduction turns a problem into a smaller or cheaper one, and its answer back. To add one, give
// it a folder and name it in reductions.cc.

#include "contract/findings.h"
#include "modes/search.h"
#include "problem/problem.h"
#include "reductions/emulator/policy.h"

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
  bool integrates_groups = true;
  bool emulates = false;
  EmulatorPolicy emulator;
};

/// A target for the planner's routes.
struct Subproblem {
  std::string name;
  TargetPtr target;
  Matrix starts;                 ///< for its search, as parameters
  std::optional<Search> search;  ///< where the reduction has made that itself
};

/// The run's own policy; or that for a model which is cheap whatever the run's is, for a rough
/// answer or a final one.
enum class Effort { as_asked, rough, final };
using RouteSolver = std::function<Findings(const std::vector<Subproblem>&, const Context&, Effort)>;

struct Reduced {
  explicit Reduced(size_t count)
      : findings(count), verdicts(count), starts(count), notes(count), stand_ins(count) {}
  Findings findings;
  /// Where one does not suit, its answer is of no use, and the whole problem is solved from its
  /// `starts`.
  std::vector<Suitability> verdicts;
  std::vector<Matrix> starts;
  std::vector<std::vector<Diagnostic>> notes;  ///< for whichever answer stands
  std::vector<CandidatePtr> stand_ins;  ///< for summaries and plots; null for the candidate itself
};

class Reduction {
 public:
  virtual ~Reduction() = default;
  virtual std::string name() const = 0;
  /// From the structure alone. `sharers` counts the candidates with this likelihood.
  virtual Suitability consider(const Candidate& candidate, size_t sharers,
                               const ReductionPolicy& policy) const = 0;
  /// Reduces, solves, verifies, and lifts the answers back to all the parameters. It does not throw
  /// Stopped.
  virtual Reduced solve(const std::vector<CandidatePtr>& candidates, const Context& context,
                        const ReductionPolicy& policy, const RouteSolver& solver) const = 0;
  /// The reduced target, where that takes no model runs to make; otherwise null.
  virtual TargetPtr marginal(const Candidate& /*candidate*/) const { return nullptr; }
};

/// In the order in which they are considered.
const std::vector<const Reduction*>& reductions();

/// Its target after the first reduction that suits it, unverified; with none, its own.
TargetPtr reduced_target(const Candidate& candidate, const ReductionPolicy& policy);

}  // namespace retrodict::impl
