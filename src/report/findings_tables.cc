#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "report/findings.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

using Cells = std::vector<std::string>;

Cells gap_row(size_t count) { return {fmt::format("… {} more", count_text(count))}; }

void keep_first_rows(TextTable& table, size_t most) {
  if (table.rows.size() <= most + 1) return;
  const size_t dropped = table.rows.size() - most;
  table.rows.resize(most);
  table.rows.push_back(gap_row(dropped));
}

/// The spread that decides how many digits are worth showing. A heavy tail inflates the sd.
double shown_scale(const Quantity& quantity) {
  const double interval = (quantity.q95 - quantity.q05) / 3;
  return interval > 0 && !(quantity.sd < interval) ? interval : quantity.sd;
}

/// A vector's elements of like spread keep to the same decimals.
Cells summary_cells(const Quantity& quantity, double least_of_vector = kNaN) {
  double spread = shown_scale(quantity);
  if (spread < 5 * least_of_vector) spread = std::min(spread, least_of_vector);
  // What varies only by rounding is a constant.
  const double scale = spread > 1e-13 * std::abs(quantity.mean) ? spread : 0;
  Cells cells;
  for (double value : {quantity.mean, scale > 0 || std::isnan(spread) ? quantity.sd : 0,
                       quantity.q05, quantity.q50, quantity.q95}) {
    // A quantity that is never negative may span decades, and its small end is not 0.
    const bool lost = quantity.q05 >= 0 && value > 0 && value < scale / 20;
    cells.push_back(lost ? number_text(value, 2) : number_text_at(value, scale));
  }
  return cells;
}

std::string size_text(double size) {
  return size >= 0 && size < 1e15 ? count_text(std::llround(size)) : number_text(size);
}

std::string belief_text(const Estimate& belief) {
  if (belief.value > 0.99999) return "> 0.99999";
  if (belief.value < 1e-4) return number_text(belief.value, 2);
  if (belief.error < 1e-5) return fmt::format("{:.5f}", belief.value);
  return estimate_text(belief);
}

/// Whether at least `depth` elements of the same vector stand on each side of it.
bool is_deep_in_vector(const std::vector<Quantity>& quantities, size_t i, size_t depth) {
  return i >= depth && quantities.size() - i > depth &&
         stem_of(quantities[i - depth].name) == stem_of(quantities[i + depth].name);
}

}  // namespace

void fold_vectors(TextTable& table) {
  constexpr size_t kHead = 3, kTail = 2;
  std::vector<Cells> kept;
  for (size_t first = 0, last = 0; first < table.rows.size(); first = last) {
    const std::string stem(stem_of(table.rows[first][0]));
    while (last < table.rows.size() && stem_of(table.rows[last][0]) == stem) ++last;
    const bool cut = last - first > kHead + kTail + 1;
    for (size_t r = first; r < last; ++r) {
      if (!cut || r < first + kHead || r + kTail >= last) {
        kept.push_back(std::move(table.rows[r]));
      } else if (r == first + kHead) {
        kept.push_back(gap_row(last - first - kHead - kTail));
      }
    }
  }
  table.rows = std::move(kept);
}

void abridge(TextTable& table, size_t most) {
  if (table.rows.size() > most) fold_vectors(table);
  keep_first_rows(table, most);
}

TextTable belief_table(const Result& result, size_t most) {
  TextTable table{{"candidate", "prior belief", "posterior belief", "log evidence", "Bayes factor",
                   "odds to win"}};
  const bool tuned = std::ranges::any_of(
      result.candidates, [](const CandidateResult& candidate) { return !candidate.tuned.empty(); });
  if (tuned) {
    table.text_columns.push_back(table.header.size());
    table.header.emplace_back("tuned to the data");
  }
  for (size_t index : by_belief(result)) {
    const CandidateResult& candidate = result.candidates[index];
    const bool selected = result.selected == index;
    if (selected || std::ranges::count(result.tied_with, index) > 0) {
      table.marked_rows.push_back(table.rows.size());
    }
    const double log_factor = candidate.log_bayes_factor.value;
    Cells cells{
        candidate.name,
        number_text(candidate.prior_belief),
        belief_text(candidate.posterior_belief),
        std::isnan(candidate.approximate_log_evidence)
            ? estimate_text(candidate.log_evidence)
            : "≈ " + number_text_at(candidate.approximate_log_evidence, 1),
        exponential_text(log_factor),
        selected || !std::isfinite(log_factor) ? "" : exponential_text(-log_factor) + " : 1"};
    Cells values;
    for (const auto& [name, value] : candidate.tuned) {
      values.push_back(name + " = " + number_text(value, 4));
    }
    if (tuned) cells.push_back(listed(values));
    table.rows.push_back(std::move(cells));
  }
  keep_first_rows(table, most);
  return table;
}

TextTable quantity_table(const std::vector<Quantity>& quantities, size_t most) {
  TextTable table{{"", "mean", "sd", "5%", "median", "95%", "error of mean"}};
  const bool chains =
      std::ranges::any_of(quantities, [](const Quantity& one) { return !std::isnan(one.rhat); });
  if (chains) append(table.header, {"R-hat", "ESS"});
  std::map<std::string_view, double> least;
  for (const Quantity& quantity : quantities) {
    double& scale = least.try_emplace(stem_of(quantity.name), kInfinity).first->second;
    scale = std::min(scale, shown_scale(quantity));
  }
  for (size_t i = 0; i < quantities.size(); ++i) {
    const Quantity& quantity = quantities[i];
    Cells cells{quantity.name};
    if (is_deep_in_vector(quantities, i, most)) {  // `abridge` drops it
      table.rows.push_back(std::move(cells));
      continue;
    }
    append(cells, summary_cells(quantity, least[stem_of(quantity.name)]));
    cells.push_back(number_text(quantity.mcse, 1));
    if (!std::isnan(quantity.rhat)) {
      append(cells, {fmt::format("{:.3f}", quantity.rhat), size_text(quantity.ess)});
    }
    table.rows.push_back(std::move(cells));
  }
  abridge(table, most);
  return table;
}

std::optional<size_t> prediction_row(const Result& result, std::string_view name) {
  if (result.prediction_inputs.empty()) return std::nullopt;
  const size_t rows = result.prediction_inputs.front().second.size();
  const std::string_view subscript = subscript_of(name);
  if (subscript.empty() && rows == 1) return 0;
  size_t position = 0;
  const char* end = subscript.data() + subscript.size();
  if (std::from_chars(subscript.data(), end, position).ptr != end) return std::nullopt;
  if (position < 1 || position > rows) return std::nullopt;
  return position - 1;
}

TextTable prediction_table(const Result& result, size_t most) {
  TextTable table{{""}};
  for (const auto& [name, cells] : result.prediction_inputs) table.header.push_back(name);
  append(table.header, {"mean", "sd", "5%", "median", "95%"});
  for (const Quantity& quantity : result.predictions) {
    const std::optional<size_t> row = prediction_row(result, quantity.name);
    Cells cells{quantity.name};
    for (const auto& [name, inputs] : result.prediction_inputs) {
      cells.push_back(row ? inputs[*row] : "");
    }
    append(cells, summary_cells(quantity));
    table.rows.push_back(std::move(cells));
  }
  abridge(table, most);
  return table;
}

TextTable optimum_table(const CandidateResult& candidate, size_t most) {
  TextTable table{{"", "value", "standard error"}};
  if (candidate.optima.empty()) return table;
  const Optimum& best = candidate.optima.front();
  for (size_t i = 0; i < best.values.size(); ++i) {
    const double error = i < best.errors.size() ? best.errors[i] : kNaN;
    table.rows.push_back(
        {candidate.parameters[i], number_text_at(best.values[i], error, 4), number_text(error, 4)});
  }
  abridge(table, most);
  return table;
}

TextTable route_table(const Result& result, size_t most) {
  TextTable table{{"candidate", "route", "effective draws"}, {}, {0, 1}};
  if (std::ranges::any_of(result.candidates,
                          [](const CandidateResult& one) { return one.audit.has_value(); })) {
    append(table.header, {"audit: distance", "Pareto k", "effective draws", "model runs"});
  }
  for (size_t index : by_belief(result)) {
    const CandidateResult& candidate = result.candidates[index];
    Cells cells{candidate.name, candidate.route, size_text(candidate.ess)};
    if (const auto& audit = candidate.audit) {
      append(cells, {number_text(audit->distance, 2), number_text(audit->pareto_k, 2),
                     size_text(audit->ess), count_text(audit->evaluations)});
    }
    table.rows.push_back(std::move(cells));
  }
  keep_first_rows(table, most);
  return table;
}

}  // namespace retrodict::impl
