#include "commands/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "output/text.h"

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

Vector complete_from_prior(const Target& target, const Vector& given, Random& random) {
  constexpr size_t kDeepestHierarchy = 20;
  const auto with_given = [&](Vector values) {
    for (size_t i = 0; i < given.size(); ++i)
      values[i] = std::isnan(given[i]) ? values[i] : given[i];
    return values;
  };
  // The free parameters keep their normal scores, while the given ones' are solved for. Each pass
  // settles one more level of a hierarchy.
  Matrix scores = random.normals(given.size(), 1);
  Vector values = given;
  for (size_t pass = 0; pass < kDeepestHierarchy && !all_finite(given); ++pass) {
    values = with_given(target.to_parameters(target.from_normal(scores)).points.values());
    const Matrix implied = target.to_normal(target.from_parameters(Matrix::repeat(values)).points);
    for (size_t i = 0; i < given.size(); ++i) {
      if (!std::isnan(given[i]) && std::isfinite(implied(i, 0))) scores(i, 0) = implied(i, 0);
    }
  }
  const Matrix point = target.from_parameters(Matrix::repeat(values)).points;
  return all_finite(point.values()) && target.log_prior(point).front() > -kInfinity ? values
                                                                                    : Vector();
}

std::vector<Observed> synthetic_observations(const Candidate& candidate, const Vector& parameters,
                                             size_t count, Random& random) {
  const Target& target = *candidate.target();
  if (target.traits().costly) {  // `observe` only looks answers up
    target.evaluate(target.from_parameters(Matrix::repeat(parameters)).points);
  }
  std::vector<Observed> observed = candidate.observe(Matrix::repeat(parameters, count), random);
  if (observed.empty()) {
    throw InputError("the likelihood is only a log_density, which does not say how to draw data");
  }
  for (const Observed& one : observed) {
    for (size_t r = 0; r < one.data.size(); ++r) {
      if (!std::isnan(one.data[r]) && !all_finite(one.replicate.row(r))) return {};
    }
  }
  return observed;
}

}  // namespace retrodict::impl
