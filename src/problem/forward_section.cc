#include "problem/forward_section.h"

#include <fmt/core.h>

#include "core/limits.h"
#include "problem/ode_section.h"
#include "problem/workshop.h"

namespace retrodict::impl {
namespace {

class SimulatorSection : public ForwardSection {
 public:
  SimulatorSection(const Entry& table, Workshop& workshop, Scope& scope)
      : table_(table), workshop_(workshop), scope_(scope) {
    for (const Entry& output : table.at("outputs").table()) {
      outputs_.push_back({output.key, output.count(1, kMaxElements)});
      size_ += outputs_.back().size;
      check_size(size_, output.place);
    }
    if (outputs_.empty()) table.at("outputs").place.fail("a simulator needs at least one output");
  }

  std::optional<Value> output(const std::string& name, const Place& place) override {
    size_t first = 0;
    for (const Port& port : outputs_) {
      if (port.name == name) {
        if (&scope_.whole() != &scope_) place.fail("a simulator cannot be run at new inputs");
        used_ = true;
        return Value{slice(answer(), first, port.size),
                     port.size == 1 ? Indices{} : Indices{port.size}};
      }
      first += port.size;
    }
    return std::nullopt;
  }

  bool used() const override { return used_; }

  ForwardPart finish() override {
    const Entry& list = table_.at("inputs");
    const std::vector<std::string> names = list.texts();
    if (names.empty()) list.place.fail("a simulator needs at least one input");
    SimulatorSetup setup{table_,
                         {},
                         outputs_,
                         workshop_.description.folder,
                         workshop_.setup.results,
                         workshop_.setup.workers};
    std::vector<Node> parts;
    Indices sizes;
    for (size_t k = 0; k < names.size(); ++k) {
      const Entry& entry = list.children.empty() ? list : list.children[k];
      const Value value = scope_.whole().evaluate(entry);
      if (depends_on(parts.emplace_back(value.numbers(entry.place)), {answer()})) {
        entry.place.fail("a simulator's input cannot depend on its outputs");
      }
      refuse_gaps(value);
      setup.inputs.push_back({names[k], value.size(), value.shape.empty()});
      sizes.push_back(value.size());
    }
    std::shared_ptr<ForwardModel>& model = workshop_.simulators[sizes];
    const auto& make = workshop_.description.make_model;
    if (!model) model = make ? make(setup) : make_simulator(setup);
    return {model, concatenate(parts), answer()};
  }

 private:
  Node answer() const { return workshop_.input("[simulator]", size_); }

  const Entry& table_;
  Workshop& workshop_;
  Scope& scope_;
  std::vector<Port> outputs_;
  size_t size_ = 0;
  bool used_ = false;
};

}  // namespace

const std::vector<Entry>& forward_outputs(const Entry& root) {
  if (root.find("simulator") == nullptr) return root.section("ode").section("states").table();
  if (const Entry* ode = root.find("ode")) {
    ode->key_place.fail("a problem may have [ode] or [simulator], but not both");
  }
  return root.at("simulator").at("outputs").table();
}

std::unique_ptr<ForwardSection> make_forward_section(Workshop& workshop, Scope& scope,
                                                     const std::vector<Column>& new_inputs) {
  const Entry& root = workshop.description.root;
  if (const Entry* table = root.find("simulator")) {
    return std::make_unique<SimulatorSection>(*table, workshop, scope);
  }
  const Entry* table = root.find("ode");
  return table != nullptr ? make_ode_section(*table, workshop, scope, new_inputs) : nullptr;
}

}  // namespace retrodict::impl
