#include "report/plot_data/fit_inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/linalg.h"

namespace retrodict::impl {

std::vector<RowGroup> group_rows(const std::vector<const Column*>& columns, const Indices& rows) {
  std::vector<RowGroup> groups;
  std::map<std::string, size_t> places;
  for (size_t row : rows) {
    std::string label;
    for (const Column* column : columns) {
      label += fmt::format(
          "{}{} = {}", label.empty() ? "" : ", ", column->name,
          column->texts.empty() ? fmt::format("{}", column->numbers[row]) : column->texts[row]);
    }
    const auto [place, fresh] = places.emplace(label, groups.size());
    if (fresh) groups.push_back({label});
    groups[place->second].rows.push_back(row);
  }
  return groups;
}

std::vector<RowGroup> spanning_sample(const std::vector<RowGroup>& groups, const Vector& data,
                                      size_t count) {
  std::vector<std::pair<double, size_t>> order;
  for (const RowGroup& group : groups)
    order.emplace_back(sum(pick(data, group.rows)) / group.rows.size(), order.size());
  std::ranges::sort(order);
  std::vector<RowGroup> sample(count);
  for (size_t k = 0; k < count; ++k)
    sample[k] = groups[order[k * (order.size() - 1) / (count - 1)].second];
  return sample;
}

bool varies_within(const Column& column, const std::vector<RowGroup>& groups) {
  return std::ranges::any_of(
      groups, [&](const RowGroup& group) { return group_rows({&column}, group.rows).size() > 1; });
}

std::vector<const Column*> axis_candidates(const std::vector<const Column*>& columns,
                                           const Indices& rows) {
  std::multimap<size_t, const Column*, std::greater<>> by_variety;
  for (const Column* column : columns) {
    const bool dates = !std::isnan(column->date_origin);
    if (column->numbers.empty() || (!column->texts.empty() && !dates)) continue;
    Vector values = pick(column->numbers, rows);
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) continue;
    std::ranges::sort(values);
    const size_t distinct = std::unique(values.begin(), values.end()) - values.begin();
    if (distinct > 1) by_variety.emplace(distinct, column);
  }
  std::vector<const Column*> candidates;
  for (const auto& [distinct, column] : by_variety) candidates.push_back(column);
  return candidates;
}

std::pair<const Table*, const Column*> find_home(const Problem& problem,
                                                 const std::string& observed) {
  for (const auto& [name, table] : problem.tables) {
    for (const Column& column : table.columns) {
      if ((name.empty() ? "" : name + ".") + column.name == observed) return {&table, &column};
    }
  }
  return {};
}

const Column* position_column(const Problem& problem, const std::string& observed) {
  constexpr size_t kFewestRows = 8;  // fewer may well rise by chance
  const auto [table, own] = find_home(problem, observed);
  if (!own || own->numbers.size() < kFewestRows) return nullptr;
  for (const Column& column : table->columns) {
    const auto falls = [](double before, double after) { return !(before < after); };
    const bool rises = std::ranges::adjacent_find(column.numbers, falls) == column.numbers.end();
    if (&column != own && column.numbers.size() == own->numbers.size() && rises) return &column;
  }
  return nullptr;
}

Column rows_of(const Column& column, const Indices& rows) {
  Column part{.name = column.name, .header = column.header, .date_origin = column.date_origin};
  for (size_t row : rows) {
    if (!column.numbers.empty())
      part.numbers.push_back(column.numbers[row % column.numbers.size()]);
    if (!column.texts.empty()) part.texts.push_back(column.texts[row % column.texts.size()]);
  }
  return part;
}

std::string axis_label(const Column& column) {
  const size_t earliest = std::ranges::find(column.numbers, 0.0) - column.numbers.begin();
  if (!std::isnan(column.date_origin) && earliest < column.texts.size()) {
    return "days since " + column.texts[earliest];
  }
  return column.header.empty() ? column.name : column.header;
}

}  // namespace retrodict::impl
