#include "problem/observation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "distributions/rows.h"
#include "problem/build_context.h"
#include "problem/elements.h"
#include "problem/language/distribution_call.h"
#include "problem/language/indexing.h"

namespace retrodict::impl {
namespace {

Operand observed_data(const ConfigNode& entry, Scope& scope, const BuildContext& build) {
  const Sources& sources = build.sources;
  if (!scope.names().formulas.contains(entry.key) && sources.find(entry.key) == nullptr &&
      sources.find_in_any_case(entry.key) == nullptr) {
    std::vector<std::string> known{"log_density"};
    for (const Datum& datum : sources.all()) known.push_back(datum.name);
    entry.key_place.fail(
        fmt::format("there are no data called '{}'{}", entry.key, suggestion(entry.key, known)));
  }
  Operand data = scope.lookup(entry.key, entry.key_place);
  if (!data.numbers(entry.key_place).is_constant()) {
    entry.key_place.fail(
        fmt::format("'{}' is observed, so it cannot depend on parameters", entry.key));
  }
  if (const auto other = build.setup.observations.find(entry.key);
      other != build.setup.observations.end()) {
    data.node = scope.graph().constant(other->second);
  }
  return data;
}

[[noreturn]] void refuse_datum(const Observation& observation, size_t row,
                               std::string_view message) {
  if (observation.data.datum != nullptr) observation.data.datum->fail_at(row, message);
  observation.formula.place.fail(
      fmt::format("element {} of '{}': {}", row + 1, observation.name, message));
}

/// The row, of a table with that many, from which an element comes.
size_t table_row(const Operand& value, size_t element, size_t rows) {
  if (value.shape.size() < 2 || value.size() == rows) return element;
  return value.shape[0] == rows && !value.column_per_row ? element / value.shape[1]
                                                         : element % value.shape[1];
}

/// A formula of the data can make NaN from a number, which must not pass for a missing value.
bool is_missing(const Operand& data, size_t element) {
  if (!std::isnan(data.node.values()[element])) return false;
  return data.datum != nullptr || std::ranges::any_of(data.uses, [&](const Datum* datum) {
           const size_t row = table_row(data, element, datum->size());
           return row < datum->column.numbers.size() && std::isnan(datum->column.numbers[row]);
         });
}

/// Whether it has an element, a row or a column for each row of that table.
bool runs_along(const Operand& value, const std::string& table, size_t rows) {
  return std::ranges::count(value.shape, rows) > 0 &&
         std::ranges::any_of(value.uses, [&](const Datum* datum) { return datum->table == table; });
}

/// For each element, whether `observed` lets its row count. Where a gap leaves that open, the
/// element must be missing anyway.
std::vector<bool> counted_elements(const Operand& value, const Sources& sources) {
  std::vector<bool> counted(value.size(), true);
  for (const auto& [table, observed] : sources.observed_rows()) {
    const size_t rows = observed.holds.size();
    if (!runs_along(value, table, rows)) continue;
    for (size_t i = 0; i < counted.size(); ++i) {
      const size_t row = table_row(value, i, rows);
      if (observed.holds[row] == 0) counted[i] = false;
      if (!std::isnan(observed.holds[row]) || (value.node.is_constant() && is_missing(value, i)))
        continue;
      value.uses[0]->fail_at(row,
                             "'observed' cannot tell whether this row counts, since a value that "
                             "it tests is missing; fill that in");
    }
  }
  return counted;
}

/// Sets `kept`, and blanks the data in the rows that do not count.
void choose_elements(Observation& observation, const Sources& sources) {
  Operand& data = observation.data;
  const std::vector<bool> counted = counted_elements(data, sources);
  Vector values = data.node.values();
  for (size_t i = 0; i < values.size(); ++i) {
    if (!counted[i]) {
      values[i] = kNaN;
      ++observation.unobserved;
    } else if (!is_missing(data, i)) {
      observation.kept.push_back(i);
    }
  }
  if (observation.unobserved > 0) data.node = data.node.graph().constant(std::move(values));
}

void refuse_gaps_in_inputs(const Observation& observation) {
  for (const Datum* datum : observation.inputs) {
    const Vector& numbers = datum->column.numbers;
    if (numbers.size() != observation.data.size()) continue;
    for (const size_t row : observation.kept) {
      if (!std::isnan(numbers[row])) continue;
      datum->fail_at(row,
                     fmt::format("the value is missing, but '{}' is observed there and depends "
                                 "on it; fill it in, or leave the row out with 'where'",
                                 observation.name));
    }
  }
}

[[noreturn]] void refuse_value(const Observation& observation, size_t i) {
  const Distribution& law = observation.law;
  const auto is_number = [](Node end) { return end && end.is_constant() && end.size() == 1; };
  const std::string range =
      law.discrete && is_number(law.lower) && is_number(law.upper)
          ? fmt::format(" on {} to {}", law.lower.values()[0], law.upper.values()[0])
          : "";
  const std::string& family = observation.formula.word;
  refuse_datum(
      observation, observation.kept[i],
      fmt::format("{} cannot come from {} {} distribution{}", observation.values.values()[i],
                  family.starts_with('o') ? "an" : "a", family, range));
}

std::optional<std::string> datum_outside(const Observation& observation, const Terms& support) {
  try {
    for (size_t i = 0; i < observation.kept.size(); ++i) {
      for (const Node term : support) {
        if (term.is_constant() && term.values()[i % term.size()] != 0) refuse_value(observation, i);
      }
    }
  } catch (const InputError& error) {
    return error.what();
  }
  return std::nullopt;
}

void refuse_other_sums(const Observation& observation) {
  const size_t width = observation.kept.size() / observation.law.rows;
  const Node sums = RowVectors{observation.values, width}.sums();
  for (size_t row = 0; row < sums.size(); ++row) {
    if (std::abs(sums.values()[row] - 1) <= kWrittenPrecision) continue;
    refuse_datum(observation, observation.kept[row * width],
                 fmt::format("this and the shares after it sum to {}, not 1; divide them by that",
                             sums.values()[row]));
  }
}

void refuse_unfit_data(const Observation& observation) {
  const std::string& family = observation.formula.word;
  // A lognormal density is 0 at 0, and the others there are 0 or infinite.
  const bool open = family == "lognormal" || family == "log_laplace" || family == "gamma" ||
                    family == "inverse_gamma" || family == "weibull" || family == "beta" ||
                    family == "dirichlet";
  for (size_t i = 0; i < observation.kept.size(); ++i) {
    const double value = observation.values.values()[i];
    if (!std::isfinite(value) || (open && (value == 0 || (family == "beta" && value == 1))))
      refuse_value(observation, i);
    if (observation.law.discrete && value != std::floor(value)) {
      refuse_datum(observation, observation.kept[i],
                   fmt::format("{} is not a whole number, as a count must be", value));
    }
  }
  if (family == "dirichlet") refuse_other_sums(observation);
}

}  // namespace

Observation read_observation(const ConfigNode& entry, Scope& scope, BuildContext& build) {
  if (entry.kind == ConfigNode::Kind::table && !entry.children.empty()) {
    entry.key_place.fail(fmt::format("put a name with a dot in quotes: \"{}.{}\" = …", entry.key,
                                     entry.children[0].key));
  }
  Observation observation{entry.key, parse_formula(entry.text(), entry.place),
                          observed_data(entry, scope, build)};
  const size_t size = observation.data.size();
  choose_elements(observation, build.sources);
  std::erase_if(observation.kept,
                [&](size_t i) { return build.left_out.contains({entry.key, i}); });
  const size_t count = observation.kept.size();
  const DistributionCall call =
      evaluate_distribution(observation.formula, scope,
                            {.name = entry.key,
                             .size = size,
                             .kept = count > 0 && count < size ? &observation.kept : nullptr,
                             .checks_ranges = count > 0,
                             .custom = &build.description.distributions});
  refuse_other_order(build.sources, call.form, observation.data, entry.place);
  observation.inputs = call.form.uses;
  observation.log_likelihood = scope.graph().constant(0);
  if (count == 0) return observation;

  refuse_gaps_in_inputs(observation);
  observation.law = call.distribution;
  observation.values =
      count < size ? gather(observation.data.node, observation.kept) : observation.data.node;
  Terms terms = support_terms(observation.law, observation.values);
  refuse_unfit_data(observation);
  observation.impossible = datum_outside(observation, terms);
  if (observation.impossible) {
    const Node outside = add_terms(terms);
    const Node density = add_terms(observation.law.log_density(observation.values));
    observation.pointwise = spread(select(outside, outside, density), count);
    observation.log_likelihood = scope.graph().constant(-kInfinity);
    return observation;
  }
  std::erase_if(terms, std::mem_fn(&Node::is_constant));
  append(terms, observation.law.log_density(observation.values));
  observation.pointwise = spread(add_terms(terms), count);
  for (const Node term : terms)
    observation.log_likelihood = observation.log_likelihood + total(term, count);
  return observation;
}

std::optional<size_t> Observation::row_in(const Datum& column, size_t element) const {
  if (!column.table || !runs_along(data, *column.table, column.size())) return std::nullopt;
  return table_row(data, element, column.size());
}

Node read_log_density(const ConfigNode& entry, Scope& scope) {
  const Operand value = scope.evaluate(entry);
  const Node terms = value.numbers(entry.place);
  const std::vector<bool> counted = counted_elements(value, scope.names().sources);
  Indices kept;
  for (size_t i = 0; i < counted.size(); ++i) {
    if (counted[i]) kept.push_back(i);
  }
  if (kept.size() == counted.size()) {
    refuse_gaps(value);
    return sum(terms);
  }
  for (const Datum* datum : value.uses) {
    const Vector& numbers = datum->column.numbers;
    if (numbers.size() != counted.size()) continue;
    for (const size_t row : kept) {
      if (std::isnan(numbers[row]))
        datum->fail_at(row, "the value is missing, but log_density uses it");
    }
  }
  return kept.empty() ? scope.graph().constant(0) : sum(gather(terms, kept));
}

void refuse_idle_observed(const std::vector<const ConfigNode*>& entries, Scope& scope) {
  for (const auto& [table, observed] : scope.names().sources.observed_rows()) {
    const auto is_limited = [&](const ConfigNode* entry) {
      return runs_along(entry->key == "log_density" ? scope.evaluate(*entry)
                                                    : scope.lookup(entry->key, entry->key_place),
                        table, observed.holds.size());
    };
    if (std::ranges::any_of(entries, is_limited)) continue;
    observed.place.fail(
        "'observed' has no effect, since nothing in [likelihood] has a value for each row of this "
        "table; write a log_density row by row, with no sum");
  }
}

}  // namespace retrodict::impl
