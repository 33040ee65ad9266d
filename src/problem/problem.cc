#include "problem/problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/grace.h"
#include "core/limits.h"
#include "problem/field/field_model.h"
#include "problem/model_candidate.h"
#include "problem/petab/import.h"
#include "problem/remarks.h"

namespace retrodict::impl {
namespace {

/// So few keep their matrices, which would cost more to work out again than to hold.
constexpr size_t kMostKeptCandidates = 4;

/// Evidences compare only if they are of the same numbers.
void refuse_different_observations(const Models& models) {
  const auto explained = [](const Model& model) {
    std::map<std::string, Node> data;
    for (const Observation& observation : model.observations)
      data[observation.name] = observation.data.node;
    return data;
  };
  const auto listed = [](const Model& model) {
    std::vector<std::string> names;
    for (const Observation& observation : model.observations) names.push_back(observation.name);
    return fmt::format("'{}' explains {}", model.spec.name,
                       names.empty() ? "no named data" : fmt::format("{}", fmt::join(names, ", ")));
  };
  for (const auto& model : models) {
    if (explained(*model) == explained(*models[0])) continue;
    const auto ours = explained(*models[0]);
    std::string difference = fmt::format("{}, and {}", listed(*models[0]), listed(*model));
    for (const auto& [name, data] : explained(*model)) {
      if (!ours.contains(name) || ours.at(name) == data) continue;
      difference = fmt::format(
          "'{}' has other values in '{}' than in '{}'. To compare scales, observe the same data "
          "with another distribution, such as lognormal against normal",
          name, model->spec.name, models[0]->spec.name);
    }
    model->spec.place.fail(fmt::format(
        "the candidates must explain the same observations, or their evidences cannot be compared: "
        "{}",
        difference));
  }
}

/// A formula that nothing uses may still hold a slip of the pen.
void check_unused_formulas(const Models& models) {
  std::set<const ConfigNode*> used;
  for (const auto& model : models) used.insert(model->names.used.begin(), model->names.used.end());
  for (const auto& model : models) {
    for (const ConfigNode* entry : model->spec.model) {
      if (used.contains(entry)) continue;
      try {
        model->scope.lookup_implicit(entry->key, entry->key_place);
        used.insert(entry);
      } catch (const AbsentName&) {
        continue;
      }
    }
  }
}

/// Data that no candidate allows are a slip. So are those that leave tuning nowhere to start.
void refuse_impossible_data(const Models& models) {
  const bool everywhere = std::ranges::all_of(
      models, [](const auto& model) { return model->impossible_datum() != nullptr; });
  for (const auto& model : models) {
    const std::string* fault = model->impossible_datum();
    if (fault != nullptr && (everywhere || !model->spec.tunables.empty())) throw InputError(*fault);
  }
}

void gather_remarks(const Models& models, std::vector<Warning>& warnings) {
  append(warnings, remarks_on_likelihood(models));
  append(warnings, remarks_on_events(*models[0]));
  for (const auto& model : models) {
    for (const Warning& remark : model->names.remarks) {
      if (std::ranges::count(warnings, remark.message, &Warning::message) == 0)
        warnings.push_back(remark);
    }
  }
}

void warn_of_similar_groups(const BuildContext& build, std::vector<Warning>& warnings) {
  for (const Datum& datum : build.sources.all()) {
    if (!build.groupings.contains(&datum)) continue;
    const std::optional<std::string> slip = find_similar_labels(datum.column);
    if (slip && std::ranges::count(warnings, *slip, &Warning::message) == 0)
      warnings.push_back({"similar-labels", *slip});
  }
}

/// Whether each row of an observation has a likelihood at some of a scatter of prior draws.
std::vector<bool> possible_rows(const Candidate& candidate, size_t observation, size_t draws) {
  Random random(0);
  const TargetPtr target = candidate.target();
  const Matrix parameters =
      target->to_parameters(target->from_normal(random.normals(target->dimension(), draws))).points;
  const Observed observed = candidate.observe(parameters, random)[observation];
  const Matrix& values =
      observed.log_likelihood.empty() ? observed.centre : observed.log_likelihood;
  std::vector<bool> possible(values.rows());
  for (size_t row = 0; row < values.rows(); ++row)
    possible[row] = std::ranges::any_of(values.row(row), [](double x) { return std::isfinite(x); });
  return possible;
}

/// An infinite input can be meant, as a limit or in exp(-k * t). It is refused where it leaves its
/// row no likelihood.
void refuse_infinite_inputs(const Model& model, const Candidate& candidate) {
  constexpr size_t kMostDraws = 64;
  for (size_t k = 0; k < model.observations.size(); ++k) {
    const Observation& observation = model.observations[k];
    std::vector<bool> possible;
    for (const Datum* datum : observation.inputs) {
      const Vector& numbers = datum->column.numbers;
      if (numbers.size() != observation.data.size()) continue;
      for (const size_t row : observation.kept) {
        if (!std::isinf(numbers[row]) || candidate.target()->traits().costly) continue;
        if (possible.empty()) possible = possible_rows(candidate, k, 1);
        if (!possible[row]) possible = possible_rows(candidate, k, kMostDraws);
        if (possible[row]) continue;
        candidate.target()->evaluate(Matrix::repeat(candidate.target()->traits().centre));
        const std::vector<Failure> failures = candidate.failures();
        datum->fail_at(row, fmt::format("the value is infinite, which leaves '{}' no likelihood "
                                        "there{}; correct it, or leave the row out with 'where'",
                                        observation.name,
                                        failures.empty() ? "" : ", as " + failures[0].cause));
      }
    }
  }
}

/// A candidate's parameter that reaches nothing is most often a misspelt replacement.
void warn_of_unused_parameters(const Models& models, std::vector<Warning>& warnings) {
  std::set<const ConfigNode*> seen;
  for (const auto& model : models) {
    for (const ConfigNode* entry : model->spec.parameters) {
      if (model->names.read.contains(entry->key)) seen.insert(entry);
    }
  }
  for (const auto& model : models) {
    for (const ConfigNode* entry : model->spec.parameters) {
      if (!seen.insert(entry).second) continue;
      std::vector<std::string> known = model->names.others;
      known.emplace_back("belief");
      const std::string hint = suggestion(entry->key, known);
      if (hint.find("'belief'") != std::string::npos) {
        entry->key_place.fail(fmt::format("unknown key '{}'{}", entry->key, hint));
      }
      warnings.push_back({"unused-parameter",
                          fmt::format("no formula uses the parameter '{}'{}", entry->key, hint)});
    }
  }
}

}  // namespace

void refuse_unreduced(const Candidate& candidate) {
  const size_t count = candidate.target()->dimension();
  if (count <= kMaxUnreducedParameters) return;
  throw InputError(fmt::format(
      "'{}' has {} parameters to be solved for together, and the limit is {}; more are taken only "
      "where auto can integrate them out (`retrodict check` says whether it can)",
      candidate.name, count, kMaxUnreducedParameters));
}

Problem load_problem(const Description& description, const ProblemSetup& setup) {
  description.root.allow_only({"title", "data", "tables", "constants", "model", "derived",
                               "likelihood", "prior", "candidates", "predict", "start", "run",
                               "ode", "simulator", "penalty", "functions", "recurrence", "petab"});
  if (description.root.find("petab") != nullptr && !description.petab)
    return load_problem(with_petab(description), setup);
  Problem problem;
  if (const ConfigNode* title = description.root.find("title")) problem.title = title->text();
  const auto build = std::make_shared<BuildContext>(
      std::make_shared<ProblemInputs>(description, setup, problem.warnings));
  const Grace grace(*setup.budget, kLoadGraceSeconds);
  const std::scoped_lock lock(build->graph.mutex);
  Models models;
  std::vector<CandidateSpec> specs = read_candidate_specs(build->description.root);
  const bool sheds = specs.size() > kMostKeptCandidates;
  for (CandidateSpec& spec : specs) {
    grace.limit().require(0);
    models.push_back(build_model(build, std::move(spec)));
    if (sheds) build->graph.shed();
  }
  refuse_impossible_data(models);
  check_unused_formulas(models);
  refuse_different_observations(models);
  warn_of_unused_parameters(models, problem.warnings);
  warn_of_similar_groups(*build, problem.warnings);
  problem.model_warnings = [build] {
    std::vector<Warning> warnings;
    for (const auto& [_, simulator] : build->simulators) append(warnings, simulator->warnings());
    return warnings;
  };
  problem.tables = build->sources.tables();
  problem.prediction_inputs = build->sources.read_new_inputs(description, problem.warnings);
  for (const auto& model : models) {
    grace.limit().require(0);
    problem.candidates.push_back(make_candidate(model));
    refuse_infinite_inputs(*problem.candidates.back()->model(), *problem.candidates.back());
    if (sheds) build->graph.shed();
    if (problem.prediction_inputs.empty()) continue;
    Random unused(0);  // an empty batch finds any fault in [predict] before the run
    problem.candidates.back()->predict(Matrix(model->dimension(), 0), problem.prediction_inputs,
                                       unused);
  }
  gather_remarks(models, problem.warnings);
  return problem;
}

}  // namespace retrodict::impl
