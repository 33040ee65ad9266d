#include "problem/leave_out.h"

#include <fmt/core.h>

#include <algorithm>

#include "problem/draws.h"
#include "problem/model_candidate.h"
#include "problem/report_batch.h"

namespace retrodict::impl {
namespace {

/// By name, since a candidate's own [likelihood] may list them in another order.
std::vector<const Observation*> scored_observations(const Model& model) {
  std::vector<const Observation*> all;
  for (const Observation& observation : model.observations) {
    if (!observation.kept.empty()) all.push_back(&observation);
  }
  std::ranges::sort(all, {}, &Observation::name);
  return all;
}

/// The observed name, and the position among all its elements.
std::pair<const Observation*, size_t> locate_observation(const Model& model, size_t observation) {
  for (const Observation* one : scored_observations(model)) {
    if (observation < one->kept.size()) return {one, one->kept[observation]};
    observation -= one->kept.size();
  }
  throw std::out_of_range("there is no such observation");
}

/// With precision Q and g = Q (y − mean), yᵢ given the others is normal with variance 1 / Qᵢᵢ, and
/// lies gᵢ / Qᵢᵢ from its mean.
Node normal_conditionals(const Observation& observation) {
  const size_t n = observation.kept.size();
  const Node factor = observation.law.factor;
  Graph& graph = factor.graph();
  const Node inverse = solve_lower(factor, graph.constant(Matrix::identity(n).values()), n);
  const Node precisions = matmul(graph.constant(Vector(n, 1)), square(inverse), 1, n, n);
  const Node pulls = solve_lower(factor, observation.law.residual(observation.values), n, true);
  return 0.5 * (log(precisions) - square(pulls) / precisions - kLogTwoPi);
}

/// The column of that name in the table from which the observations come.
const Datum& grouping_column(const Model& model, const Observation& one, const std::string& name) {
  if (one.law.factor) {
    one.formula.place.fail(fmt::format(
        "--loo-by needs observations that are independent given the parameters, and this {} ties "
        "them together",
        one.formula.word));
  }
  std::vector<std::string> known;
  for (const Datum& datum : model.names.sources.all()) {
    if (datum.shape.size() != 1 || !one.row_in(datum, 0)) continue;
    if (datum.name == name || datum.name == datum.table.value_or("") + "." + name) return datum;
    known.push_back(datum.name);
  }
  one.formula.place.fail(
      fmt::format("--loo-by needs a column '{}' in the table that '{}' comes from{}", name,
                  one.name, suggestion(name, known)));
}

}  // namespace

void refuse_unless_pointwise(const Candidate& candidate) {
  const Model& model = *candidate.model();
  for (const ConfigNode* entry : model.spec.likelihood) {
    if (entry->key != "log_density") continue;
    entry->key_place.fail(
        "--loo leaves out one observation at a time, and a log_density does not say which they "
        "are; give each observed name a distribution, and move what holds no data to [penalty]");
  }
  for (const Observation* one : scored_observations(model)) {
    if (!one->law.joint || (one->law.factor && one->law.rows == 1)) continue;
    one->formula.place.fail(
        fmt::format("--loo leaves out one number at a time, but this {} takes each vector whole",
                    one->formula.word));
  }
  if (scored_observations(model).empty())
    throw InputError("--loo needs an observation to leave out, and all are missing");
}

Folds::Folds(const Candidate& candidate, const std::optional<std::string>& column) {
  const Model& model = *candidate.model();
  std::map<std::string, size_t> places;
  for (const Observation* one : scored_observations(model)) {
    const Datum* labels = column ? &grouping_column(model, *one, *column) : nullptr;
    for (const size_t element : one->kept) {
      if (labels == nullptr) {
        owners_.push_back(owners_.size());
        continue;
      }
      const std::string label = labels->label(one->row_in(*labels, element).value_or(0));
      const auto [place, is_new] = places.emplace(label, places.size());
      if (is_new) labels_.push_back(fmt::format("{} = {}", *column, label));
      owners_.push_back(place->second);
    }
  }
  if (labels_.size() == 1)
    throw InputError(
        fmt::format("--loo-by needs two groups or more, and there is only {}", labels_[0]));
}

std::string Folds::name(const Candidate& candidate, size_t fold) const {
  if (!labels_.empty()) return labels_[fold];
  const auto [one, element] = locate_observation(*candidate.model(), fold);
  return one->data.element_names(one->name)[element];
}

Node conditional_terms(const Model& model) {
  std::vector<Node> parts;
  for (const Observation* one : scored_observations(model))
    parts.push_back(one->law.factor ? normal_conditionals(*one) : one->pointwise);
  return concatenate(parts);
}

Indices bounding_observations(const Candidate& candidate) {
  const Model& model = *candidate.model();
  const std::scoped_lock lock(model.graph().mutex);
  Indices found;
  size_t next = 0;
  for (const Observation* one : scored_observations(model)) {
    const Vector& values = one->values.values();
    const auto [least, greatest] = std::ranges::minmax_element(values);
    for (auto value = values.begin(); value != values.end(); ++value, ++next) {
      const auto binds = [&](Node bound, auto extreme) {
        return bound && !bound.is_constant() && (bound.size() > 1 || value == extreme);
      };
      if (binds(one->law.lower, least) || binds(one->law.upper, greatest)) found.push_back(next);
    }
  }
  return found;
}

std::optional<std::string> observed_input(const Candidate& candidate) {
  const Model& model = *candidate.model();
  const std::scoped_lock lock(model.graph().mutex);
  const auto data_under = [&](const std::vector<Expression>& formulas) {
    std::set<const Datum*> data;
    for (const Expression& formula : formulas) {
      for (const std::string& name : model.names.reached_from(formula)) {
        const Datum* datum = model.names.sources.find(name);
        if (datum != nullptr && datum->table && datum->size() > 1) data.insert(datum);
      }
    }
    return data;
  };
  std::vector<Expression> laws;
  for (const Observation& observation : model.observations) laws.push_back(observation.formula);
  std::set<const Datum*> inputs = data_under(laws);
  for (const Observation& observation : model.observations)
    inputs.insert(observation.inputs.begin(), observation.inputs.end());
  for (const Observation& observation : model.observations) {
    // Of y / dose, the dose alone gives nothing away.
    const std::set<const Datum*> own =
        observation.data.datum != nullptr
            ? std::set{observation.data.datum}
            : data_under({{.kind = Expression::Kind::name, .word = observation.name}});
    if (!own.empty() && std::ranges::includes(inputs, own)) return observation.name;
  }
  return std::nullopt;
}

Matrix log_conditionals(const Candidate& candidate, const Indices& owners, const Matrix& parameters,
                        size_t first, size_t count, const Budget& limit) {
  Indices chosen;
  Vector rows;
  for (size_t i = 0; i < owners.size(); ++i) {
    if (owners[i] < first || owners[i] - first >= count) continue;
    chosen.push_back(i);
    rows.push_back(owners[i] - first);
  }
  if (chosen.empty()) return {count, parameters.cols()};
  const Model& model = *candidate.model();
  const std::scoped_lock lock(model.graph().mutex);
  ReportBatch report(model);
  report.add(
      scatter(gather(conditional_terms(model), chosen), model.graph().constant(rows), count));
  Matrix values = std::move(report.run(parameters, model.forward, nullptr, &limit)[0]);
  require_whole(values.cols(), parameters, limit);
  return values;
}

CandidatePtr leaving_out(const Candidate& candidate, const Folds& folds, size_t fold) {
  const Model& full = *candidate.model();
  const std::shared_ptr<BuildContext> build = full.build->with_new_graph();
  for (size_t i = 0; i < folds.owners().size(); ++i) {
    if (folds.owners()[i] != fold) continue;
    const auto [one, element] = locate_observation(full, i);
    build->left_out.emplace(one->name, element);
  }
  const std::scoped_lock lock(build->graph.mutex);
  return make_candidate(std::make_shared<Model>(build, full.spec));
}

}  // namespace retrodict::impl
