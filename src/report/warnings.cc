#include "report/warnings.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "report/text.h"
#include "report/wordings.h"

namespace retrodict::impl {
namespace {

std::string quoted_list(std::vector<std::string> names) {
  constexpr size_t kMostNamed = 4;
  const size_t count = names.size();
  names.resize(std::min(count, kMostNamed));
  return fmt::format("'{}'{}", fmt::join(names, "', '"),
                     count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "");
}

std::string point_text(const NamedValues& point) {
  constexpr size_t kMostValues = 6;
  std::vector<std::string> items;
  for (const auto& [name, value] : point) items.push_back(fmt::format("{} = {:.4g}", name, value));
  return listed(items, kMostValues);
}

std::string filled(std::string_view text, const Diagnostic& diagnostic) {
  fmt::dynamic_format_arg_store<fmt::format_context> facts;
  for (const auto& [name, fact] : diagnostic.facts) {
    if (const auto* number = std::get_if<double>(&fact)) {
      facts.push_back(fmt::arg(name.c_str(), *number));
    } else if (const auto* word = std::get_if<std::string>(&fact)) {
      facts.push_back(fmt::arg(name.c_str(), *word));
    } else if (const auto* point = std::get_if<NamedValues>(&fact)) {
      facts.push_back(fmt::arg(name.c_str(), point_text(*point)));
    } else {
      facts.push_back(
          fmt::arg(name.c_str(), quoted_list(std::get<std::vector<std::string>>(fact))));
    }
  }
  return fmt::vformat(text, facts);
}

const Wording& wording_of(const Diagnostic& diagnostic) {
  for (const Wording& wording : wordings()) {
    if (wording.code == diagnostic.code && wording.cause == diagnostic.cause) return wording;
  }
  throw std::logic_error(fmt::format("'{}' has no wording", diagnostic.code));
}

/// Neither the method that has just run, nor one that would refuse the prior.
std::vector<std::string> methods_to_try(const Wording& wording, const Advisee& advisee) {
  std::vector<std::string> methods;
  std::istringstream words{std::string(wording.methods)};
  for (std::string method; words >> method;) {
    if (method != advisee.method && (advisee.proper || method != "smc")) methods.push_back(method);
  }
  return methods;
}

}  // namespace

std::string finding_text(const Diagnostic& diagnostic) {
  return filled(wording_of(diagnostic).finding, diagnostic);
}

Warning worded(const Diagnostic& diagnostic, const Advisee& advisee) {
  const Wording& wording = wording_of(diagnostic);
  std::string message = finding_text(diagnostic);
  if (!wording.remedy.empty()) message += "; " + filled(wording.remedy, diagnostic);
  if (const auto methods = methods_to_try(wording, advisee); !methods.empty()) {
    message += fmt::format("{} try --method {}", wording.remedy.empty() ? ";" : ", or",
                           fmt::join(methods, " or "));
  }
  return {diagnostic.code, message, diagnostic.flags};
}

std::vector<Warning> worded(const std::vector<CandidateDiagnostics>& candidates) {
  std::vector<Warning> warnings;
  std::vector<std::vector<std::string>> holders;
  for (const CandidateDiagnostics& candidate : candidates) {
    for (const Diagnostic& diagnostic : candidate.diagnostics) {
      const Warning warning = worded(diagnostic, candidate.advisee);
      const size_t at =
          std::ranges::find(warnings, warning.message, &Warning::message) - warnings.begin();
      if (at == warnings.size()) {
        warnings.push_back(warning);
        holders.emplace_back();
      }
      if (std::ranges::count(holders[at], candidate.name) == 0)
        holders[at].push_back(candidate.name);
    }
  }
  for (size_t i = 0; candidates.size() > 1 && i < warnings.size(); ++i) {
    warnings[i].message = fmt::format("candidate{} {}: {}", holders[i].size() > 1 ? "s" : "",
                                      quoted_list(holders[i]), warnings[i].message);
  }
  return warnings;
}

}  // namespace retrodict::impl
