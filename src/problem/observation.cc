#include "problem/observation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "problem/build_context.h"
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

/// A formula of the data can make NaN from a number, which must not pass for a missing value.
bool is_missing(const Operand& data, size_t row) {
  if (!std::isnan(data.node.values()[row])) return false;
  return data.datum != nullptr || std::ranges::any_of(data.uses, [&](const Datum* datum) {
           return row < datum->column.numbers.size() && std::isnan(datum->column.numbers[row]);
         });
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
  refuse_datum(observation, observation.kept[i],
               fmt::format("{} cannot come from a {} distribution", observation.values.values()[i],
                           observation.formula.word));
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

void refuse_unfit_data(const Observation& observation) {
  const std::string& family = observation.formula.word;
  // A lognormal density is 0 at 0, and the others there are 0 or infinite.
  const bool open = family == "lognormal" || family == "gamma" || family == "inverse_gamma" ||
                    family == "weibull" || family == "beta";
  for (size_t i = 0; i < observation.kept.size(); ++i) {
    const double value = observation.values.values()[i];
    if (!std::isfinite(value) || (open && (value == 0 || (family == "beta" && value == 1))))
      refuse_value(observation, i);
    if (observation.law.discrete && value != std::floor(value)) {
      refuse_datum(observation, observation.kept[i],
                   fmt::format("{} is not a whole number, as a count must be", value));
    }
  }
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
  for (size_t row = 0; row < size; ++row) {
    if (!is_missing(observation.data, row)) observation.kept.push_back(row);
  }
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

}  // namespace retrodict::impl
