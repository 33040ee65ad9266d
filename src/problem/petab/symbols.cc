#include "problem/petab/symbols.h"

#include <fmt/core.h>

#include <numbers>

#include "core/limits.h"
#include "core/scope_exit.h"
#include "problem/petab/math.h"

namespace retrodict::impl::petab {
namespace {

/// Of a model's functions at one moment. Nested ones could double their calls at each level.
constexpr size_t kMostFunctionCalls = 100'000;

/// The levels between a formula and its deepest part.
size_t height_of(const Math& math) {
  size_t height = 0;
  for (const Math& operand : math.operands) height = std::max(height, height_of(operand));
  return height + 1;
}

}  // namespace

Context::Context(const Definition& given, const CandidateSpec& spec, Scope& outer)
    : definition(given), scope(outer) {
  for (const ConfigNode* entry : spec.parameters) parameters.insert(entry->key);
  for (const ConfigNode* entry : spec.model) formulas[entry->key] = entry;
  for (const TableParameter& parameter : definition.parameters) {
    if (!parameter.is_estimated) scope.names().read.insert(parameter.id);  // an idle one is no slip
  }
}

bool Context::is_given(const std::string& name) const {
  const Datum* datum = scope.names().sources.find(name);
  return parameters.contains(name) || formulas.contains(name) ||
         (datum != nullptr && !datum->table);
}

bool Context::is_algebraic(const Variable& variable) const {
  return variable.rule || (formulas.contains(variable.public_id) && !variable.state &&
                           !variable.is_changed && variable.kind != Entity::Kind::compartment);
}

Node Symbols::once(const std::string& name, const SourceLocation& place,
                   const std::function<Node()>& find) {
  const auto [known, is_new] = known_.try_emplace(name);
  if (!is_new && !known->second) place.fail(fmt::format("'{}' depends on itself", name));
  if (!is_new) return known->second;
  const ScopeExit forget([&, at = known] {
    if (!at->second) known_.erase(at);
  });
  return known->second = find();
}

Node Symbols::value(const Math& math) { return value(math, nullptr); }

Node Symbols::value(const Math& math, const Arguments* arguments) {
  const size_t height = height_of(math);
  const ScopeExit leave([&] { context_.depth -= height; });
  context_.depth += height;
  if (context_.depth > 4 * kMaxNesting) math.place.fail("the formulas are nested too deep");
  return math_value(math, graph(), [&](const Math& part) {
    if (part.kind == Math::Kind::time) return rules_.time(part.place);
    if (part.kind == Math::Kind::function) return call(part, arguments);
    if (arguments == nullptr) return part.kind == Math::Kind::name ? named(part) : rate_of(part);
    const auto found = arguments->find(part.word);
    if (found == arguments->end())
      part.place.fail(fmt::format("'{}' is no argument of this function", part.word));
    return found->second;
  });
}

Node Symbols::call(const Math& call, const Arguments* arguments) {
  const Definition& definition = context_.definition;
  const size_t index = position_in(definition.function_at, {call.word, call.place}, "function");
  const FunctionDefinition& function = definition.files.model.functions[index];
  if (call.operands.size() != function.arguments.size()) {
    call.place.fail(fmt::format("'{}' takes {} argument(s), not {}", call.word,
                                function.arguments.size(), call.operands.size()));
  }
  if (++calls_ > kMostFunctionCalls)
    call.place.fail(fmt::format("the model calls its functions over {} times", kMostFunctionCalls));
  Arguments inner;
  for (size_t k = 0; k < call.operands.size(); ++k)
    inner[function.arguments[k]] = value(call.operands[k], arguments);
  return value(function.body, &inner);
}

Node Symbols::named(const Math& name) {
  const Definition& definition = context_.definition;
  if (const auto found = definition.variable_at.find(name.word);
      found != definition.variable_at.end())
    return variable(found->second, name.place);
  if (const Node own = rules_.first ? rules_.first(*this, name) : Node{}) return own;
  if (const Node own = given(name.word, name.place)) return own;
  if (name.word == "pi") return graph().constant(std::numbers::pi);
  const std::string hint = name.word == "t" ? "; the time is called 'time'"
                                            : suggestion(name.word, definition.identifiers());
  name.place.fail(
      fmt::format("unknown name '{}'{}", name.word,
                  hint.empty() ? "; it is in neither the model nor the parameter table" : hint));
}

Node Symbols::variable(size_t index, const SourceLocation& place) {
  const Variable& variable = context_.definition.variables[index];
  return once(variable.id, place, [&] {
    if (!context_.is_algebraic(variable)) return rules_.held(*this, index, place);
    const Node own = given(variable.public_id, place);
    return own ? own : value(*variable.rule);
  });
}

Node Symbols::given(const std::string& name, const SourceLocation& place) {
  if (!context_.is_given(name)) return {};
  context_.scope.names().read.insert(name);
  if (const auto formula = context_.formulas.find(name); formula != context_.formulas.end())
    return once("model." + name, place, [&] { return of_formula(*formula->second); });
  const Operand value = context_.scope.lookup(name, place);
  if (value.size() != 1) {
    place.fail(
        fmt::format("'{}' must be a single number here, but it is {}", name, value.describe()));
  }
  return value.numbers(place);
}

/// A candidate's formula, in which the model's names have their values of this moment.
Node Symbols::of_formula(const ConfigNode& entry) {
  const auto first = [&](const std::string& name, const SourceLocation& place) {
    const auto found = context_.definition.variable_at.find(name);
    Node node;
    if (found != context_.definition.variable_at.end()) node = variable(found->second, place);
    if (!node && name == "time") node = rules_.time(place);
    if (!node) return std::optional<Operand>();
    return std::optional(Operand{node, node.size() > 1 ? Indices{node.size()} : Indices{}});
  };
  Names& names = context_.scope.names();
  names.used.insert(&entry);
  Scope scope(names, {.first = first});
  const Operand found = scope.evaluate(entry);
  // At a single moment, a vector shows up as the wrong size.
  if (found.size() != 1 && (!rules_.first || found.size() != rules_.time(entry.place).size())) {
    entry.place.fail(
        fmt::format("'{}' must be a single number, but it is {}", entry.key, found.describe()));
  }
  return found.numbers(entry.place);
}

Node Symbols::from_state(size_t index, Node state, const SourceLocation& place) {
  const Variable& own = context_.definition.variables[index];
  return own.holds_amount ? state / variable(*own.volume, place) : state;
}

Node Symbols::state_rate(size_t index) {
  const Variable& own = context_.definition.variables[index];
  return once("rateOf(" + own.id + ")", own.place, [&] {
    if (own.rate) return value(*own.rate);
    if (!own.flux) return graph().constant(0);
    const Node flux = value(*own.flux);
    return own.volume && !own.holds_amount ? flux * (1 / variable(*own.volume, own.place)) : flux;
  });
}

Node Symbols::rate_of(const Math& call) {
  if (call.operands.size() != 1 || call.operands[0].kind != Math::Kind::name)
    call.place.fail("rateOf takes the name of one variable");
  const Definition& definition = context_.definition;
  const size_t index =
      position_in(definition.variable_at, {call.operands[0].word, call.place}, "model entity");
  const Variable& own = definition.variables[index];
  if (context_.is_algebraic(own) || own.holds_amount) {
    call.place.fail(fmt::format(
        "rateOf({}) is not supported, since a rule or a changing compartment sets it", own.id));
  }
  return state_rate(index);
}

}  // namespace retrodict::impl::petab
