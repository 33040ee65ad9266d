#include "problem/ode_context.h"

#include <cmath>
#include <numeric>

namespace retrodict::impl {

double OdeContext::date_shift(const Datum* datum) const {
  const double shift = datum != nullptr ? datum->column.date_origin - date_origin : kNaN;
  return std::isnan(shift) ? 0 : shift;
}

const Datum* OdeContext::groups_of(const std::string& table_name) const {
  if (by.empty()) return nullptr;
  const std::string name = table_name.empty() ? by : table_name + "." + by;
  const Datum* datum = build.sources.find(name);
  return datum != nullptr ? datum : build.sources.find_in_any_case(name);
}

const Indices& OdeContext::rows_of(const Datum& groups, const std::string& label) {
  const auto [known, is_new] = rows_by_label.try_emplace(&groups);
  for (size_t row = 0; is_new && row < groups.size(); ++row) {
    known->second[groups.label(row)].push_back(row);
  }
  return known->second[label];
}

Indices OdeContext::rows_of(const std::string& table_name, const std::string& label, size_t count) {
  const Datum* groups = groups_of(table_name);
  if (groups != nullptr && groups->size() == count) return rows_of(*groups, label);
  Indices rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace retrodict::impl
