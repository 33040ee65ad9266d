#include "problem/language/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/limits.h"
#include "core/scope_exit.h"
#include "problem/language/distribution_call.h"
#include "problem/language/functions.h"
#include "problem/language/implicit.h"
#include "problem/language/indexing.h"
#include "problem/language/local_scopes.h"

namespace retrodict::impl {
namespace {

using Kind = Expression::Kind;

[[noreturn]] void refuse_name(const Names& names, const std::string& name,
                              const SourceLocation& place) {
  if (names.of_rivals.contains(name)) {
    try {
      place.fail(
          fmt::format("candidate '{}' has no prior or value for '{}'", names.candidate, name));
    } catch (const InputError& error) {
      throw AbsentName(error.what());
    }
  }
  if (names.of_recurrence.contains(name))
    place.fail(fmt::format("the recurrence's state '{}' has no value here", name));
  std::vector<std::string> known = names.others;
  for (const auto& [formula, _] : names.formulas) known.push_back(formula);
  for (const Datum& datum : names.sources.all()) known.push_back(datum.name);
  const std::string hint = suggestion(name, known);
  place.fail(
      fmt::format("unknown name '{}'{}", name,
                  hint.empty() ? "; if it is a parameter, give it a prior in [prior]" : hint));
}

const Function& find_function(const Names& names, const Expression& call) {
  const auto found = std::ranges::find(functions(), call.word, &Function::name);
  if (found != functions().end()) return *found;
  if (std::ranges::count(distribution_names(), call.word) > 0) {
    call.place.fail(
        fmt::format("'{}' is a distribution, which can stand only as a whole prior or "
                    "likelihood",
                    call.word));
  }
  std::vector<std::string> known{"root", "integral"};
  for (const auto& [name, _] : names.functions) known.push_back(name);
  for (const Function& function : functions()) known.push_back(function.name);
  call.place.fail(fmt::format("unknown function '{}'{}", call.word,
                              suggestion(call.word == "ln" ? "log_" : call.word, known)));
}

void check_arguments(const Expression& call, size_t least, size_t most) {
  const size_t count = call.operands.size();
  if (count < least || count > most) {
    call.place.fail(fmt::format("{} takes {} argument{}, not {}", call.word, least,
                                most > least ? " or more"
                                : least != 1 ? "s"
                                             : "",
                                count));
  }
  for (const Expression& operand : call.operands) {
    if (!operand.joint.empty())
      operand.joint_place().fail(fmt::format("{} takes no named arguments", call.word));
  }
}

void refuse_time_against_itself(Node time, const Operand& left, const Expression& written,
                                const Operand& right) {
  if (!time || left.node != time || right.node != time || written.joint.find_first_of("<=>-") != 0)
    return;
  written.joint_place().fail(
      "inside a rate, the column of times is the running time, as t is; for the times of some "
      "rows, such as infusions, read those rows again under [tables.NAME] and use NAME.column");
}

bool is_whole_number(Node x) {
  return x && x.is_constant() && x.size() == 1 && x.values()[0] == std::floor(x.values()[0]);
}

}  // namespace

Operand Scope::evaluate(const ConfigNode& entry) {
  if (entry.kind == ConfigNode::Kind::text)
    return evaluate(parse_formula(entry.string, entry.place));
  if (entry.kind == ConfigNode::Kind::table || entry.kind == ConfigNode::Kind::boolean) {
    entry.place.fail(fmt::format("'{}' must be a formula in quotes, or a number", entry.key));
  }
  if (entry.kind == ConfigNode::Kind::list) {
    std::vector<Operand> items;
    for (const ConfigNode& item : entry.children) items.push_back(evaluate(item));
    return make_list(items, entry.place);
  }
  const Datum datum = inline_datum(entry);
  return {graph().constant(datum.column.numbers), datum.shape};
}

Operand Scope::evaluate(const Expression& expression) {
  return formed(evaluate_implicit(expression), expression.place);
}

Operand Scope::evaluate_implicit(const Expression& expression) {
  const ScopeExit leave([&] { --names_.depth; });
  if (++names_.depth > 4 * kMaxNesting) expression.place.fail("the formulas are nested too deep");
  if (rules_.outside && (expression.kind == Kind::call || expression.kind == Kind::index)) {
    if (std::optional<Operand> value = rules_.outside(expression)) return *value;
  }
  switch (expression.kind) {
    case Kind::number:
      return {graph().constant(expression.number)};
    case Kind::text:
      return {.text = expression.word};
    case Kind::name:
      names_.read.insert(expression.word);
      return lookup_implicit(expression.word, expression.place);
    case Kind::call:
      return evaluate_call(expression);
    case Kind::index:
      return evaluate_index(expression);
    case Kind::range:
      return evaluate_range(expression);
    default:
      return evaluate_parts(expression);
  }
}

Operand Scope::evaluate_parts(const Expression& expression) {
  const std::vector<Expression>& operands = expression.operands;
  if (expression.kind == Kind::list) {
    std::vector<Operand> items;
    items.reserve(operands.size());
    for (const Expression& item : operands) items.push_back(evaluate(item));
    return make_list(items, expression.place);
  }
  Operand result = evaluate_implicit(operands[0]);
  if (expression.kind == Kind::prefix) {
    return combine_implicit(expression.word == "-" ? "-" : "==", {graph().constant(0)}, result,
                            operands[0].place, graph());
  }
  for (size_t k = 1; k < operands.size(); ++k) {
    const Operand next = evaluate_implicit(operands[k]);
    if (operands[k].joint == "^" && result.node && !is_whole_number(next.node))
      result.node = base().states.at_least_zero(result.node);
    refuse_time_against_itself(base().rules_.time, result, operands[k], next);
    refuse_other_order(names_.sources, result, next, operands[k].joint_place());
    refuse_other_order(names_.sources, next, result, operands[k].joint_place());
    result = combine_implicit(operands[k].joint, result, next, operands[k].joint_place(), graph());
  }
  return result;
}

Operand Scope::evaluate_call(const Expression& call) {
  if (const auto own = names_.functions.find(call.word); own != names_.functions.end()) {
    check_arguments(call, own->second.arguments.size(), own->second.arguments.size());
    return call_user_function(own->second, call, *this);
  }
  if (!binds_a_variable(call.word)) return evaluate_built_in(call);
  check_arguments(call, 4, 4);
  return solve_over_variable(call, *this);
}

Operand Scope::evaluate_built_in(const Expression& call) {
  const Function& function = find_function(names_, call);
  check_arguments(call, function.least, function.most);
  const size_t count = call.operands.size();
  std::vector<Operand> arguments;
  for (const Expression& operand : call.operands) {
    const bool of_data = function.takes_whole(arguments.size(), count) && belongs_to_whole(operand);
    const bool of_knots = rules_.knots != nullptr && function.interpolates() && !arguments.empty();
    Scope& scope = of_knots ? *rules_.knots : of_data ? whole() : *this;
    Operand value = scope.evaluate_implicit(operand);
    const bool stays = function.takes_sparse && sparse_of(value) != nullptr;
    arguments.push_back(stays ? std::move(value) : formed(std::move(value), operand.place));
  }
  if (base().rules_.outside && function.mixes_rows(count) && arguments[0].row) {
    call.place.fail(fmt::format(
        "this sees one row of the recurrence; work out its {} in [model], and use that name",
        function.name));
  }
  if (function.needs_sign() && arguments[0].node)
    arguments[0].node = base().states.at_least_zero(arguments[0].node);
  Operand result = function.evaluate(arguments, call.place);
  refuse_other_order(names_.sources, result, result, call.place);
  return result;
}

Operand Scope::evaluate_index(const Expression& index) {
  const Expression& source = index.operands[0];
  const bool of_data = belongs_to_whole(source);
  Operand from = (of_data ? whole() : *this).evaluate(source);
  if (from.on_new_rows && from.shape.size() == 1) {
    index.place.fail("this picks among the rows of the data, so it has no value at new inputs");
  }
  std::vector<Operand> indices;
  for (size_t k = 1; k < index.operands.size(); ++k) indices.push_back(evaluate(index.operands[k]));
  if (indices.size() == 1) label_by_namesake(names_.sources, from, indices[0]);
  for (size_t k = 0; names_.add_new_groups && k < std::min(indices.size(), from.shape.size()); ++k)
    names_.add_new_groups(source, from, k, indices[k]);
  Operand picked = pick_elements(from, indices, index.operands.back().place);
  remark_on_positions(names_, source.kind == Kind::name ? source.word : "", from, indices);
  return picked;
}

Operand Scope::evaluate_range(const Expression& range) {
  Vector ends;
  for (const Expression& end : range.operands) {
    const Node node = evaluate(end).numbers(end.place);
    if (!node.is_constant() || node.size() != 1) end.place.fail("a range's end must be a constant");
    ends.push_back(node.values()[0]);
  }
  if (!(ends[0] <= ends[1]) || std::isinf(ends[0])) range.place.fail("this range is empty");
  check_size(ends[1] - ends[0], range.place);
  Vector positions(static_cast<size_t>(ends[1] - ends[0]) + 1);
  for (size_t i = 0; i < positions.size(); ++i) positions[i] = ends[0] + i;
  return {graph().constant(positions), {positions.size()}};
}

std::set<std::string> Names::reached_from(const Expression& expression) const {
  std::set<std::string> seen, called;
  std::deque<Expression> parsed;
  std::vector<const Expression*> waiting{&expression};
  const auto follow = [&](const ConfigNode* entry) {
    if (entry != nullptr && entry->kind == ConfigNode::Kind::text)
      waiting.push_back(&parsed.emplace_back(parse_formula(entry->string, entry->place)));
  };
  while (!waiting.empty()) {
    const Expression& next = *waiting.back();
    waiting.pop_back();
    for (const Expression& operand : next.operands) waiting.push_back(&operand);
    if (next.kind == Kind::call && functions.contains(next.word) &&
        called.insert(next.word).second) {
      for (const Expression& mention : functions.at(next.word).mentions)
        waiting.push_back(&mention);
    }
    if (next.kind != Kind::name || !seen.insert(next.word).second) continue;
    if (formulas.contains(next.word)) follow(formulas.at(next.word));
    if (!of_recurrence.contains(next.word)) continue;
    for (const char* key : {"initial", "next"}) follow(of_recurrence.at(next.word)->find(key));
  }
  return seen;
}

std::set<std::string> Names::reached_from(const std::string& name) const {
  return reached_from(Expression{.kind = Kind::name, .word = name});
}

bool Names::is_function(const std::string& name) const {
  return functions.contains(name) || binds_a_variable(name) ||
         std::ranges::count(impl::functions(), name, &Function::name) > 0;
}

bool Names::is_forward_output(const std::string& name) const {
  return of_forward_model.contains(name.substr(name.rfind('.') + 1)) &&
         sources.find(name) == nullptr;
}

void Names::remark(Warning warning) {
  if (std::ranges::count(remarks, warning.message, &Warning::message) == 0)
    remarks.push_back(std::move(warning));
}

bool Scope::is_local(const std::string& name) const {
  return names_.is_forward_output(name) || names_.of_recurrence.contains(name) ||
         (rules_.time && name == "t") || (rules_.is_local && rules_.is_local(name));
}

bool Scope::belongs_to_whole(const Expression& expression) const {
  return rules_.whole != nullptr &&
         std::ranges::none_of(names_.reached_from(expression),
                              [&](const std::string& name) { return is_local(name); });
}

Operand Scope::lookup(const std::string& name, const SourceLocation& place) {
  return formed(lookup_implicit(name, place), place);
}

Operand Scope::lookup_implicit(const std::string& name, const SourceLocation& place) {
  if (const auto found = known_.find(name); found != known_.end()) return found->second;
  if (const auto first = std::ranges::find(open_, name); first != open_.end()) {
    place.fail(fmt::format("'{}' depends on itself: {} → {}", name,
                           fmt::join(first, open_.end(), " → "), name));
  }
  if (open_.size() >= kMaxNesting) {
    place.fail(fmt::format("names are defined by other names more than {} deep", kMaxNesting));
  }
  open_.push_back(name);
  const ScopeExit close([&] { open_.pop_back(); });
  return known_[name] = resolve(name, place);
}

Operand Scope::datum_value(const Datum& datum, const SourceLocation& place) const {
  if (datum.sparse) return implicit_operand({SparseNode::constant(*datum.sparse, graph())});
  return rules_.column ? rules_.column(datum, place) : value_of(datum, graph());
}

Operand Scope::resolve(const std::string& name, const SourceLocation& place) {
  for (const Lookup* source : {&rules_.first, &names_.parameter}) {
    if (const std::optional<Operand> value = *source ? (*source)(name, place) : std::nullopt)
      return *value;
  }
  if (const auto formula = names_.formulas.find(name); formula != names_.formulas.end()) {
    names_.used.insert(formula->second);
    const ConfigNode& entry = *formula->second;
    return entry.kind == ConfigNode::Kind::text
               ? evaluate_implicit(parse_formula(entry.string, entry.place))
               : evaluate(entry);
  }
  if (const Datum* datum = names_.sources.find(name)) return datum_value(*datum, place);
  if (name == "pi" || name == "inf") {
    return {graph().constant(name == "pi" ? std::numbers::pi : kInfinity)};
  }
  const Datum* datum = names_.sources.find_in_any_case(name);
  if (datum == nullptr || names_.of_rivals.contains(name)) refuse_name(names_, name, place);
  return datum_value(*datum, place);
}

}  // namespace retrodict::impl
