// The parameter table, and its priors in the words of a problem file.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "data/cell.h"
#include "problem/petab/definition.h"

namespace retrodict::impl::petab {
namespace {

/// A family of a problem file, with its arguments.
struct Law {
  std::string family;
  Vector arguments;
};

struct PriorType {
  std::string name;
  size_t arguments;
  Law (*law)(double, double);
};

const std::vector<PriorType>& prior_types(int version) {
  constexpr auto kUniform = [](double a, double b) { return Law{"uniform", {a, b}}; };
  constexpr auto kNormal = [](double a, double b) { return Law{"normal", {a, b}}; };
  constexpr auto kLaplace = [](double a, double b) { return Law{"laplace", {a, b}}; };
  constexpr auto kLogNormal = [](double a, double b) { return Law{"lognormal", {a, b}}; };
  constexpr auto kLogLaplace = [](double a, double b) { return Law{"log_laplace", {a, b}}; };
  static const std::vector<PriorType> kFirst{{"parameterScaleUniform", 2, kUniform},
                                             {"parameterScaleNormal", 2, kNormal},
                                             {"parameterScaleLaplace", 2, kLaplace},
                                             {"uniform", 2, kUniform},
                                             {"normal", 2, kNormal},
                                             {"laplace", 2, kLaplace},
                                             {"logNormal", 2, kLogNormal},
                                             {"logLaplace", 2, kLogLaplace}};
  static const std::vector<PriorType> kSecond{
      {"uniform", 2, kUniform},
      {"normal", 2, kNormal},
      {"laplace", 2, kLaplace},
      {"log-normal", 2, kLogNormal},
      {"log-laplace", 2, kLogLaplace},
      {"log-uniform", 2, [](double a, double b) { return Law{"log_uniform", {a, b}}; }},
      {"cauchy", 2, [](double a, double b) { return Law{"cauchy", {a, b}}; }},
      {"gamma", 2, [](double shape, double scale) { return Law{"gamma", {shape, 1 / scale}}; }},
      {"chisquare", 1, [](double df, double) { return Law{"gamma", {df / 2, 0.5}}; }},
      {"exponential", 1, [](double scale, double) { return Law{"exponential", {1 / scale}}; }},
      {"rayleigh", 1,
       [](double scale, double) { return Law{"weibull", {2, std::numbers::sqrt2 * scale}}; }}};
  return version == 1 ? kFirst : kSecond;
}

/// The law of x, given that of log x / log_base.
Law from_log_scale(const Law& law, double log_base) {
  const Vector scaled = log_base * law.arguments;
  if (law.family != "uniform")
    return {law.family == "normal" ? "lognormal" : "log_laplace", scaled};
  const auto end = [&](size_t k) {
    return log_base == 1 ? std::exp(scaled[k]) : std::pow(10, law.arguments[k]);
  };
  return {"log_uniform", {end(0), end(1)}};
}

/// Truncated to the parameter's bounds.
std::string written(const Law& law, const TableParameter& parameter) {
  const double lower = parameter.lower, upper = parameter.upper;
  std::string text = fmt::format("{}({}", law.family, law.arguments[0]);
  if (law.family.ends_with("uniform")) {
    const double low = std::max(law.arguments[0], lower), high = std::min(law.arguments[1], upper);
    if (std::isfinite(high - low)) return fmt::format("{}({}, {})", law.family, low, high);
    return fmt::format("flat(lower={}, upper={})", low, high);
  }
  if (law.arguments.size() > 1) text += fmt::format(", {}", law.arguments[1]);
  const bool is_real = law.family == "normal" || law.family == "laplace" || law.family == "cauchy";
  if (lower > (is_real ? -kInfinity : 0)) text += fmt::format(", lower={}", lower);
  if (upper < kInfinity) text += fmt::format(", upper={}", upper);
  return text + ")";
}

void read_prior(const Row& row, int version, double log_base, TableParameter& parameter) {
  const Cell type_cell = row[version == 1 ? "objectivePriorType" : "priorDistribution"];
  const Cell given = row[version == 1 ? "objectivePriorParameters" : "priorParameters"];
  std::vector<std::string> names;
  for (const PriorType& type : prior_types(version)) names.push_back(type.name);
  const PriorType& type = prior_types(version)[type_cell.choice(names)];
  if (type.name.starts_with("parameterScale")) parameter.log_base = log_base;

  Vector numbers;
  for (const Cell& part : given.parts()) numbers.push_back(part.number());
  Law law{parameter.log_base != 0 ? "log_uniform" : "uniform", {parameter.lower, parameter.upper}};
  if (!numbers.empty() || type.law(0, 0).family != "uniform") {
    if (numbers.size() != type.arguments || std::isnan(numbers.front()) ||
        std::isnan(numbers.back())) {
      given.place.fail(fmt::format("the prior {} of '{}' takes {}", type.name, parameter.id,
                                   type.arguments == 1 ? "one number" : "two numbers, as in 0;1"));
    }
    law = type.law(numbers.front(), numbers.back());
    if (parameter.log_base != 0) law = from_log_scale(law, parameter.log_base);
  }
  parameter.prior = written(law, parameter);
}

void read_estimated(const Row& row, int version, TableParameter& parameter) {
  // Version 2 has no scales, but bounds this far apart are meant in decades.
  constexpr double kWideRatio = 1000;
  const Cell lower = row.required("lowerBound");
  parameter.lower = lower.number();
  parameter.upper = row.required("upperBound").number();
  if (!(parameter.lower <= parameter.upper) || parameter.lower == kInfinity ||
      parameter.upper == -kInfinity)
    lower.place.fail(fmt::format("the bounds of '{}' leave it no value", parameter.id));
  const size_t scale =
      version == 1 ? row.required("parameterScale").choice({"lin", "log", "log10"}) : 0;
  if (scale > 0 && !(parameter.lower > 0)) {
    lower.place.fail(
        fmt::format("'{}' has a log scale, so its lower bound must be positive", parameter.id));
  }
  const bool by_decades = scale > 0 || (version == 2 && parameter.lower > 0 &&
                                        parameter.upper > kWideRatio * parameter.lower);
  parameter.bounds =
      written({by_decades ? "log_uniform" : "uniform", {-kInfinity, kInfinity}}, parameter);
  read_prior(row, version, std::array{0.0, 1.0, std::numbers::ln10}[scale], parameter);
  if (parameter.lower < parameter.upper) return;
  parameter.is_estimated = false;
  parameter.nominal = parameter.lower;
}

}  // namespace

void read_parameters(Definition& definition) {
  for (const Row& row : definition.files.parameters) {
    const Cell id = row.required("parameterId"), estimate = row.required("estimate");
    add_to_index(definition.parameter_at, id);
    TableParameter parameter{id.identifier(), id.place, row["nominalValue"].number()};
    const std::string word = fold_case(estimate.text);
    parameter.is_estimated = word == "true" || word == "1" || word == "1.0";
    if (!parameter.is_estimated && word != "false" && word != "0" && word != "0.0")
      estimate.place.fail("'estimate' must be 1 or true, or else 0 or false");
    if (parameter.is_estimated) read_estimated(row, definition.files.version, parameter);

    const auto variable = definition.variable_at.find(id.text);
    if (variable != definition.variable_at.end() && definition.variables[variable->second].rule) {
      id.place.fail(
          fmt::format("a rule of the model sets '{}', so it cannot be a parameter", id.text));
    }
    if (variable != definition.variable_at.end())
      definition.variables[variable->second].public_id = id.text;
    definition.parameters.push_back(std::move(parameter));
  }
}

}  // namespace retrodict::impl::petab
