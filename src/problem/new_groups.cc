#include "problem/new_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "core/scope_exit.h"
#include "distributions/constraint.h"
#include "distributions/special.h"
#include "problem/declaration.h"

namespace retrodict::impl {
namespace {

/// Those rows of a column of [predict].
Datum datum_of(const Column& column, const Indices& rows, const std::string& table) {
  Datum datum{.name = column.name,
              .column = {column.name, column.header},
              .shape = {rows.size()},
              .table = table,
              .place = SourceLocation::in_text("[predict]", "")};
  if (!column.numbers.empty()) datum.column.numbers = pick(column.numbers, rows);
  if (!column.texts.empty()) datum.column.texts = pick(column.texts, rows);
  return datum;
}

bool is_level(const Datum& datum) {
  for (size_t row = 1; row < datum.size(); ++row) {
    if (datum.label(row) != datum.label(0)) return false;
  }
  return true;
}

std::vector<std::string> new_labels(const std::vector<std::string>& known, const Datum& index) {
  std::unordered_set<std::string> seen(known.begin(), known.end());
  std::vector<std::string> labels;
  for (size_t row = 0; row < index.size(); ++row) {
    std::string label = index.label(row);
    if (!label.empty() && seen.insert(label).second) labels.push_back(std::move(label));
  }
  return labels;
}

/// False for an argument of a function, say, which means nothing outside it.
bool stands_for(const Expression& source, Scope& scope, const Operand& value) {
  try {
    return scope.evaluate(source).node == value.node;
  } catch (const InputError&) {
    return false;
  }
}

/// `more` after `from`, along one axis.
Node joined(const Operand& from, const Operand& more, size_t axis) {
  const Node first = spread(from.node, from.size()), second = spread(more.node, more.size());
  if (axis == 0) return concatenate({first, second});
  const size_t rows = from.shape[0];
  return transpose(
      concatenate({transpose(first, rows, from.shape[1]), transpose(second, rows, more.shape[1])}),
      from.shape[1] + more.shape[1], rows);
}

}  // namespace

Node draw_of(const Distribution& prior, Node scores) {
  if (!prior.constraint) return prior.quantile(normal_tails(scores));
  const Constraint& constraint = *prior.constraint;
  const Node free = scores.graph().input("[new group]", scores.size());
  const Pieces pieces = constraint.image(free, constraint.from_normal(scores)).pieces;
  return substitute({constraint.all_elements(free)}, {pieces.begin(), pieces.end()})[0];
}

NewGroups::NewGroups(Model& model, const NewInputs& inputs, ReportBatch& report)
    : model_(model), inputs_(inputs), report_(report) {
  model_.names.add_new_groups = std::bind_front(&NewGroups::extend, this);
}

NewGroups::~NewGroups() { model_.names.add_new_groups = nullptr; }

void NewGroups::extend(const Expression& source, Operand& from, size_t axis, const Operand& index) {
  Labels& known = axis == 0 ? from.labels : from.column_labels;
  if (!known || index.datum == nullptr || !from.node) return;
  const auto key = std::ranges::find(inputs_, index.datum->name, &Column::name);
  if (key == inputs_.end()) return;
  const std::vector<std::string> labels = new_labels(*known, *index.datum);
  // Where the data's own column does not hold these labels, it picks by position.
  if (labels.empty() || !new_labels(*known, *model_.build->sources.find(key->name)).empty()) return;

  Cohort& cohort = cohort_of(known, labels, *key);
  const auto refuse = [&](std::string_view reason) {
    source.place.fail(fmt::format("this has no value for the new group '{}' of [predict]: {}",
                                  labels[0], reason));
  };
  if (!stands_for(source, model_.scope, from))
    refuse("pick the group's element where the parameter is named, as in u[site]");
  const Operand more = cohort.scope->evaluate(source);
  Indices shape = from.shape;
  shape[axis] = cohort.labels->size();
  if (more.shape != shape) refuse("it is tied to the data's own groups");
  remark(*key, *known);

  // An ODE asks for one group at a time, and need not pay for all the others.
  if (index.datum->size() == 1) {
    from.node = spread(more.node, more.size());
    from.shape = shape;
    known = cohort.labels;
    return;
  }
  from.node = joined(from, more, axis);
  from.shape[axis] += shape[axis];
  auto all = std::make_shared<std::vector<std::string>>(*known);
  append(*all, *cohort.labels);
  known = std::move(all);
}

NewGroups::Cohort& NewGroups::cohort_of(const Labels& known, std::vector<std::string> labels,
                                        const Column& key) {
  const auto [found, is_new] = cohorts_.try_emplace({known.get(), labels});
  Cohort& cohort = found->second;
  if (!is_new) return cohort;
  std::map<std::string, Indices>& rows = rows_by_label_[&key];
  if (rows.empty()) {
    const Datum all{.column = key};
    for (size_t row = 0; row < all.size(); ++row) rows[all.label(row)].push_back(row);
  }
  // With as many new groups as old, a vector of the old would pass for one of the new.
  if (labels.size() == known->size()) labels.push_back(labels[0]);
  for (const std::string& label : labels) cohort.rows.push_back(rows.at(label)[0]);
  if (labels.size() > found->first.second.size()) labels.back() += '\n';
  cohort.known = known;
  cohort.labels = std::make_shared<std::vector<std::string>>(std::move(labels));
  cohort.key = &key;
  cohort.scope.emplace(
      model_.names,
      Scope::Rules{
          .first = [this, &cohort](const std::string& name,
                                   const SourceLocation&) { return parameter(cohort, name); },
          .column = std::bind_front(&NewGroups::column, this, std::ref(cohort)),
          .whole = &model_.scope});
  return cohort;
}

/// A column that describes the groups takes the new ones' values from [predict].
Operand NewGroups::column(Cohort& cohort, const Datum& datum, const SourceLocation& place) {
  if (!datum.table || datum.shape.size() != 1) return value_of(datum, model_.graph());
  const auto given = std::ranges::find(inputs_, datum.name, &Column::name);
  if (cohort.keys.contains(&datum)) {
    columns_.push_back(datum_of(*cohort.key, cohort.rows, *datum.table));
    columns_.back().column.texts = *cohort.labels;
  } else if (given != inputs_.end()) {
    const Datum& values = columns_.emplace_back(datum_of(*given, cohort.rows, *datum.table));
    for (size_t k = 0; k < cohort.rows.size(); ++k) {
      const std::string label = datum_of(*cohort.key, {cohort.rows[k]}, "").label(0);
      if (is_level(datum_of(*given, rows_by_label_[cohort.key].at(label), ""))) continue;
      values.place.fail(
          fmt::format("the rows of the new group '{}' differ in '{}'", label, datum.name));
    }
  } else if (is_level(datum)) {
    columns_.push_back(datum_of(datum.column, Indices(cohort.rows.size(), 0), *datum.table));
    columns_.back().name = datum.name;
  } else {
    place.fail(fmt::format("for the new group '{}', [predict] needs a value of \"{}\" too",
                           cohort.labels->front(), datum.name));
  }
  Operand value = value_of(columns_.back(), model_.graph());
  value.on_new_rows = true;
  return value;
}

std::optional<Operand> NewGroups::parameter(Cohort& cohort, const std::string& name) {
  const auto found = std::ranges::find(model_.spec.parameters, name, &ConfigNode::key);
  if (found == model_.spec.parameters.end()) return std::nullopt;
  const ConfigNode& entry = **found;
  const ConfigNode* by = entry.kind == ConfigNode::Kind::table ? entry.find("by") : nullptr;
  const Operand old = model_.scope.lookup(name, entry.key_place);
  if (by == nullptr || !same_labels(old.labels, cohort.known)) return std::nullopt;

  const ConfigNode& law = entry.at("dist");
  cohort.keys.insert(model_.scope.lookup(by->text(), by->place).datum);
  BuildContext& build = *model_.build;
  const ScopeExit restore([&build, kept = build.groupings] { build.groupings = kept; });
  if (old.node.is_constant()) {
    Operand value = form_of_fixed(entry, *cohort.scope, build);
    const Operand given = cohort.scope->evaluate(law);
    if (given.size() > 1 && given.shape != value.shape)
      law.place.fail(fmt::format("'{}' has no value for a new group of [predict]", name));
    value.node = spread(given.node, value.size());
    return value;
  }
  auto [prior, value] = read_prior(entry, law, *cohort.scope, build);
  if (!prior.proper() || (model_.penalty && depends_on(model_.penalty, {old.node}))) {
    law.place.fail(fmt::format("'{}' cannot be drawn for the new group '{}' of [predict]: {}", name,
                               cohort.labels->front(),
                               prior.proper() ? "it has a penalty" : "its prior is improper"));
  }
  const size_t free = prior.constraint ? prior.constraint->free.size() : value.size();
  value.node = draw_of(prior, scores(name, *cohort.labels, free / cohort.labels->size()));
  value.on_new_rows = true;
  return value;
}

/// A group keeps its scores wherever it appears.
Node NewGroups::scores(const std::string& name, const std::vector<std::string>& labels,
                       size_t size) {
  const auto is_new = [&](const std::string& label) { return !scores_.contains({name, label}); };
  const size_t count = std::ranges::count_if(labels, is_new);
  const Node fresh = count > 0 ? report_.independent_noise(count * size) : Node{};
  std::vector<Node> parts;
  size_t used = 0;
  for (const std::string& label : labels) {
    if (is_new(label)) scores_[{name, label}] = slice(fresh, size * used++, size);
    parts.push_back(scores_.at({name, label}));
  }
  return count == labels.size() ? fresh : concatenate(parts);
}

/// A misspelt label passes for a new group, so the user is told.
void NewGroups::remark(const Column& key, const std::vector<std::string>& known) {
  if (!remarked_.insert(&key).second) return;
  const std::vector<std::string> labels = new_labels(known, Datum{.column = key});
  model_.names.remark(
      {"new-groups",
       fmt::format("the data have no {} '{}'{}, so [predict] draws {} from the population",
                   key.name, labels[0],
                   labels.size() > 1 ? fmt::format(", nor {} more", labels.size() - 1) : "",
                   labels.size() > 1 ? "new groups" : "a new group")});
}

}  // namespace retrodict::impl
