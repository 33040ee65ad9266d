// The observable and measurement tables.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "data/cell.h"
#include "problem/petab/definition.h"
#include "problem/petab/math.h"

namespace retrodict::impl::petab {
namespace {

/// Version 1's are known by their form, as observableParameter2_ID is, up to the highest number.
std::vector<std::string> numbered_placeholders(const Observable& observable,
                                               std::string_view stem) {
  constexpr size_t kMostPlaceholders = 1000;
  const auto name_of = [&](size_t k) { return fmt::format("{}{}_{}", stem, k, observable.id); };
  std::vector<std::string> names;
  for (const Math* math : {&observable.formula, &observable.noise}) {
    each_part(*math, [&](const Math& part) {
      if (part.kind != Math::Kind::name || !part.word.starts_with(stem)) return;
      size_t number = 0;
      std::from_chars(part.word.data() + stem.size(), part.word.data() + part.word.size(), number);
      if (part.word != name_of(number) || number > kMostPlaceholders) return;
      while (names.size() < number) names.push_back(name_of(names.size() + 1));
    });
  }
  return names;
}

void read_first_noise_model(const Row& row, Observable& observable) {
  observable.placeholders = {numbered_placeholders(observable, "observableParameter"),
                             numbered_placeholders(observable, "noiseParameter")};
  observable.is_laplace = row["noiseDistribution"].choice({"normal", "laplace"}) == 1;
  const size_t scale = row["observableTransformation"].choice({"lin", "log", "log10"});
  observable.log_base = std::array{0.0, 1.0, std::numbers::ln10}[scale];
}

void read_second_noise_model(const Row& row, const Definition& definition, Observable& observable) {
  for (size_t column = 0; column < kOverrideColumns.size(); ++column) {
    for (const Cell& name :
         row[column == 0 ? "observablePlaceholders" : "noisePlaceholders"].parts()) {
      if (definition.variable_at.contains(name.text) || definition.parameter_at.contains(name.text))
        name.place.fail(
            fmt::format("'{}' has a value already, so it is no placeholder", name.text));
      observable.placeholders[column].push_back(name.identifier());
    }
  }
  const size_t law =
      row["noiseDistribution"].choice({"normal", "laplace", "log-normal", "log-laplace"});
  observable.is_laplace = law % 2 == 1;
  observable.log_base = law >= 2 ? 1 : 0;
}

Measurement read_measurement(const Row& row, Definition& definition) {
  const Cell time = row.required("time"), model = row["modelId"];
  const Cell value = row.has("measurement") ? row["measurement"] : row.required("measurement");
  if (definition.files.version == 2 && !model.is_blank() && model.text != definition.files.model_id)
    model.place.fail(fmt::format("there is no model {}", quote_cell(model.text)));
  const Measurement measurement{experiment_of(row, definition), time.number(), value.number()};
  const double start = definition.experiments[measurement.experiment].periods.front().start;
  if (!(measurement.time >= start))
    time.place.fail(
        fmt::format("the time must be {} or later, where its simulation starts", start));
  if (std::isinf(measurement.value)) value.place.fail("a measurement must be finite");
  return measurement;
}

}  // namespace

void read_observables(Definition& definition) {
  for (const Row& row : definition.files.observables) {
    const Cell id = row.required("observableId");
    const Cell formula = row.required("observableFormula"), noise = row.required("noiseFormula");
    add_to_index(definition.observable_at, id);
    Observable observable{id.identifier(), row["observableName"].text, id.place,
                          parse_math(formula.text, formula.place),
                          parse_math(noise.text, noise.place)};
    if (definition.files.version == 1) {
      read_first_noise_model(row, observable);
    } else {
      read_second_noise_model(row, definition, observable);
    }
    definition.observables.push_back(std::move(observable));
  }
}

std::vector<Math> read_overrides(const Cell& cell, const Observable& observable, size_t column) {
  std::vector<Math> values;
  for (const Cell& part : cell.parts()) {
    if (is_identifier(part.text)) {
      values.push_back({.kind = Math::Kind::name, .place = part.place, .word = part.text});
    } else {
      values.push_back({.place = part.place, .number = part.number()});
      if (!std::isfinite(values.back().number))
        part.place.fail("a finite number or a parameter must stand here");
    }
  }
  if (values.size() != observable.placeholders[column].size()) {
    cell.place.fail(fmt::format("'{}' has {} placeholder(s) for {}, but this row gives {}",
                                observable.id, observable.placeholders[column].size(),
                                kOverrideColumns[column], values.size()));
  }
  return values;
}

void read_measurements(Definition& definition) {
  if (definition.files.measurements.empty())
    definition.files.place.fail("the problem has no measurements");
  for (const Row& row : definition.files.measurements) {
    Observable& observable = definition.observables[position_in(
        definition.observable_at, row.required("observableId"), "observable")];
    observable.measurements.push_back(definition.measurements.size());
    definition.measurements.push_back(read_measurement(row, definition));
    if (observable.log_base != 0 && definition.measurements.back().value <= 0) {
      row["measurement"].place.fail(fmt::format(
          "'{}' is compared on a log scale, so its measurements must be positive", observable.id));
    }
    for (size_t column = 0; column < kOverrideColumns.size(); ++column) {
      for (const Math& value : read_overrides(row[kOverrideColumns[column]], observable, column)) {
        if (value.kind == Math::Kind::name && !definition.variable_at.contains(value.word))
          position_in(definition.parameter_at, {value.word, value.place}, "parameter");
      }
    }
  }
}

}  // namespace retrodict::impl::petab
