#pragma once

#include <set>

#include "formula/graph.h"
#include "linalg/field/memo.h"
#include "problem/event_record.h"
#include "problem/problem.h"
#include "problem/sources.h"
#include "problem/target/output_precision.h"

namespace retrodict::impl {

/// What a problem is given, and the numbers by which its targets know each other.
class ProblemInputs {
 public:
  ProblemInputs(Description given, ProblemSetup options, std::vector<Warning>& warnings)
      : description(std::move(given)), setup(std::move(options)), sources(description, warnings) {}

  /// The same number for every equal list, even of another graph. Safe from several threads.
  size_t identify(const std::vector<Node>& nodes) {
    const std::scoped_lock lock(mutex_);
    return identities_.emplace(digest_of(nodes), identities_.size()).first->second;
  }

  const Description description;
  const ProblemSetup setup;
  const Sources sources;
  OutputPrecision output_precision;  ///< of its simulator
  Memo memo;                         ///< of its fields

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, size_t> identities_;
};

/// A graph on which candidates are built, so that what they have in common is worked out once.
/// Its mutex guards everything here.
struct BuildContext {
  explicit BuildContext(std::shared_ptr<ProblemInputs> given) : inputs(std::move(given)) {}

  /// The same problem and simulators on an empty graph, which is freed with its last candidate.
  std::shared_ptr<BuildContext> with_new_graph() {
    auto other = std::make_shared<BuildContext>(inputs);
    const std::scoped_lock lock(graph.mutex);
    other->simulators = simulators;
    return other;
  }

  /// The same input node for every candidate that asks with this name and size.
  Node input(const std::string& name, size_t size) { return graph.input(name, size); }
  size_t identify(const std::vector<Node>& nodes) const { return inputs->identify(nodes); }

  const std::shared_ptr<ProblemInputs> inputs;
  const Description& description = inputs->description;
  const ProblemSetup& setup = inputs->setup;
  const Sources& sources = inputs->sources;
  Graph graph;
  std::map<Indices, std::shared_ptr<ForwardModel>> simulators;  ///< by the sizes of their inputs
  std::set<const Datum*> groupings;                             ///< the columns that a `by` names
  EventRecord events;
  /// The observed names and their elements that are to count as missing.
  std::set<std::pair<std::string, size_t>> left_out;
};

}  // namespace retrodict::impl
