#include "problem/recurrence/recurrence.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "core/limits.h"
#include "distributions/special.h"
#include "problem/language/distribution_call.h"
#include "problem/model.h"

namespace retrodict::impl {
namespace {

const ConfigNode& recurrence_table(const Model& model) {
  return model.build->description.root.section("recurrence");
}

/// Positions in a sequence of `length` steps, for each of `size` elements at each of `steps`.
Indices sequence_positions(size_t size, size_t length, const Indices& steps) {
  Indices positions;
  positions.reserve(size * steps.size());
  for (size_t e = 0; e < size; ++e) {
    for (const size_t step : steps) positions.push_back(e * length + step);
  }
  return positions;
}

std::unordered_map<std::string, size_t> places_of(const std::vector<std::string>& labels) {
  std::unordered_map<std::string, size_t> places;
  for (const std::string& label : labels) places.emplace(label, places.size());
  return places;
}

}  // namespace

const std::vector<ConfigNode>& recurrence_states(const ConfigNode& root) {
  const ConfigNode* section = root.find("recurrence");
  if (section != nullptr) {
    section->allow_only({"by", "states"});
    if (section->at("states").table().empty())
      section->key_place.fail("[recurrence.states] needs a state");
  }
  return root.section("recurrence").section("states").table();
}

Recurrence::Recurrence(Model& model, Scope& scope, Noise noise)
    : model_(model), scope_(scope), noise_(std::move(noise)) {}

Recurrence::Recurrence(Model& model, Scope& scope, Noise noise, size_t new_rows)
    : model_(model), scope_(scope), noise_(std::move(noise)), new_rows_(new_rows) {}

const std::vector<ConfigNode>& Recurrence::entries() const {
  return recurrence_table(model_).at("states").table();
}

bool Recurrence::is_observed(const std::string& name) const {
  return name != "log_density" &&
         std::ranges::count(model_.spec.likelihood, name, &ConfigNode::key) > 0;
}

std::optional<Operand> Recurrence::state(const std::string& name, const SourceLocation& place) {
  if (!scope_.names().of_recurrence.contains(name)) return std::nullopt;
  if (states_.empty()) prepare(place);
  return states_.at(name);
}

void Recurrence::prepare(const SourceLocation& place) {
  if (fault_) std::rethrow_exception(fault_);
  if (std::exchange(preparing_, true))
    place.fail("the recurrence's groups, sizes, knots and parameters cannot depend on its states");
  try {
    if (new_rows_) model_.recurrence.state(entries()[0].key, place);
    find_table();
    order_rows();
    read_initial();
    if (new_rows_) continue_from(model_.recurrence);
    read_steps();
  } catch (const InputError&) {
    fault_ = std::current_exception();  // a caller may go on to ask for another state
    throw;
  }
}

/// Its rows are those of `by`, or else of the first observations that use a state, or else of the
/// first column that it reads.
void Recurrence::find_table() {
  const ConfigNode& section = recurrence_table(model_);
  const Names& names = scope_.names();
  Scope& whole = model_.scope;
  std::vector<Operand> guides;
  if (const ConfigNode* by = section.find("by")) {
    const Operand column = guides.emplace_back(whole.lookup(by->text(), by->place));
    if (column.datum == nullptr || column.uses.empty() || column.shape.size() != 1)
      by->place.fail("'by' must name a column of the data");
    model_.build->groupings.insert(column.datum);
    by_ = scope_.lookup(by->text(), by->place).datum;
  }
  std::vector<Operand> others;
  for (const ConfigNode* entry : model_.spec.likelihood) {
    if (!is_observed(entry->key) || entry->kind != ConfigNode::Kind::text) continue;
    const bool uses_state = std::ranges::any_of(
        names.reached_from(parse_formula(entry->string, entry->place)),
        [&](const std::string& name) { return names.of_recurrence.contains(name); });
    (uses_state ? guides : others).push_back(whole.lookup(entry->key, entry->key_place));
  }
  for (const ConfigNode& entry : entries()) {
    for (const std::string& name : names.reached_from(entry.key)) {
      if (const Datum* datum = names.sources.find(name))
        guides.push_back(value_of(*datum, whole.graph()));
    }
  }
  append(guides, others);
  for (const Datum& datum : names.sources.all())
    guides.push_back({.shape = datum.shape, .uses = {&datum}});
  const auto guide = std::ranges::find_if(guides, [](const Operand& one) {
    return !one.shape.empty() && !one.uses.empty() && one.uses[0]->table;
  });
  if (guide == guides.end())
    section.key_place.fail("a recurrence needs rows of data to step along");
  data_.emplace(RowTable{whole, *guide->uses[0]->table, guide->shape[0]});
  table_.emplace(
      RowTable{scope_, data_->name, new_rows_.value_or(data_->rows), new_rows_.has_value()});
}

void Recurrence::order_rows() {
  order_.resize(table_->rows);
  std::iota(order_.begin(), order_.end(), 0);
  groups_ = by_ != nullptr ? distinct_labels(*by_) : std::make_shared<std::vector<std::string>>(1);
  const auto places = places_of(*groups_);
  Indices group(order_.size());
  for (size_t row = 0; by_ != nullptr && row < group.size(); ++row)
    group[row] = places.at(by_->label(row));
  std::ranges::stable_sort(order_, {}, [&](size_t row) { return group[row]; });
  for (size_t step = 0; step < order_.size(); ++step) {
    if (group[order_[step]] == firsts_.size()) firsts_.push_back(step);
  }
}

Node Recurrence::state_value(Scope& scope, const ConfigNode& entry,
                             const std::string& state) const {
  const Operand value = scope.evaluate(entry), &carried = carried_.at(state);
  const Node node = value.numbers(entry.place);
  if (value.size() > 1 && value.shape != carried.shape) {
    entry.place.fail(
        fmt::format("this is {}, but the state '{}' is {}; its `size`, or else its "
                    "`initial`, sets that{}",
                    value.describe(), state, carried.describe(),
                    value.size() == table_->rows
                        ? ". For one element at each row, index by a column, as in shock[year]"
                        : ""));
  }
  return spread(node, carried.size());
}

/// A forecast needs them only for the groups that the data lack; `continue_from` adds the others.
void Recurrence::read_initial() {
  Indices rows;
  const auto known = places_of(new_rows_ ? *model_.recurrence.groups_ : std::vector<std::string>());
  for (size_t g = 0; g < firsts_.size(); ++g) {
    if (!known.contains((*groups_)[g])) rows.push_back(order_[firsts_[g]]);
  }
  if (new_rows_) carried_ = model_.recurrence.carried_;
  if (rows.empty()) return;
  RowSteps starts(*table_, *data_, rows, {});
  Scope* view = nullptr;
  view =
      &starts.view([&](const std::string& name, const SourceLocation&) -> std::optional<Operand> {
        if (!scope_.names().of_recurrence.contains(name)) return std::nullopt;
        const ConfigNode& entry = *scope_.names().of_recurrence.at(name);
        entry.allow_only({"initial", "next", "size"});
        const ConfigNode& initial = entry.at("initial");
        Indices shape = view->evaluate(initial).shape;
        if (shape.size() > 1)
          initial.place.fail("a state is a scalar or a vector; see `flatten` and `reshape`");
        if (const ConfigNode* size = entry.find("size")) shape = {size->count(1, kMaxStates)};
        const size_t size = shape.empty() ? 1 : shape[0];
        check_size(static_cast<double>(size) * table_->rows, initial.place);
        carried_[name] = {model_.build->input("[recurrence] state " + name, size), shape};
        return Operand{state_value(*view, initial, name), shape};
      });
  std::vector<Node> values;
  for (const ConfigNode& entry : entries())
    values.push_back(view->lookup(entry.key, entry.key_place).node);
  starts.refuse_gaps_under(values);
  reads_forward_model_ = starts.reads_forward_model();
  Scan over_groups = starts.begun();
  over_groups.emitted = values;
  initial_ = scan(over_groups).emitted;
}

void Recurrence::continue_from(const Recurrence& past) {
  if (past.reads_forward_model_) {
    recurrence_table(model_).key_place.fail(
        "a recurrence that reads an ODE's states or a simulator's outputs cannot forecast; add the "
        "new rows to the data, with their observations missing");
  }
  Scan again = past.scan_;
  again.emitted = past.next_;
  const std::vector<Node> ends = scan(again).emitted;
  const auto known = places_of(*past.groups_);
  const size_t length = past.order_.size();
  const auto fresh = static_cast<size_t>(std::ranges::count_if(
      *groups_, [&](const std::string& label) { return !known.contains(label); }));
  initial_.resize(ends.size());
  for (size_t k = 0; k < ends.size(); ++k) {
    Indices positions;
    for (size_t e = 0; e < past.next_[k].size(); ++e) {
      size_t newcomer = ends[k].size() + e * fresh;
      for (const std::string& label : *groups_) {
        const auto found = known.find(label);
        const size_t after = found == known.end() ? 0 : found->second + 1;
        const size_t end = after < past.firsts_.size() ? past.firsts_[after] : length;
        positions.push_back(found == known.end() ? newcomer++ : e * length + end - 1);
      }
    }
    initial_[k] = gather(fresh > 0 ? concatenate({ends[k], initial_[k]}) : ends[k], positions);
  }
}

std::optional<Operand> Recurrence::observed_at_step(const std::string& name,
                                                    const SourceLocation& place, RowSteps& steps,
                                                    Scope& conditions) {
  if (const Node noise = noise_ ? noise_(name, table_->rows) : Node{}) {
    const Observation& observation =
        *std::ranges::find(model_.observations, name, &Observation::name);
    if (observation.data.shape != Indices{data_->rows} || observation.law.factor) {
      place.fail(
          fmt::format("'{}' is not drawn row by row, so it cannot feed the recurrence in a "
                      "forecast or a simulation",
                      name));
    }
    const Distribution law =
        evaluate_distribution(observation.formula, conditions,
                              {.name = name,
                               .size = 1,
                               .checks_ranges = false,
                               .custom = &model_.build->description.distributions})
            .distribution;
    return Operand{law.quantile(normal_tails(steps.step_of(gather(noise, order_))))};
  }
  const auto& replaced = model_.build->setup.observations;
  if (new_rows_ || !replaced.contains(name)) return std::nullopt;
  Operand value = scope_.lookup(name, place);
  value.node = scope_.graph().constant(replaced.at(name));
  value.datum = nullptr;
  return steps.at_step(value);
}

void Recurrence::read_steps() {
  std::set<std::string> observed;
  for (const ConfigNode* entry : model_.spec.likelihood) observed.insert(entry->key);
  RowSteps steps(*table_, *data_, order_, observed);
  const auto carried = [&](const std::string& name, const SourceLocation&) {
    return carried_.contains(name) ? std::optional(carried_.at(name)) : std::nullopt;
  };
  Scope& conditions = steps.view(carried);
  std::set<std::string> fed;
  Scope& view = steps.view([&](const std::string& name, const SourceLocation& place) {
    if (!is_observed(name)) return carried(name, place);
    fed.insert(name);
    return observed_at_step(name, place, steps, conditions);
  });
  for (const ConfigNode& entry : entries())
    next_.push_back(state_value(view, entry.at("next"), entry.key));
  steps.refuse_gaps_under(next_);
  reads_forward_model_ = reads_forward_model_ || steps.reads_forward_model();
  feeds_back_ = !fed.empty();
  for (const ConfigNode* entry : model_.spec.likelihood) {
    if (!is_observed(entry->key) || fed.contains(entry->key)) continue;
    const auto columns = model_.scope.lookup(entry->key, entry->key_place).uses;
    if (columns.size() != 1 || !steps.reads(columns[0])) continue;
    feeds_back_ = true;
    if (!noise_) continue;
    entry->key_place.fail(fmt::format(
        "the recurrence reads '{1}', which a drawn '{0}' cannot change; use '{0}' there, by that "
        "very name",
        entry->key, columns[0]->name));
  }

  // After a group's last row, the state starts again as the next group's.
  Vector is_last(order_.size());
  Indices following(order_.size());
  for (size_t g = 1; g < firsts_.size(); ++g) {
    is_last[firsts_[g] - 1] = 1;
    following[firsts_[g] - 1] = g;
  }
  std::vector<Node> carries, initial, next = next_;
  for (size_t k = 0; k < next.size(); ++k) {
    const size_t size = carries.emplace_back(carried_.at(entries()[k].key).node).size();
    initial.push_back(gather(initial_[k], sequence_positions(size, firsts_.size(), {0})));
    if (firsts_.size() == 1) continue;
    const Node restarts = gather(initial_[k], sequence_positions(size, firsts_.size(), following));
    next[k] =
        select(steps.step_of(scope_.graph().constant(is_last)), steps.step_of(restarts), next[k]);
  }
  scan_ = steps.begun();
  scan_.carried = scan_.emitted = carries;
  scan_.initial = initial;
  scan_.next = next;

  const std::vector<Node> histories = scan(scan_).emitted;
  Indices step_of_row(order_.size());
  for (size_t step = 0; step < order_.size(); ++step) step_of_row[order_[step]] = step;
  for (size_t k = 0; k < histories.size(); ++k) {
    const size_t size = carries[k].size(), rows = order_.size();
    Operand& value = states_[entries()[k].key] = {
        .node = gather(histories[k], sequence_positions(size, rows, step_of_row)),
        .shape = size > 1 ? Indices{size, rows} : Indices{rows},
        .on_new_rows = table_->predicted,
        .column_per_row = size > 1};
    if (by_ != nullptr) value.uses = {by_};
  }
}

}  // namespace retrodict::impl
