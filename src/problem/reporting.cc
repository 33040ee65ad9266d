#include "problem/reporting.h"

#include <fmt/core.h>

#include <algorithm>

#include "distributions/special.h"
#include "distributions/strata.h"
#include "formula/tape.h"
#include "problem/language/distribution_call.h"

namespace retrodict::impl {
namespace {

/// Nodes to be worked out together, from the parameters and from standard normal noise.
class Report {
 public:
  enum class Noise {
    independent,
    shared  ///< by all rows, and stratified over the points: for summaries of one row at a time
  };
  explicit Report(const Model& model, Noise kind = Noise::independent)
      : model_(model), kind_(kind) {}

  void add(Node node) { outputs_.push_back(node); }
  Node noise(size_t size) {
    return spread(noises_.emplace_back(model_.graph().input(kind_ == Noise::shared ? 1 : size)),
                  size);
  }
  bool needs(const ForwardPart& forward) const {
    return std::ranges::any_of(outputs_,
                               [&](Node node) { return depends_on(node, {forward.outputs}); });
  }

  std::vector<Matrix> run(const Matrix& parameters, const std::optional<ForwardPart>& forward,
                          Random* random) const {
    const size_t count = parameters.cols();
    const Matrix points = parameters.rows() > 0 ? parameters : Matrix(1, count);
    const Node point = model_.build->input("[point]", points.rows());
    std::map<Node, Node> sources = model_.parameters_from(point);
    Matrix outputs(1, count);
    Node answer = model_.build->input("[no outputs]", 1);
    if (forward && needs(*forward)) {
      answer = forward->outputs;
      outputs = forward->model->recall(
          Tape({point}, substitute({forward->inputs}, sources))({&points})[0]);
    }
    size_t size = 0;
    for (const Node part : noises_) size += part.size();
    const Node all_noise = model_.build->input("[noise]", size + 1);
    const Matrix normals =
        random != nullptr ? draw_noise(size + 1, count, *random) : Matrix(1, count);
    for (const Node part : noises_)
      sources[part] = slice(all_noise, size -= part.size(), part.size());
    return Tape({point, answer, all_noise},
                substitute(outputs_, sources))({&points, &outputs, &normals});
  }

 private:
  Matrix draw_noise(size_t rows, size_t count, Random& random) const {
    if (kind_ == Noise::independent) return random.normals(rows, count);
    const Vector strata = normal_strata(random.uniforms(count));
    Matrix normals(rows, count);
    for (size_t row = 0; row < rows; ++row) {
      std::ranges::copy(pick(strata, random.permutation(count)), normals.row(row).begin());
    }
    return normals;
  }

  const Model& model_;
  Noise kind_;
  std::vector<Node> outputs_, noises_;
};

/// Adds the centre of an observed name's distribution, and then a new observation.
void add_replicate(Report& report, const Distribution& law, size_t size) {
  report.add(spread(law.centre, size));
  report.add(law.quantile(normal_tails(report.noise(size))));
}

DistributionCall law_in(Scope& scope, const Model& model, const Observation& observation,
                        std::optional<size_t> size) {
  return evaluate_distribution(observation.formula, scope,
                               {.name = observation.name,
                                .size = size,
                                .checks_ranges = false,
                                .custom = &model.build->description.distributions});
}

Matrix with_gaps(const Matrix& kept, const Observation& observation) {
  Matrix all(observation.data.size(), kept.cols(), kNaN);
  for (size_t k = 0; k < observation.kept.size(); ++k) {
    std::ranges::copy(kept.row(k), all.row(observation.kept[k]).begin());
  }
  return all;
}

/// A model's formulas with new values for some columns.
class NewRows {
 public:
  NewRows(Model& model, const NewInputs& inputs)
      : scope(model.names,
              {.first =
                   [this](const std::string& name, const SourceLocation& place) {
                     return section ? section->output(name, place) : std::nullopt;
                   },
               .column = [this](const Datum& datum,
                                const SourceLocation& place) { return column(datum, place); },
               .whole = &model.scope}) {
    for (const Column& input : inputs) {
      const Datum* old = model.build->sources.find(input.name);
      if (old == nullptr) throw InputError(fmt::format("there is no column '{}'", input.name));
      Datum& datum = columns_[input.name] = {.name = input.name,
                                             .column = input,
                                             .table = old->table.value_or(""),
                                             .place = SourceLocation::in_text("[predict]", "")};
      datum.shape = {length = datum.size()};
      tables_.insert(*datum.table);
    }
    section = make_forward_section(*model.build, scope, inputs);
  }

  bool covers(const std::string& table) const { return tables_.contains(table); }

  Scope scope;
  std::unique_ptr<ForwardSection> section;
  size_t length = 1;

 private:
  Operand column(const Datum& datum, const SourceLocation& place) {
    auto found = columns_.find(datum.name);
    if (found == columns_.end()) {
      if (!datum.table || datum.shape.size() != 1) return value_of(datum, scope.graph());
      found = columns_.emplace(datum.name, repeated(datum, place)).first;
    }
    Operand value = value_of(found->second, scope.graph());
    value.on_new_rows = true;
    return value;
  }

  /// A column that never varies keeps its value.
  Datum repeated(const Datum& datum, const SourceLocation& place) const {
    for (size_t row = 1; row < datum.size(); ++row) {
      if (datum.label(row) == datum.label(0)) continue;
      place.fail(fmt::format("[predict] needs new values for '{}' too", datum.name));
    }
    Datum copy{.name = datum.name, .shape = {length}, .table = datum.table, .place = datum.place};
    copy.column = {datum.column.name, datum.column.header};
    if (!datum.column.numbers.empty()) copy.column.numbers.assign(length, datum.column.numbers[0]);
    if (!datum.column.texts.empty()) copy.column.texts.assign(length, datum.column.texts[0]);
    return copy;
  }

  std::map<std::string, Datum> columns_;
  std::set<std::string> tables_;
};

/// The formulas and states that have a value at the new rows and vary with them.
std::vector<NamedValue> fitted_values(const Model& model, NewRows& rows) {
  std::vector<const ConfigNode*> entries = model.spec.model;
  for (const ConfigNode& entry : forward_outputs(model.build->description.root))
    entries.push_back(&entry);
  std::vector<NamedValue> fitted;
  for (const ConfigNode* entry : entries) {
    try {
      const Operand value = rows.scope.lookup(entry->key, entry->key_place);
      if (value.on_new_rows && value.node) fitted.emplace_back(entry->key, value);
    } catch (const InputError&) {
      continue;  // it belongs to another table, another candidate, or the inside of a rate
    }
  }
  return fitted;
}

}  // namespace

NamedRows report_quantities(const Model& model, const Matrix& parameters) {
  NamedRows rows{model.parameter_names(), parameters};
  if (model.fixed.empty() && model.derived.empty()) return rows;
  const std::scoped_lock lock(model.graph().mutex);
  Report report(model);
  for (const auto* values : {&model.fixed, &model.derived}) {
    for (const auto& [name, value] : *values) {
      report.add(value.node);
      append(rows.names, value.element_names(name));
    }
  }
  for (const Matrix& values : report.run(parameters, model.forward, nullptr))
    rows.values.append_rows(values);
  return rows;
}

Vector report_log_likelihood(const Model& model, const Matrix& parameters) {
  const std::scoped_lock lock(model.graph().mutex);
  Report report(model);
  report.add(model.log_likelihood);
  return report.run(parameters, model.forward, nullptr)[0].values();
}

std::vector<Observed> report_observations(Model& model, const Matrix& parameters, Random& random) {
  if (model.observations.empty()) return {};
  const std::scoped_lock lock(model.graph().mutex);
  Report report(model);
  for (const Observation& observation : model.observations) {
    const size_t size = observation.data.size();
    add_replicate(report, law_in(model.scope, model, observation, size).distribution, size);
    report.add(observation.values ? observation.pointwise : observation.data.node);
  }
  std::vector<Matrix> values = report.run(parameters, model.forward, &random);
  std::vector<Observed> results;
  for (const Observation& observation : model.observations) {
    Matrix* const own = &values[3 * results.size()];
    results.push_back({observation.name, observation.data.node.values(), std::move(own[0]),
                       std::move(own[1]),
                       observation.law.factor ? Matrix() : with_gaps(own[2], observation)});
  }
  return results;
}

Prediction report_prediction(Model& model, const Matrix& parameters, const NewInputs& inputs,
                             Random& random) {
  const std::scoped_lock lock(model.graph().mutex);
  NewRows rows(model, inputs);
  Report report(model, Report::Noise::shared);
  Prediction prediction;
  for (const Observation& observation : model.observations) {
    const std::vector<const Datum*>& columns = observation.data.uses;
    if (!columns.empty() && !rows.covers(*columns[0]->table)) continue;
    const DistributionCall call = law_in(rows.scope, model, observation, std::nullopt);
    if (call.distribution.factor || (call.form.size() > 1 && !call.form.on_new_rows)) {
      observation.formula.place.fail(fmt::format(
          "'{}' cannot be predicted at new inputs: its distribution is tied to the data's own rows",
          observation.name));
    }
    add_replicate(report, call.distribution, std::max(rows.length, call.form.size()));
    prediction.observed.push_back(
        {observation.name, Vector(std::max(rows.length, call.form.size()), kNaN)});
  }
  for (const auto& [name, value] : fitted_values(model, rows)) {
    report.add(value.node);
    append(prediction.fitted.names, value.element_names(name));
  }
  std::optional<ForwardPart> forward;
  if (rows.section && rows.section->used()) forward = rows.section->finish();
  std::vector<Matrix> values = report.run(parameters, forward, &random);
  auto next = values.begin();
  for (Observed& observed : prediction.observed) {
    observed.centre = std::move(*next++);
    observed.replicate = std::move(*next++);
  }
  for (; next != values.end(); ++next) prediction.fitted.values.append_rows(*next);
  return prediction;
}

}  // namespace retrodict::impl
