#include "problem/language/local_scopes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/scope_exit.h"
#include "formula/loops/calculus.h"
#include "formula/loops/scan.h"

namespace retrodict::impl {
namespace {

/// Functions that each call the next twice would otherwise take exponential time.
constexpr size_t kMaxFunctionCalls = 100'000;

/// The inside of one call. An argument is worked out where the call stands, when it is first
/// needed. Where the caller takes some things from another scope, a twin there does so here.
class CallFrame {
 public:
  CallFrame(const UserFunction& function, const Expression& call, Scope& caller)
      : function_(function),
        call_(call),
        whole_(twin(&caller.whole(), caller)),
        knots_(twin(caller.knots(), caller)),
        scope(caller.names(),
              {.first =
                   [this, &caller](const std::string& name, const SourceLocation& place) {
                     const Expression* given = argument(name);
                     return given ? caller.evaluate(*given) : caller.base().lookup(name, place);
                   },
               .whole = whole_ ? &whole_->scope : nullptr,
               .knots = knots_ ? &knots_->scope : nullptr,
               .is_local =
                   [this, &caller](const std::string& name) {
                     const Expression* given = argument(name);
                     return given ? !caller.belongs_to_whole(*given) : caller.base().is_local(name);
                   },
               .base = &caller.base(),
               .sees_formulas = false}) {}

 private:
  std::unique_ptr<CallFrame> twin(Scope* other, const Scope& caller) const {
    if (other == nullptr || other == &caller) return nullptr;
    return std::make_unique<CallFrame>(function_, call_, *other);
  }

  const Expression* argument(const std::string& name) const {
    const size_t k = std::ranges::find(function_.arguments, name) - function_.arguments.begin();
    return k < call_.operands.size() ? &call_.operands[k] : nullptr;
  }

  const UserFunction& function_;
  const Expression& call_;
  std::unique_ptr<CallFrame> whole_, knots_;

 public:
  Scope scope;
};

/// A named formula that uses the variable is worked out anew.
Operand with_variable(const Expression& formula, const std::string& variable, Node x,
                      Scope& caller) {
  Names& names = caller.names();
  Scope inside(
      names,
      {.first = [&](const std::string& name,
                    const SourceLocation& place) -> std::optional<Operand> {
         if (name == variable) return Operand{x};
         const bool anew = names.formulas.contains(name) && caller.sees_formulas() &&
                           names.reached_from(name).contains(variable);
         return anew ? std::nullopt : std::optional(caller.lookup(name, place));
       },
       .whole = &caller.whole() != &caller ? &caller.whole() : nullptr,
       .knots = caller.knots(),
       .is_local =
           [&](const std::string& name) { return name == variable || caller.is_local(name); },
       .base = &caller.base(),
       .sees_formulas = caller.sees_formulas()});
  return inside.evaluate(formula);
}

}  // namespace

bool binds_a_variable(const std::string& function) {
  return function == "root" || function == "integral";
}

Operand call_user_function(const UserFunction& function, const Expression& call, Scope& caller) {
  if (++caller.names().calls > kMaxFunctionCalls) {
    call.place.fail(
        fmt::format("the formulas call [functions] more than {} times", kMaxFunctionCalls));
  }
  return CallFrame(function, call, caller).scope.evaluate(function.body);
}

Operand solve_over_variable(const Expression& call, Scope& caller) {
  const Expression& variable = call.operands[1];
  if (variable.kind != Expression::Kind::name) {
    variable.place.fail(fmt::format(
        "this must be the variable's name, as in {}(x^2 - a, x, lower, upper)", call.word));
  }
  const bool is_root = call.word == "root";
  if (is_root && !caller.names().reached_from(call.operands[0]).contains(variable.word))
    variable.place.fail(fmt::format("the formula does not use '{}'", variable.word));
  // The same place gives the same node, so that candidates share what they have in common.
  const Node x = caller.graph().input(
      fmt::format("[variable] {} {}", variable.word, caller.names().open_variables), 1);
  ++caller.names().open_variables;
  const ScopeExit close([&] { --caller.names().open_variables; });
  const std::vector<Operand> parts{with_variable(call.operands[0], variable.word, x, caller),
                                   caller.evaluate(call.operands[2]),
                                   caller.evaluate(call.operands[3])};
  Operand result = spread_together(parts, call.place);
  std::optional<OneElement> one = one_element(parts[0].numbers(call.operands[0].place), x);
  if (!one) {
    call.operands[0].place.fail(
        fmt::format("{} works element by element, but this formula mixes its elements", call.word));
  }
  const Op last = parts[0].node.op();
  if (is_root && (last == Op::equal || last == Op::less || last == Op::less_equal))
    call.operands[0].place.fail("root takes a formula that is 0 there: write left - right");
  std::vector<Node> limits;
  for (size_t k = 1; k <= 2; ++k) {
    const SourceLocation& place = call.operands[k + 1].place;
    const Node limit = parts[k].numbers(place);
    if (is_root && limit.is_constant() && std::isinf(sum(abs(limit)).values()[0]))
      place.fail("the limits of a root must be finite");
    limits.push_back(one->element_of(limit));
  }
  result.node = one->at_each((is_root ? root : integral)(one->value, x, limits[0], limits[1]));
  return result;
}

}  // namespace retrodict::impl
