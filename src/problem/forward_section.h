#pragma once

// [ode] and [simulator]: the sections whose names are the outputs of a ForwardModel.

#include "forward/forward_model.h"
#include "problem/language/scope.h"

namespace retrodict::impl {

struct BuildContext;
struct CandidateSpec;

/// A ForwardModel's place in a graph: `outputs` is an input node that stands for its answer to
/// `inputs`, which is a function of the parameters.
struct ForwardPart {
  std::shared_ptr<ForwardModel> model;
  Node inputs, outputs;
  /// Any further nodes that say which model it is. Candidates share model runs only if these are
  /// equal, so build them from BuildContext::input.
  std::vector<Node> identity;
};

/// One section, as one scope sees it: a candidate's main scope, or that of a prediction.
class ForwardSection {
 public:
  virtual ~ForwardSection() = default;
  /// The value of a state or an output; nothing for any other name. It is asked for every name
  /// that the scope looks up.
  virtual std::optional<Operand> output(const std::string& name, const SourceLocation& place) = 0;
  /// Whether `output` has given a value.
  virtual bool used() const = 0;
  /// Called after the formulas that use the outputs have been evaluated.
  virtual ForwardPart finish() = 0;
};

/// The entries that declare the outputs; none where the candidate has neither section.
std::vector<const ConfigNode*> forward_outputs(const ConfigNode& root, const CandidateSpec& spec);

/// Null where the candidate has neither section. It does not use the scope until it is first asked.
std::unique_ptr<ForwardSection> make_forward_section(BuildContext& build, const CandidateSpec& spec,
                                                     Scope& scope,
                                                     const std::vector<Column>& new_inputs = {});

}  // namespace retrodict::impl
