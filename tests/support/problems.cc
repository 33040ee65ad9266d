#include "support/problems.h"

#include <algorithm>

namespace retrodict::impl {

Problem problem_from(const std::string& toml, const ProblemSetup& setup) {
  return load_problem(parse_description(toml, "test.toml", "."), setup);
}

TargetPtr target_from(const std::string& toml, const ProblemSetup& setup) {
  return problem_from(toml, setup).candidates.front()->target();
}

Result result_from(const std::string& toml, const RunOptions& options) {
  return run_problem(parse_description(toml, "test.toml", "."), options).result;
}

std::string refusal_of(const std::string& toml) {
  try {
    problem_from(toml);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

const Quantity& quantity(const std::vector<Quantity>& quantities, const std::string& name) {
  const auto found = std::ranges::find(quantities, name, &Quantity::name);
  if (found == quantities.end()) throw std::out_of_range("no quantity called " + name);
  return *found;
}

}  // namespace retrodict::impl
