#include "data/clock_times.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "data/cell.h"
#include "data/dates.h"

namespace retrodict::impl {
namespace {

constexpr double kDaysIn1970 = 365;  // the year that strptime is left with, where a format has none

using Step = std::pair<size_t, size_t>;  ///< a row with a time, and the next such row

/// A row with nothing else in it does not count: plate readers pad a run that ended early so.
std::vector<Step> steps_of(const Column& times, std::span<Column* const> used) {
  std::vector<Step> steps;
  std::optional<size_t> before;
  for (size_t row = 0; row < times.numbers.size(); ++row) {
    const auto is_blank = [&](const Column* other) {
      return other == &times || (row < other->numbers.size() && std::isnan(other->numbers[row]));
    };
    const bool padding = times.numbers[row] + times.date_origin == 0 && used.size() > 1 &&
                         std::ranges::all_of(used, is_blank);
    if (std::isnan(times.numbers[row]) || padding) continue;
    if (before) steps.emplace_back(*before, row);
    before = row;
  }
  return steps;
}

/// Whether a column, such as of dates or subjects, changes at each step backwards and seldom else.
bool explains(const Column& other, const Vector& times, const std::vector<Step>& steps) {
  if (std::max(other.numbers.size(), other.texts.size()) != times.size()) return false;
  size_t forward = 0, changes = 0;
  for (const auto& [a, b] : steps) {
    const bool changed = other.texts.empty() ? other.numbers[a] != other.numbers[b]
                                             : other.texts[a] != other.texts[b];
    if (times[b] < times[a] && !changed) return false;
    forward += times[b] >= times[a];
    changes += times[b] >= times[a] && changed;
  }
  return 2 * changes < forward;
}

void count_days(Column& column, const std::vector<Step>& steps) {
  const Vector times = column.numbers;
  double days = 0;
  for (const auto& [a, b] : steps) {
    days += times[b] < times[a];
    column.numbers[b] += days;
  }
  const double start = times[steps[0].first];
  for (double& time : column.numbers) time -= start;
  column.date_origin += start;
}

}  // namespace

void settle_clock_times(std::span<Column* const> used, const Format& format,
                        const std::function<std::string(size_t row, std::string_view)>& at,
                        std::vector<std::string>& doubts) {
  for (Column* column : used) {
    if (format.midnight == false || !(column->date_origin >= 0)) continue;
    const Vector& times = column->numbers;
    double latest = 0;
    for (const double time : times) latest = std::fmax(latest, time + column->date_origin);
    const bool clock = latest <= 1;
    const bool yearless = latest < kDaysIn1970 && !format.date_format.empty() &&
                          format.date_format.find_first_of("YyFDs") == std::string::npos;
    if ((!clock && !yearless) || std::ranges::any_of(column->texts, is_duration)) continue;

    const std::vector<Step> steps = steps_of(*column, used);
    double longest_forward = 0, longest_across_midnight = 0;
    std::optional<size_t> first_back;
    for (const auto& [a, b] : steps) {
      longest_forward = std::max(longest_forward, times[b] - times[a]);
      if (times[b] >= times[a]) continue;
      longest_across_midnight = std::max(longest_across_midnight, times[b] + 1 - times[a]);
      first_back = first_back.value_or(b);
    }
    if (!first_back) continue;
    if (clock && format.midnight == true) {
      count_days(*column, steps);
      continue;
    }
    const bool newest_first = longest_forward == 0 && steps.size() > 1;
    if (newest_first || std::ranges::any_of(used, [&](const Column* other) {
          return other != column && explains(*other, times, steps);
        })) {
      continue;
    }
    const std::string message = at(
        *first_back,
        fmt::format("column {} goes backwards at {}; {}", quote_cell(column->header),
                    quote_cell(column->texts[*first_back]),
                    clock ? "set midnight = true if the times pass midnight there, or midnight = "
                            "false if they are times of day in no order"
                          : "if it passes New Year there, write the years"));
    constexpr double kJitter = 1.5;  // a logger's steps are not quite equal
    if (clock && longest_across_midnight <= kJitter * longest_forward && longest_forward < 0.5) {
      column->fault = message;
      column->numbers.clear();
      column->date_origin = kNaN;
    } else {
      doubts.push_back(message);
    }
  }
}

}  // namespace retrodict::impl
