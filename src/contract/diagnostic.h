#pragma once

#include <string>
#include <utility>
#include <variant>

#include "core/budget.h"

namespace retrodict::impl {

using NamedValues = std::vector<std::pair<std::string, double>>;

/// What a method or a check has to say about its answer: a code and its facts, with no prose.
/// report/warnings.cc has the words for each code, and docs/warnings.md its meaning.
struct Diagnostic {
  /// A number, a name, a list of names, or a point.
  using Fact = std::variant<double, std::string, std::vector<std::string>, NamedValues>;
  using Facts = std::vector<std::pair<std::string, Fact>>;

  std::string code;   ///< stable, lower-case and hyphenated
  std::string cause;  ///< which of the code's wordings; empty for its first
  Facts facts;
  bool flags = false;  ///< the result cannot be vouched for
};

inline Diagnostic flag(std::string code, Diagnostic::Facts facts = {}, std::string cause = {}) {
  return {std::move(code), std::move(cause), std::move(facts), true};
}
inline Diagnostic note(std::string code, Diagnostic::Facts facts = {}, std::string cause = {}) {
  return {std::move(code), std::move(cause), std::move(facts), false};
}

/// The flag of a run that its budget cut short.
Diagnostic stopped_flag(const Stopped& stop);
/// The flag of a run that gave up on targets beyond its budget. `error` is that of the log
/// evidence, NaN if there is none.
Diagnostic out_of_reach_flag(double error, double ess);

/// A diagnostic in words, or a remark on the user's input.
struct Warning {
  std::string code;
  std::string message;
  bool flags = false;
};

}  // namespace retrodict::impl
