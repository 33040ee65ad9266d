#include "commands/simulate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "auto/penalised_priors.h"
#include "core/limits.h"
#include "problem/elements.h"
#include "problem/model.h"
#include "report/warnings.h"

namespace retrodict::impl {
namespace {

/// A sample of the penalised parameters; empty if there are none, or if they are all given.
Sample penalised_sample(const CandidatePtr& candidate, const Vector& given, size_t count,
                        const Context& context) {
  // Each set takes one point of the sample, and with this many to a set few share theirs.
  constexpr double kDrawsPerSet = 10, kFewestDraws = 2000, kMostDraws = 200'000;
  const TargetTraits& traits = candidate->target()->traits();
  Indices free = traits.structure.penalised;
  std::erase_if(free, [&](size_t i) { return !std::isnan(given[i]); });
  if (free.empty()) return {};
  if (free.size() < traits.structure.penalised.size()) {
    throw InputError(fmt::format(
        "--at: the penalty ties '{}' to a parameter that is given; give it too, or make the other "
        "a fixed number in the problem file",
        traits.names[free[0]]));
  }
  Context own = context;
  own.ess = std::clamp(kDrawsPerSet * count, kFewestDraws, kMostDraws);
  Inference prior = std::move(solve_penalised_priors({candidate}, own).inferences[0]);
  context.budget.require(0);
  const auto doubt = std::ranges::find_if(prior.warnings, &Diagnostic::flags);
  if (doubt == prior.warnings.end()) return std::move(prior.sample);
  throw InputError(
      fmt::format("the penalised prior could not be drawn from: {}; give its parameters with --at",
                  finding_text(*doubt)));
}

/// The given values, and one point of that sample.
Vector with_penalised(const Candidate& candidate, Vector given, const Sample& sample,
                      Random& random) {
  if (sample.parameters.empty()) return given;
  const Matrix draw = penalised_prior_draws(candidate, sample, 1, random);
  for (const size_t i : candidate.target()->traits().structure.penalised) given[i] = draw(i, 0);
  return given;
}

Simulation::DataSet draw_data_set(const Candidate& candidate, const Vector& given,
                                  const Sample& penalised, Random random, size_t& redrawn) {
  constexpr size_t kAttempts = 200;
  const bool all_given = std::ranges::none_of(given, [](double v) { return std::isnan(v); });
  bool in_range = false;
  for (size_t attempt = 0; attempt < (all_given ? 1 : kAttempts); ++attempt, ++redrawn) {
    Simulation::DataSet set{complete_from_prior(
        *candidate.target(), with_penalised(candidate, given, penalised, random), random)};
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

std::vector<std::string> observed_inputs(const Model& model) {
  std::vector<std::string> names;
  for (const Observation& one : model.observations) {
    const auto uses_it = [&](const Observation& other) {
      return std::ranges::count(other.inputs, one.data.datum) > 0;
    };
    if (std::ranges::any_of(model.observations, uses_it)) names.push_back(one.name);
  }
  return names;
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
  const ProblemSetup setup = problem_setup(complete);
  const Problem problem = load_problem(description, setup);
  const CandidatePtr& chosen = problem.candidates[scenario_candidate(problem, scenario)];
  const Candidate& candidate = *chosen;
  const TargetTraits& traits = candidate.target()->traits();
  const Vector given = given_parameters(candidate, scenario);
  for (size_t i = 0; i < given.size(); ++i) {
    if (traits.proper || !std::isnan(given[i])) continue;
    throw InputError(fmt::format(
        "a prior with flat() in it cannot be drawn from; give every parameter, as in --at {}=VALUE",
        traits.names[i]));
  }
  if (count == 0) throw InputError("--count must be at least 1");

  Simulation simulation{.candidate = candidate.name,
                        .seed = *complete.seed,
                        .real_inputs = observed_inputs(*candidate.model())};
  const Random random = Random(*complete.seed).child("simulate");
  constexpr double kUnusedTolerance = 0.1;  // the draws are wanted, and not the constant
  const Sample penalised =
      penalised_sample(chosen, given, count,
                       {.budget = *setup.budget, .random = random, .tolerance = kUnusedTolerance});
  for (size_t index = 0; index < count; ++index) {
    if (complete.interrupted && complete.interrupted()) throw Stopped(Stopped::Reason::interrupt);
    simulation.sets.push_back(
        draw_data_set(candidate, given, penalised, random.child(index), simulation.redrawn));
    if (index > 0) continue;
    const auto& [name, values] = simulation.sets.front().observations.front();
    const Table table{.columns = columns_beside(problem, name, values.size())};
    simulation.columns = simulated_columns(table, simulation.sets.front());
    if (count > kMaxElements / (values.size() + given.size())) {
      throw InputError(
          fmt::format("--count: at most {} values can be simulated at once", kMaxElements));
    }
  }
  for (Simulation::DataSet& set : simulation.sets) {
    NamedRows elements = all_elements(*candidate.model(), Matrix::repeat(set.parameters));
    simulation.names = std::move(elements.names);
    set.parameters = std::move(elements.values.values());
  }
  problem.model_warnings();  // throws if a simulator's answers were crossed
  return simulation;
}

}  // namespace retrodict::impl
