#pragma once

// Rows that hold a mean, a sum or another statistic of the rows beside them, told by their numbers.

#include <functional>

#include "data/sheet.h"

namespace retrodict::impl {

/// Whether a label is the name of a statistic. "SD" and "Max" may also name a state and a person.
enum class Naming { none, possible, certain };

struct StatisticRow {
  size_t row = 0, column = 0;  ///< of its label
  bool named = false;          ///< that label is a known word
};

/// In order. `span` bounds the table's columns.
std::vector<StatisticRow> find_statistic_rows(
    const Sheet& sheet, const Rows& rows, std::pair<size_t, size_t> span, char decimal,
    const std::function<Naming(std::string_view)>& naming);

}  // namespace retrodict::impl
