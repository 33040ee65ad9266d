#include "commands/petab_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/cell.h"
#include "problem/draws.h"
#include "problem/model.h"
#include "problem/petab/definition.h"
#include "problem/petab/math.h"
#include "report/formats.h"

namespace retrodict::impl {
namespace {

/// A list such as -1;sigma must stay as it is to be read again, and cannot run in a spreadsheet.
std::string tsv_cell(const petab::Cell& cell) {
  const auto is_plain = [](const petab::Cell& part) {
    return petab::is_identifier(part.text) || part.text == "-inf" || part.text == "+inf" ||
           (starts_with_digit(part.text) &&
            part.text.find_first_not_of("0123456789.eE+-") == std::string::npos);
  };
  return std::ranges::all_of(cell.parts(), is_plain) ? cell.text : text_cell(cell.text);
}

/// The rows as they were, but for one column, which gets a name and values of its own.
std::string rewritten(const petab::Rows& rows, const std::string& column, const std::string& name,
                      const Vector& values) {
  std::vector<std::string> columns, cells;
  const auto add = [&](const std::string& own) {
    if (own.empty() || (own == name && own != column) || std::ranges::count(columns, own) > 0)
      return;
    columns.push_back(own);
    cells.push_back(own == column ? name : tsv_cell({own}));
  };
  for (size_t k = 0; k < rows.size(); ++k) {
    if (k > 0 && rows[k].header == rows[k - 1].header) continue;
    for (const petab::Cell& header : *rows[k].header) add(header.text);
  }
  add(column);
  std::string text = fmt::format("{}\n", fmt::join(cells, "\t"));
  for (size_t k = 0; k < rows.size(); ++k) {
    const std::string value = std::isnan(values[k]) ? "" : fmt::format("{}", values[k]);
    for (size_t c = 0; c < columns.size(); ++c)
      cells[c] = columns[c] == column ? value : tsv_cell(rows[k][columns[c]]);
    text += fmt::format("{}\n", fmt::join(cells, "\t"));
  }
  return text;
}

Matrix best_point(const CandidateResult& found) {
  const Vector& likelihoods = found.draws.log_likelihood;
  if (found.parameters.empty() || likelihoods.empty()) return posterior_draws(found, 1);
  const size_t best = std::ranges::max_element(likelihoods) - likelihoods.begin();
  return free_rows(found, found.draws.values.columns(best, 1));
}

Vector fitted_parameters(const petab::Definition& definition, const NamedRows& quantities) {
  Vector values(definition.parameters.size(), kNaN);
  for (size_t k = 0; k < quantities.names.size(); ++k) {
    const auto found = definition.parameter_at.find(quantities.names[k]);
    if (found != definition.parameter_at.end()) values[found->second] = quantities.values(k, 0);
  }
  return values;
}

Vector simulations(const petab::Definition& definition, const std::vector<Observed>& all) {
  Vector values(definition.measurements.size(), kNaN);
  for (const petab::Observable& observable : definition.observables) {
    const auto found = std::ranges::find(all, observable.id + ".measurement", &Observed::name);
    for (size_t row = 0; found != all.end() && row < observable.measurements.size(); ++row)
      values[observable.measurements[row]] = found->centre(row, 0);
  }
  return values;
}

}  // namespace

PetabTables fitted_petab_tables(const Run& run) {
  if (run.problem.candidates.empty()) return {};
  const size_t index = run.result.favoured.value_or(by_belief(run.result).front());
  const Candidate& candidate = *run.problem.candidates[index];
  const std::shared_ptr<const petab::Definition> definition =
      candidate.model()->build->description.petab;
  if (!definition) return {};
  const Matrix point = best_point(run.result.candidates[index]);
  if (point.cols() == 0) return {};
  Random unused(0);  // feeds the replicates, which are dropped
  return {rewritten(definition->files.parameters, "nominalValue", "nominalValue",
                    fitted_parameters(*definition, candidate.quantities(point))),
          rewritten(definition->files.measurements, "measurement", "simulation",
                    simulations(*definition, candidate.observe(point, unused)))};
}

}  // namespace retrodict::impl
