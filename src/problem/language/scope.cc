#include "problem/language/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/limits.h"
#include "problem/language/distribution_call.h"
#include "problem/language/functions.h"
#include "problem/language/indexing.h"

namespace retrodict::impl {
namespace {

using Kind = Expression::Kind;

template <class Action>
class OnExit {
 public:
  explicit OnExit(Action action) : action_(action) {}
  ~OnExit() { action_(); }
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;

 private:
  Action action_;
};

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
  std::vector<std::string> known = names.others;
  for (const auto& [formula, _] : names.formulas) known.push_back(formula);
  for (const Datum& datum : names.sources.all()) known.push_back(datum.name);
  const std::string hint = suggestion(name, known);
  place.fail(
      fmt::format("unknown name '{}'{}", name,
                  hint.empty() ? "; if it is a parameter, give it a prior in [prior]" : hint));
}

const Function& find_function(const Expression& call) {
  const auto found = std::ranges::find(functions(), call.word, &Function::name);
  if (found != functions().end()) return *found;
  if (std::ranges::count(distribution_names(), call.word) > 0) {
    call.place.fail(
        fmt::format("'{}' is a distribution, which can stand only as a whole prior or "
                    "likelihood",
                    call.word));
  }
  std::vector<std::string> known;
  for (const Function& function : functions()) known.push_back(function.name);
  call.place.fail(fmt::format("unknown function '{}'{}", call.word,
                              suggestion(call.word == "ln" ? "log_" : call.word, known)));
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
  const OnExit leave([&] { --names_.depth; });
  if (++names_.depth > 4 * kMaxNesting) expression.place.fail("the formulas are nested too deep");
  switch (expression.kind) {
    case Kind::number:
      return {graph().constant(expression.number)};
    case Kind::text:
      return {.text = expression.word};
    case Kind::name:
      names_.read.insert(expression.word);
      return lookup(expression.word, expression.place);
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
  Operand result = evaluate(operands[0]);
  if (expression.kind == Kind::prefix) {
    return combine(expression.word == "-" ? "-" : "==", {graph().constant(0)}, result,
                   operands[0].place, graph());
  }
  for (size_t k = 1; k < operands.size(); ++k) {
    const Operand next = evaluate(operands[k]);
    if (operands[k].joint == "^" && result.node && !is_whole_number(next.node))
      result.node = states.at_least_zero(result.node);
    refuse_other_order(names_.sources, result, next, operands[k].joint_place());
    refuse_other_order(names_.sources, next, result, operands[k].joint_place());
    result = combine(operands[k].joint, result, next, operands[k].joint_place(), graph());
  }
  return result;
}

Operand Scope::evaluate_call(const Expression& call) {
  const Function& function = find_function(call);
  const size_t count = call.operands.size();
  if (count < function.least || count > function.most) {
    call.place.fail(fmt::format("{} takes {} argument{}, not {}", function.name, function.least,
                                function.most > function.least ? " or more"
                                : function.least > 1           ? "s"
                                                               : "",
                                count));
  }
  std::vector<Operand> arguments;
  for (const Expression& operand : call.operands) {
    if (!operand.joint.empty()) {
      operand.joint_place().fail(fmt::format("{} takes no named arguments", function.name));
    }
    const bool of_data = function.takes_whole(arguments.size(), count) && belongs_to_whole(operand);
    const bool of_knots =
        rules_.knots != nullptr && function.name == "interp" && !arguments.empty();
    arguments.push_back((of_knots ? *rules_.knots : of_data ? whole() : *this).evaluate(operand));
  }
  if (function.needs_sign() && arguments[0].node)
    arguments[0].node = states.at_least_zero(arguments[0].node);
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
  std::set<std::string> seen;
  std::deque<Expression> parsed;
  for (std::vector<const Expression*> waiting{&expression}; !waiting.empty();) {
    const Expression& next = *waiting.back();
    waiting.pop_back();
    for (const Expression& operand : next.operands) waiting.push_back(&operand);
    if (next.kind != Kind::name || !seen.insert(next.word).second) continue;
    const auto formula = formulas.find(next.word);
    if (formula == formulas.end() || formula->second->kind != ConfigNode::Kind::text) continue;
    waiting.push_back(
        &parsed.emplace_back(parse_formula(formula->second->string, formula->second->place)));
  }
  return seen;
}

bool Names::is_forward_output(const std::string& name) const {
  return of_forward_model.contains(name.substr(name.rfind('.') + 1)) &&
         sources.find(name) == nullptr;
}

void Names::remark(Warning warning) {
  if (std::ranges::count(remarks, warning.message, &Warning::message) == 0)
    remarks.push_back(std::move(warning));
}

bool Scope::belongs_to_whole(const Expression& expression) const {
  return rules_.whole != nullptr &&
         std::ranges::none_of(names_.reached_from(expression), [&](const std::string& name) {
           return names_.is_forward_output(name) || (rules_.has_time && name == "t");
         });
}

Operand Scope::lookup(const std::string& name, const SourceLocation& place) {
  if (const auto found = known_.find(name); found != known_.end()) return found->second;
  if (const auto first = std::ranges::find(open_, name); first != open_.end()) {
    place.fail(fmt::format("'{}' depends on itself: {} → {}", name,
                           fmt::join(first, open_.end(), " → "), name));
  }
  if (open_.size() >= kMaxNesting) {
    place.fail(fmt::format("names are defined by other names more than {} deep", kMaxNesting));
  }
  open_.push_back(name);
  const OnExit close([&] { open_.pop_back(); });
  return known_[name] = resolve(name, place);
}

Operand Scope::datum_value(const Datum& datum, const SourceLocation& place) const {
  return rules_.column ? rules_.column(datum, place) : value_of(datum, graph());
}

Operand Scope::resolve(const std::string& name, const SourceLocation& place) {
  for (const Lookup* source : {&rules_.first, &names_.parameter}) {
    if (const std::optional<Operand> value = *source ? (*source)(name, place) : std::nullopt)
      return *value;
  }
  if (const auto formula = names_.formulas.find(name); formula != names_.formulas.end()) {
    names_.used.insert(formula->second);
    return evaluate(*formula->second);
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
