#include "problem/petab/import.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "data/cell.h"
#include "problem/model.h"
#include "problem/petab/definition.h"

namespace retrodict::impl {
namespace {

/// With nothing to estimate, the one solve can afford two more digits.
constexpr double kNominalTolerance = 1e-8;

/// A formula that was written for the user. Faults in it name the row that it came from.
ConfigNode generated(const std::string& key, const std::string& text, const SourceLocation& row) {
  ConfigNode entry = ConfigNode::of_text(text);
  entry.key = key;
  entry.key_place = row;
  entry.place = SourceLocation::in_text(fmt::format("{} ({})", row.source->name, key), text);
  return entry;
}

/// The user's own entries replace these, or follow them.
void put_beneath(std::vector<ConfigNode> entries, const std::string& section, ConfigNode& root) {
  ConfigNode table{.children = std::move(entries)};
  for (const ConfigNode& own : root.section(section).table()) table.set(own.key, own);
  root.set(section, std::move(table));
}

ConfigNode fixed_entry(const petab::TableParameter& parameter) {
  if (!std::isfinite(parameter.nominal)) {
    parameter.place.fail(
        fmt::format("'{}' is not estimated, so it needs a finite nominalValue", parameter.id));
  }
  ConfigNode entry = ConfigNode::of(parameter.nominal);
  entry.key = parameter.id;
  entry.key_place = entry.place = parameter.place;
  return entry;
}

void add_parameters(const petab::Definition& definition, const ConfigNode& options, bool as_stated,
                    ConfigNode& root) {
  const bool estimates = options.flag_or("estimate", true);
  std::vector<ConfigNode> entries;
  for (const petab::TableParameter& parameter : definition.parameters) {
    const auto is_in = [&](const char* section) {
      return root.section(section).find(parameter.id) != nullptr;
    };
    if (is_in("model") || is_in("constants")) continue;
    if (!estimates || !parameter.is_estimated) {
      entries.push_back(fixed_entry(parameter));
      continue;
    }
    entries.push_back(
        generated(parameter.id, as_stated ? parameter.prior : parameter.bounds, parameter.place));
  }
  put_beneath(std::move(entries), "prior", root);
}

std::string noise_model(const petab::Observable& observable) {
  const std::string& id = observable.id;
  if (observable.log_base == 0)
    return fmt::format("{0}({1}, {1}.noise)", observable.is_laplace ? "laplace" : "normal", id);
  return fmt::format("{0}(log({1}), {1}.noise{2})",
                     observable.is_laplace ? "log_laplace" : "lognormal", id,
                     observable.log_base == 1 ? "" : " * log(10)");
}

/// Gives the table of the outputs.
ConfigNode add_observables(const petab::Definition& definition, ConfigNode& root) {
  ConfigNode outputs;
  std::vector<ConfigNode> likelihood;
  for (const petab::Observable& observable : definition.observables) {
    if (observable.measurements.empty()) continue;
    likelihood.push_back(
        generated(observable.id + ".measurement", noise_model(observable), observable.place));
    outputs.children.push_back({.key = observable.id, .key_place = observable.place});
  }
  put_beneath(std::move(likelihood), "likelihood", root);
  return outputs;
}

void refuse_other_models(const ConfigNode& root) {
  for (const char* section : {"simulator", "recurrence"}) {
    if (const ConfigNode* other = root.find(section))
      other->key_place.fail(fmt::format("a problem may have petab or [{}], but not both", section));
  }
  if (const ConfigNode* file = root.section("data").find("file");
      file && !root.find("likelihood")) {
    file->place.fail(
        "nothing would explain these data: a PEtab problem's are in its measurement table");
  }
  root.section("ode").allow_only({"solver", "rtol", "atol", "max_step", "max_steps"});
}

Datum observable_column(const petab::Observable& observable, Column column, const Datum& like) {
  Datum datum = like;
  datum.name = observable.id + "." + column.name;
  if (column.header.empty()) column.header = column.name;
  datum.column = std::move(column);
  return datum;
}

}  // namespace

bool is_petab_file(const std::filesystem::path& file) {
  const std::string extension = fold_case(file.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

Description petab_description(const std::filesystem::path& yaml) {
  Description description{.folder = yaml.parent_path()};
  ConfigNode file = ConfigNode::of_text(yaml.filename().string());
  file.place = description.root.place = SourceLocation::in_text(yaml.string(), "");
  description.root.key = "the problem";
  description.root.set("petab", {}).set("file", std::move(file));
  return description;
}

Description with_petab(Description description, const std::string& method) {
  ConfigNode& root = description.root;
  if (root.find("petab") == nullptr || description.petab) return description;
  ConfigNode options = root.at("petab");
  options.allow_only({"file", "estimate", "encoding"});
  refuse_other_models(root);
  const ConfigNode &file = options.at("file"), *encoding = options.find("encoding");
  description.petab = std::make_shared<const petab::Definition>(petab::read_definition(
      petab::read_files(description.folder / file.text(),
                        encoding != nullptr ? encoding->text() : "UTF-8", file.place)));
  const petab::Definition& definition = *description.petab;

  add_parameters(definition, options, method != "mle", root);
  options.set("on_scales", ConfigNode::of_flag(method == "map"));
  options.set("outputs", add_observables(definition, root));
  if (!options.flag_or("estimate", true)) {
    ConfigNode tolerance = ConfigNode::of(kNominalTolerance);
    tolerance.key = "rtol";
    put_beneath({tolerance}, "ode", root);
  }
  root.set("petab", std::move(options));
  if (root.find("title") == nullptr)
    root.set("title", ConfigNode::of_text(definition.files.model.name));
  return description;
}

std::vector<Datum> petab_columns(const Description& description, std::vector<Warning>& warnings) {
  if (!description.petab) return {};
  const petab::Definition& definition = *description.petab;
  append(warnings, definition.warnings);
  std::vector<Datum> columns;
  for (const petab::Observable& observable : definition.observables) {
    if (observable.measurements.empty()) continue;
    Column time{"time"}, experiment{"experiment"}, value{"measurement"};
    std::array overrides{Column{petab::kOverrideColumns[0]}, Column{petab::kOverrideColumns[1]}};
    Indices lines;
    for (const size_t k : observable.measurements) {
      const petab::Measurement& measurement = definition.measurements[k];
      const petab::Row& row = definition.files.measurements[k];
      time.numbers.push_back(measurement.time);
      value.numbers.push_back(measurement.value);
      experiment.texts.push_back(definition.experiments[measurement.experiment].id);
      for (Column& column : overrides) column.texts.push_back(row[column.name].text);
      lines.push_back(row.line);
    }
    const petab::Row& first = definition.files.measurements[observable.measurements.front()];
    const Datum like{.shape = {lines.size()},
                     .table = observable.id,
                     .place = observable.place,
                     .file = first.cells.front().place.source->name,
                     .lines = std::make_shared<const Indices>(std::move(lines))};
    for (Column* column : {&experiment, &time, &value})
      columns.push_back(observable_column(observable, std::move(*column), like));
    for (size_t k = 0; k < overrides.size(); ++k) {
      if (!observable.placeholders[k].empty())
        columns.push_back(observable_column(observable, std::move(overrides[k]), like));
    }
  }
  return columns;
}

Node petab_scale_term(const Model& model) {
  Node term = model.graph().constant(0);
  const std::shared_ptr<const petab::Definition>& definition = model.build->description.petab;
  if (!model.build->description.root.section("petab").flag_or("on_scales", false)) return term;
  for (const Parameter& parameter : model.parameters) {
    const auto found = definition->parameter_at.find(parameter.name);
    if (found == definition->parameter_at.end()) continue;
    const petab::TableParameter& row = definition->parameters[found->second];
    const ConfigNode* entry = *std::ranges::find(model.spec.parameters, row.id, &ConfigNode::key);
    const bool is_the_tables = entry->key_place.source == row.place.source;
    if (is_the_tables && row.log_base != 0)
      term = term + log(parameter.value.node) + std::log(row.log_base);
  }
  return term;
}

}  // namespace retrodict::impl
