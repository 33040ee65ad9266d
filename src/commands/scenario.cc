#include "commands/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "report/text.h"

namespace retrodict::impl {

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

Vector given_parameters(const Target& target, const Scenario& scenario) {
  const std::vector<std::string>& names = target.traits().names;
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
    const Vector values =
        parse_description("value = " + setting.substr(equals + 1), "--at " + name, ".")
            .root.at("value")
            .numbers();
    if ((values.size() != 1 && values.size() != places.size()) || !all_finite(values)) {
      throw InputError(
          fmt::format("--at: '{}' needs {}", name, counted(places.size(), "finite value")));
    }
    for (size_t k = 0; k < places.size(); ++k) given[places[k]] = values[k % values.size()];
  }
  return given;
}

}  // namespace retrodict::impl
