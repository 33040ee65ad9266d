#include "problem/reporting.h"

#include <fmt/core.h>

#include <algorithm>

#include "distributions/special.h"
#include "problem/elements.h"
#include "problem/language/distribution_call.h"
#include "problem/new_groups.h"

namespace retrodict::impl {
namespace {

/// Of fixed and derived vectors together. At 2,000 draws they fill 200 MB of draws.csv.
constexpr size_t kMaxDrawnElements = 5000;

/// The fixed and derived values in those groups. The longest are lengthy, until the others have
/// few enough elements.
std::vector<const NamedValue*> reported_values(const Model& model, Quantities which) {
  std::vector<const NamedValue*> values;
  for (const auto* group : {&model.fixed, &model.derived}) {
    for (const NamedValue& value : *group) values.push_back(&value);
  }
  if (which == Quantities::all_but_random) return values;
  std::vector<const NamedValue*> by_size = values;
  std::ranges::stable_sort(by_size, {},
                           [](const NamedValue* value) { return value->second.size(); });
  size_t elements = 0;
  for (const NamedValue* value : by_size) {
    if (value->second.size() > 1) elements += value->second.size();
    if ((elements <= kMaxDrawnElements) != (which == Quantities::brief)) std::erase(values, value);
  }
  return values;
}

/// New observations. Each observed name has one noise, which a recurrence can be fed too.
class Replicates {
 public:
  explicit Replicates(ReportBatch& report) : report_(report) {}

  Node noise(const std::string& observed, size_t size) {
    Node& node = noises_[{observed, size}];
    return node ? node : node = report_.noise(size);
  }

  /// Adds the centre of an observed name's distribution, and then a new observation.
  void add(const std::string& observed, const Distribution& law, size_t size) {
    report_.add(spread(law.centre, size));
    report_.add(law.quantile(normal_tails(noise(observed, size))));
  }

 private:
  ReportBatch& report_;
  std::map<std::pair<std::string, size_t>, Node> noises_;
};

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
  NewRows(Model& model, const NewInputs& inputs, Replicates& replicates)
      : scope(model.names,
              {.first =
                   [this](const std::string& name, const SourceLocation& place) {
                     if (auto state = recurrence_->state(name, place)) return state;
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
      given_.insert(input.name);
    }
    section = make_forward_section(*model.build, model.spec, scope, inputs);
    const auto unless_given = [this, &model, &replicates](const std::string& name, size_t rows) {
      const auto columns = model.scope.lookup(name, {}).uses;
      const bool given = std::ranges::all_of(
          columns, [&](const Datum* datum) { return given_.contains(datum->name); });
      return given ? Node{} : replicates.noise(name, rows);
    };
    recurrence_.emplace(model, scope, unless_given, length);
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
  std::set<std::string> tables_, given_;
  std::optional<Recurrence> recurrence_;
};

/// The formulas and states that have a value at the new rows and vary with them.
std::vector<NamedValue> fitted_values(const Model& model, NewRows& rows) {
  std::vector<const ConfigNode*> entries = model.spec.model;
  append(entries, forward_outputs(model.build->description.root, model.spec));
  for (const ConfigNode& entry : recurrence_states(model.build->description.root))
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

std::vector<Observed> observations_in(Scope& scope, const Model& model, ReportBatch& report,
                                      Replicates& replicates, const Matrix& parameters,
                                      Random& random, const Budget* limit) {
  if (model.observations.empty()) return {};
  for (const Observation& observation : model.observations) {
    const size_t size = observation.data.size();
    replicates.add(observation.name, law_in(scope, model, observation, size).distribution, size);
    report.add(observation.values ? observation.pointwise : observation.data.node);
  }
  std::vector<Matrix> values = report.run(parameters, model.forward, &random, limit);
  std::vector<Observed> results;
  for (const Observation& observation : model.observations) {
    Matrix* const own = &values[3 * results.size()];
    results.push_back({observation.name, observation.data.node.values(), std::move(own[0]),
                       std::move(own[1]),
                       observation.law.joint ? Matrix() : with_gaps(own[2], observation)});
  }
  return results;
}

}  // namespace

NamedRows report_quantities(const Model& model, const Matrix& parameters, Quantities which,
                            const Budget* limit) {
  NamedRows rows;
  if (which == Quantities::brief) rows = all_elements(model, parameters);
  const std::vector<const NamedValue*> values = reported_values(model, which);
  if (values.empty()) return rows;
  const std::scoped_lock lock(model.graph().mutex);
  std::vector<Node> nodes;
  for (const NamedValue* value : values) {
    nodes.push_back(value->second.node);
    append(rows.names, value->second.element_names(value->first));
  }
  ReportBatch report(model);
  report.add(concatenate(nodes));
  Matrix found = std::move(report.run(parameters, model.forward, nullptr, limit)[0]);
  if (rows.values.rows() == 0) return {std::move(rows.names), std::move(found)};
  if (found.cols() < parameters.cols()) rows.values = rows.values.columns(0, found.cols());
  rows.values.append_rows(found);
  return rows;
}

Vector report_log_likelihood(const Model& model, const Matrix& parameters, const Budget* limit) {
  const std::scoped_lock lock(model.graph().mutex);
  ReportBatch report(model);
  report.add(model.log_likelihood);
  return report.run(parameters, model.forward, nullptr, limit)[0].values();
}

std::vector<Observed> report_observations(Model& model, const Matrix& parameters, Random& random,
                                          const Budget* limit) {
  const std::scoped_lock lock(model.graph().mutex);
  ReportBatch report(model);
  Replicates replicates(report);
  return observations_in(model.scope, model, report, replicates, parameters, random, limit);
}

std::vector<Observed> report_simulation(Model& model, const Matrix& parameters, Random& random) {
  if (!model.recurrence.feeds_back())
    return report_observations(model, parameters, random, nullptr);
  const std::scoped_lock lock(model.graph().mutex);
  ReportBatch report(model);
  Replicates replicates(report);
  std::optional<Recurrence> fed;
  Scope scope(model.names, {.first = [&](const std::string& name, const SourceLocation& place) {
                if (model.names.of_recurrence.contains(name)) return fed->state(name, place);
                return model.names.formulas.contains(name)
                           ? std::nullopt
                           : std::optional(model.scope.lookup(name, place));
              }});
  fed.emplace(model, scope,
              [&](const std::string& name, size_t rows) { return replicates.noise(name, rows); });
  return observations_in(scope, model, report, replicates, parameters, random, nullptr);
}

Prediction report_prediction(Model& model, const Matrix& parameters, const NewInputs& inputs,
                             Random& random, const Budget* limit) {
  const std::scoped_lock lock(model.graph().mutex);
  using Noise = ReportBatch::Noise;
  ReportBatch report(model, model.recurrence.feeds_back() ? Noise::independent : Noise::shared);
  Replicates replicates(report);
  NewGroups groups(model, inputs, report);
  NewRows rows(model, inputs, replicates);
  Prediction prediction;
  for (const Observation& observation : model.observations) {
    const std::vector<const Datum*>& columns = observation.data.uses;
    if (!columns.empty() && !rows.covers(*columns[0]->table)) continue;
    const DistributionCall call = law_in(rows.scope, model, observation, std::nullopt);
    if (call.distribution.joint || (call.form.size() > 1 && !call.form.on_new_rows)) {
      observation.formula.place.fail(fmt::format(
          "'{}' cannot be predicted at new inputs: its distribution is tied to the data's own rows",
          observation.name));
    }
    replicates.add(observation.name, call.distribution, std::max(rows.length, call.form.size()));
    prediction.observed.push_back(
        {observation.name, Vector(std::max(rows.length, call.form.size()), kNaN)});
  }
  for (const auto& [name, value] : fitted_values(model, rows)) {
    report.add(value.node);
    append(prediction.fitted.names, value.element_names(name));
  }
  std::optional<ForwardPart> forward;
  if (rows.section && rows.section->used()) forward = rows.section->finish();
  std::vector<Matrix> values = report.run(parameters, forward, &random, limit);
  auto next = values.begin();
  for (Observed& observed : prediction.observed) {
    observed.centre = std::move(*next++);
    observed.replicate = std::move(*next++);
  }
  for (; next != values.end(); ++next) prediction.fitted.values.append_rows(*next);
  return prediction;
}

}  // namespace retrodict::impl
