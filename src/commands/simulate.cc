#include "commands/simulate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"

namespace retrodict::impl {
namespace {

Simulation::DataSet draw_data_set(const Candidate& candidate, const Vector& given, Random random,
                                  size_t& redrawn) {
  constexpr size_t kAttempts = 200;
  const bool all_given = std::ranges::none_of(given, [](double v) { return std::isnan(v); });
  bool in_range = false;
  for (size_t attempt = 0; attempt < (all_given ? 1 : kAttempts); ++attempt, ++redrawn) {
    Simulation::DataSet set{complete_from_prior(*candidate.target(), given, random)};
    if (set.parameters.size() != given.size()) continue;
    in_range = true;
    for (const Observed& observed : synthetic_observations(candidate, set.parameters, 1, random)) {
      set.observations.emplace_back(observed.name, observed.replicate.values());
    }
    if (!set.observations.empty()) return set;
  }
  if (!in_range) {
    throw InputError(
        "--at: a value lies outside its prior's range; to simulate there, make the "
        "parameter that number in the problem file");
  }
  const std::vector<Failure> failures = candidate.failures();
  throw InputError(fmt::format("the model fails at {}{}",
                               all_given ? "the given parameters" : "every draw from the prior",
                               failures.empty() ? "" : ": " + failures.front().cause));
}

/// The columns of the table that holds the first observed name, as far as they are as long as it.
std::vector<Column> columns_beside(const Problem& problem, const std::string& observed,
                                   size_t rows) {
  std::vector<Column> columns;
  const size_t dot = observed.find('.');
  const std::string owner = dot == std::string::npos ? "" : observed.substr(0, dot);
  for (const auto& [name, table] : problem.tables) {
    if (name != owner) continue;
    for (Column column : table.columns) {
      if (std::max(column.numbers.size(), column.texts.size()) != rows) continue;
      if (!owner.empty()) column.name = fmt::format("{}.{}", owner, column.name);
      columns.push_back(std::move(column));
    }
  }
  return columns;
}

/// Each of the table's columns with the observed name that replaces it, if one does; then the
/// observed names that have no column.
std::vector<Simulation::Column> simulated_columns(const Table& table,
                                                  const Simulation::DataSet& set) {
  std::vector<Simulation::Column> columns;
  columns.reserve(table.columns.size());
  for (const Column& column : table.columns) {
    columns.push_back({.header = column.header.empty() ? column.name : column.header,
                       .numbers = column.numbers,
                       .texts = column.texts});
  }
  for (size_t k = 0; k < set.observations.size(); ++k) {
    const std::string& name = set.observations[k].first;
    if (const Column* own = find_column(table, name)) {
      columns[own - table.columns.data()].observed = k;
    } else {
      columns.push_back({.header = name, .observed = k});
    }
  }
  return columns;
}

}  // namespace

Simulation simulate_problem(const Description& description, const RunOptions& options,
                            const Scenario& scenario, size_t count) {
  const RunOptions complete = complete_options(description, options);
  const Problem problem = load_problem(description, problem_setup(complete));
  const Candidate& candidate = *problem.candidates[scenario_candidate(problem, scenario)];
  const TargetTraits& traits = candidate.target()->traits();
  const Vector given = given_parameters(*candidate.target(), scenario);
  for (size_t i = 0; i < given.size(); ++i) {
    if (traits.proper || !std::isnan(given[i])) continue;
    throw InputError(fmt::format(
        "a prior with flat() in it cannot be drawn from; give every parameter, as in --at {}=VALUE",
        traits.names[i]));
  }
  if (count == 0) throw InputError("--count must be at least 1");

  Simulation simulation{.candidate = candidate.name, .seed = *complete.seed, .names = traits.names};
  const Random random = Random(*complete.seed).child("simulate");
  for (size_t index = 0; index < count; ++index) {
    if (complete.interrupted && complete.interrupted()) throw Stopped(Stopped::Reason::interrupt);
    simulation.sets.push_back(
        draw_data_set(candidate, given, random.child(index), simulation.redrawn));
    if (index > 0) continue;
    const auto& [name, values] = simulation.sets.front().observations.front();
    const Table table{.columns = columns_beside(problem, name, values.size())};
    simulation.columns = simulated_columns(table, simulation.sets.front());
    if (count > kMaxElements / (values.size() + given.size())) {
      throw InputError(
          fmt::format("--count: at most {} values can be simulated at once", kMaxElements));
    }
  }
  problem.model_warnings();  // throws if a simulator's answers were crossed
  return simulation;
}

}  // namespace retrodict::impl
