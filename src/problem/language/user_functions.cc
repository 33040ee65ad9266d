#include "problem/language/user_functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/limits.h"
#include "problem/language/distribution_call.h"

namespace retrodict::impl {
namespace {

Expression read_signature(const ConfigNode& entry) {
  const auto is_argument = [](const Expression& one) {
    return one.kind == Expression::Kind::name && one.joint.empty() && is_formula_name(one.word);
  };
  const std::string advice =
      "write a function with its arguments, in quotes, as in \"f(x, k)\" = …";
  Expression signature;
  try {
    signature = parse_formula(entry.key, entry.key_place);
  } catch (const InputError&) {
    entry.key_place.fail(advice);
  }
  if (signature.kind != Expression::Kind::call || !is_formula_name(signature.word) ||
      !std::ranges::all_of(signature.operands, is_argument))
    entry.key_place.fail(advice);
  if (std::ranges::count(distribution_names(), signature.word) > 0)
    entry.key_place.fail(
        fmt::format("'{}' is a distribution; rename the function", signature.word));
  return signature;
}

void gather_mentions(const Expression& expression, UserFunction& function) {
  using Kind = Expression::Kind;
  if (expression.kind == Kind::call ||
      (expression.kind == Kind::name &&
       std::ranges::count(function.arguments, expression.word) == 0))
    function.mentions.push_back({expression.kind, expression.place, 0, expression.word});
  for (const Expression& operand : expression.operands) gather_mentions(operand, function);
}

void refuse_recursion(const UserFunctions& functions, std::vector<std::string>& path,
                      std::set<std::string>& cleared) {
  for (const Expression& call : functions.at(path.back()).mentions) {
    if (call.kind != Expression::Kind::call || !functions.contains(call.word) ||
        cleared.contains(call.word))
      continue;
    if (const auto first = std::ranges::find(path, call.word); first != path.end()) {
      call.place.fail(fmt::format("a function cannot call itself: {} → {}; see [recurrence]",
                                  fmt::join(first, path.end(), " → "), call.word));
    }
    if (path.size() >= kMaxNesting)
      call.place.fail(fmt::format("functions call others more than {} deep", kMaxNesting));
    path.push_back(call.word);
    refuse_recursion(functions, path, cleared);
    path.pop_back();
  }
  cleared.insert(path.back());
}

}  // namespace

UserFunctions read_functions(const ConfigNode& table) {
  UserFunctions functions;
  for (const ConfigNode& entry : table.table()) {
    const Expression signature = read_signature(entry);
    UserFunction function{.body = parse_formula(entry.text(), entry.place)};
    for (const Expression& argument : signature.operands) {
      if (std::ranges::count(function.arguments, argument.word) > 0)
        entry.key_place.fail(fmt::format("two arguments are called '{}'", argument.word));
      function.arguments.push_back(argument.word);
    }
    gather_mentions(function.body, function);
    if (!functions.emplace(signature.word, std::move(function)).second)
      entry.key_place.fail(fmt::format("there are two functions called '{}'", signature.word));
  }
  std::set<std::string> cleared;
  for (const auto& [name, _] : functions) {
    std::vector<std::string> path{name};
    refuse_recursion(functions, path, cleared);
  }
  return functions;
}

}  // namespace retrodict::impl
