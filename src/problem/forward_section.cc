#include "problem/forward_section.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.h"
#include "problem/build_context.h"
#include "problem/candidate_spec.h"
#include "problem/ode_section.h"
#include "problem/petab/import.h"

namespace retrodict::impl {
namespace {

/// `observations.head = "wells.name"` stands for the names in that column, so that each row of a
/// table meets its own output in any order.
ConfigNode with_observation_names(ConfigNode table, const Sources& sources) {
  const auto observations = std::ranges::find(table.children, "observations", &ConfigNode::key);
  if (observations == table.children.end()) return table;
  for (ConfigNode& entry : observations->children) {
    if (entry.kind != ConfigNode::Kind::text) continue;
    const Datum* column = sources.find(entry.string);
    if (column == nullptr) column = sources.find_in_any_case(entry.string);
    if (column == nullptr) {
      entry.place.fail(fmt::format(
          "there is no column '{}'; give a column of observations' names, or a list of them",
          entry.string));
    }
    entry.kind = ConfigNode::Kind::list;
    for (size_t row = 0; row < column->size(); ++row) {
      entry.children.push_back(ConfigNode::of_text(column->label(row)));
    }
  }
  return table;
}

class SimulatorSection : public ForwardSection {
 public:
  SimulatorSection(const ConfigNode& table, BuildContext& build, Scope& scope)
      : table_(table), build_(build), scope_(scope) {
    for (const ConfigNode& output : table.at("outputs").table()) {
      outputs_.push_back({output.key, output.count(1, kMaxElements)});
      size_ += outputs_.back().size;
      check_size(size_, output.place);
    }
    if (outputs_.empty()) table.at("outputs").place.fail("a simulator needs at least one output");
  }

  std::optional<Operand> output(const std::string& name, const SourceLocation& place) override {
    size_t first = 0;
    for (const Port& port : outputs_) {
      if (port.name == name) {
        if (&scope_.whole() != &scope_) place.fail("a simulator cannot be run at new inputs");
        used_ = true;
        return Operand{slice(answer(), first, port.size),
                       port.size == 1 ? Indices{} : Indices{port.size}};
      }
      first += port.size;
    }
    return std::nullopt;
  }

  bool used() const override { return used_; }

  ForwardPart finish() override {
    const ConfigNode& list = table_.at("inputs");
    const std::vector<std::string> names = list.texts();
    if (names.empty()) list.place.fail("a simulator needs at least one input");
    SimulatorSetup setup{with_observation_names(table_, build_.sources),
                         {},
                         outputs_,
                         build_.description.folder,
                         build_.setup.results,
                         build_.setup.workers};
    std::vector<Node> parts;
    Indices sizes;
    for (size_t k = 0; k < names.size(); ++k) {
      const ConfigNode& entry = list.children.empty() ? list : list.children[k];
      const Operand value = scope_.whole().evaluate(entry);
      if (depends_on(parts.emplace_back(value.numbers(entry.place)), {answer()})) {
        entry.place.fail("a simulator's input cannot depend on its outputs");
      }
      refuse_gaps(value);
      setup.inputs.push_back({names[k], value.size(), value.shape.empty()});
      sizes.push_back(value.size());
    }
    std::shared_ptr<ForwardModel>& model = build_.simulators[sizes];
    const auto& make = build_.description.make_model;
    if (!model) model = make ? make(setup) : make_simulator(setup);
    return {model, concatenate(parts), answer()};
  }

 private:
  Node answer() const { return build_.input("[simulator]", size_); }

  const ConfigNode& table_;
  BuildContext& build_;
  Scope& scope_;
  std::vector<Port> outputs_;
  size_t size_ = 0;
  bool used_ = false;
};

}  // namespace

std::vector<const ConfigNode*> forward_outputs(const ConfigNode& root, const CandidateSpec& spec) {
  const ConfigNode* petab = root.find("petab");
  if (root.find("simulator") == nullptr && petab == nullptr) return ode_states(root, spec.ode);
  if (const ConfigNode* ode = spec.ode != nullptr ? spec.ode : root.find("ode"); ode && !petab) {
    ode->key_place.fail("a problem may have [ode] or [simulator], but not both");
  }
  std::vector<const ConfigNode*> outputs;
  for (const ConfigNode& output : root.at(petab ? "petab" : "simulator").at("outputs").table())
    outputs.push_back(&output);
  return outputs;
}

std::unique_ptr<ForwardSection> make_forward_section(BuildContext& build, const CandidateSpec& spec,
                                                     Scope& scope,
                                                     const std::vector<Column>& new_inputs) {
  const ConfigNode& root = build.description.root;
  if (build.description.petab) return make_petab_section(build, spec, scope, new_inputs);
  if (const ConfigNode* table = root.find("simulator")) {
    return std::make_unique<SimulatorSection>(*table, build, scope);
  }
  std::optional<OdeTable> table = read_ode_table(root, spec.ode);
  return table ? make_ode_section(std::move(*table), build, scope, new_inputs) : nullptr;
}

}  // namespace retrodict::impl
