#include "commands/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "distributions/constraint.h"
#include "problem/elements.h"
#include "problem/model.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

/// A number, a list, or a matrix as a list of rows.
Vector written_numbers(const ConfigNode& value) {
  if (value.kind != ConfigNode::Kind::list) return value.numbers();
  Vector all;
  for (const ConfigNode& row : value.children) append(all, row.numbers());
  return all;
}

}  // namespace

size_t scenario_candidate(const Problem& problem, const Scenario& scenario) {
  if (scenario.candidate.empty()) return 0;
  std::vector<std::string> names;
  for (const CandidatePtr& candidate : problem.candidates) {
    if (candidate->name == scenario.candidate) return names.size();
    names.push_back(candidate->name);
  }
  throw InputError(fmt::format("there is no candidate '{}'; the problem has {}", scenario.candidate,
                               listed(names, 8)));
}

Vector given_parameters(const Candidate& candidate, const Scenario& scenario) {
  const std::vector<std::string>& names = candidate.target()->traits().names;
  Vector given(names.size(), kNaN);
  for (const std::string& setting : scenario.at) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--at takes NAME=VALUE, not '{}'", setting));
    }
    const std::string name = setting.substr(0, equals);
    Indices places;
    std::vector<std::string> stems;
    for (size_t i = 0; i < names.size(); ++i) {
      stems.emplace_back(stem_of(names[i]));
      if (stems.back() == name) places.push_back(i);
    }
    if (places.empty()) {
      throw InputError(fmt::format("--at: '{}' is not the name of a random parameter{}", name,
                                   suggestion(name, stems)));
    }
    const Parameter& parameter =
        *std::ranges::find(candidate.model()->parameters, name, &Parameter::name);
    const size_t size = parameter.whole.size();
    Vector values = written_numbers(
        parse_description("value = " + setting.substr(equals + 1), "--at " + name, ".")
            .root.at("value"));
    if ((values.size() != 1 && values.size() != size) || !all_finite(values))
      throw InputError(fmt::format("--at: '{}' needs {}", name, counted(size, "finite value")));
    values.resize(size, double{values[0]});
    const std::optional<Vector> free = free_elements(parameter, values);
    if (!free)
      throw InputError(fmt::format("--at: '{}' must {}", name, parameter.prior.constraint->rule));
    for (size_t k = 0; k < places.size(); ++k) given[places[k]] = (*free)[k];
  }
  return given;
}

}  // namespace retrodict::impl
