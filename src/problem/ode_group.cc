#include "problem/ode_group.h"

#include <fmt/core.h>

#include <cmath>

#include "core/limits.h"
#include "problem/ode_events.h"
#include "problem/ode_steady.h"

namespace retrodict::impl {
namespace {

/// Reads a solve's start, initial values and rates.
class GroupReader {
 public:
  GroupReader(OdeContext& context, SolveScopes& scopes)
      : context_(context), scopes_(scopes), graph_(context.build.graph) {}

  /// With no start given, it reads that too.
  OdeGroup read(std::optional<double> start = std::nullopt) {
    if (start) group_.start = *start;
    if (!start) read_start();
    const std::vector<ConfigNode>& states = context_.table.at("states").table();
    for (const ConfigNode& state : states) read_initial(state);
    scopes_.reveal_states();
    std::set<std::string>& read = context_.whole.names().read;
    for (const ConfigNode& state : states) {
      const bool was_read = read.contains(state.key);
      group_.rates.push_back(scopes_.state_value(scopes_.rates(), state.at("rate"),
                                                 context_.states.at(state.key).size()));
      if (!was_read) read.erase(state.key);  // its own rate does not make a state matter
    }
    return std::move(group_);
  }

 private:
  void read_start() {
    group_.start = context_.earliest < kInfinity ? context_.earliest : 0;
    const ConfigNode* start = context_.table.find("start");
    if (start == nullptr) return;
    const Node node = scopes_.state_value(scopes_.events(), *start, 1);
    if (!node.is_constant() || !std::isfinite(node.values()[0])) {
      start->place.fail(
          "'start' must be a number, or a formula of the data; for an unknown onset, "
          "start earlier and use an event");
    }
    group_.start = node.values()[0];
  }

  void read_initial(const ConfigNode& state) {
    state.allow_only({"initial", "rate", "size"});
    const auto known = context_.states.find(state.key);
    std::optional<size_t> size;
    if (known != context_.states.end()) {
      size = known->second.size();
    } else if (const ConfigNode* given = state.find("size")) {
      const Node node = context_.whole.evaluate(*given).numbers(given->place);
      ConfigNode number =
          ConfigNode::of(node.is_constant() && node.size() == 1 ? node.values()[0] : kNaN);
      number.key = given->key;
      number.place = given->place;
      size = number.count(1, kMaxStates);
    }
    const ConfigNode& entry = state.at("initial");
    const Node given = scopes_.state_value(scopes_.events(), entry, size);
    const Node initial =
        substitute({given}, {{context_.time(), graph_.constant(group_.start)}}).front();
    if (initial.is_constant() && !std::isfinite(sum(abs(initial)).values()[0])) {
      entry.place.fail(fmt::format("the initial value of '{}' is not a finite number", state.key));
    }
    elements_ += initial.size();
    if (elements_ > kMaxStates) {
      state.key_place.fail(fmt::format(
          "the states have more than {} elements, the limit on their size", kMaxStates));
    }
    context_.states[state.key] = {context_.build.input("[ode] state " + state.key, initial.size()),
                                  initial.size() == 1 ? Indices{} : Indices{initial.size()}};
    group_.initial.push_back(initial);
  }

  OdeContext& context_;
  SolveScopes& scopes_;
  Graph& graph_;
  OdeGroup group_;
  size_t elements_ = 0;
};

}  // namespace

SolveEquations read_ode_group(OdeContext& context, const SolveKey& key) {
  SolveScopes scopes(context, key);
  SolveEquations equations{GroupReader(context, scopes).read()};
  OdeGroup& group = equations.group;
  read_ode_events(context, key, scopes, group);
  if (context.steady == nullptr) return equations;

  SolveScopes earlier(context, key, &scopes);
  const OdeGroup before = GroupReader(context, earlier).read(group.start);
  if (scopes.moves(concatenate(before.initial)))
    context.steady->place.fail("what 'steady' sets makes an initial value depend on a state");
  equations.before_start = {.initial = before.initial,
                            .rates = held_before_start(before.rates, context.time(), group.start)};
  group.initial.clear();
  return equations;
}

}  // namespace retrodict::impl
