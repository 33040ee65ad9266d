#include "problem/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/cell.h"
#include "data/names.h"
#include "formula/syntax.h"
#include "problem/language/scope.h"
#include "problem/petab/import.h"
#include "problem/sparse_constant.h"

namespace retrodict::impl {
namespace {

bool is_inline_data(const ConfigNode& entry) {
  return entry.kind == ConfigNode::Kind::number || entry.kind == ConfigNode::Kind::numbers ||
         entry.kind == ConfigNode::Kind::list;
}

void check_options(const ConfigNode& section) {
  std::vector<std::string> keys = table_option_keys();
  keys.insert(keys.end(), {"file", "where", "observed"});
  for (const ConfigNode& entry : section.table()) {
    if (is_inline_data(entry) || std::ranges::count(keys, entry.key) > 0) continue;
    const std::string hint = suggestion(entry.key, keys);
    entry.key_place.fail(fmt::format(
        "unknown key '{}'{}", entry.key,
        hint.empty() ? "; inline data are numbers or lists, and formulas belong in [model]"
                     : hint));
  }
}

/// A section's formula of that key, or null. A column may have the same name.
const ConfigNode* row_formula(const ConfigNode& section, std::string_view key) {
  const ConfigNode* entry = section.find(key);
  return entry != nullptr && !is_inline_data(*entry) ? entry : nullptr;
}

void refuse_observed(const ConfigNode& section) {
  if (const ConfigNode* entry = row_formula(section, "observed"))
    entry->key_place.fail("'observed' belongs in [data] or [tables.NAME]");
}

/// A path written on Windows, with backslashes, names the same file here.
std::filesystem::path named_file(const ConfigNode& entry, const std::filesystem::path& folder) {
  std::string name = entry.text();
  std::error_code unreadable;
  if (!std::filesystem::exists(folder / name, unreadable)) std::ranges::replace(name, '\\', '/');
  return folder / name;
}

Datum read_constant(const ConfigNode& entry, const std::filesystem::path& folder) {
  if (entry.kind != ConfigNode::Kind::table) {
    Datum datum = inline_datum(entry);
    read_lists({&datum.column}, {}, {});
    return datum;
  }
  if (is_sparse_constant(entry))
    return read_sparse_constant(entry,
                                entry.find("file") ? named_file(entry.at("file"), folder) : "");
  check_options(entry);
  refuse_observed(entry);
  Matrix matrix = read_matrix(named_file(entry.at("file"), folder), entry);
  const bool vector = matrix.rows() == 1 || matrix.cols() == 1;
  const Indices shape =
      vector ? Indices{matrix.values().size()} : Indices{matrix.rows(), matrix.cols()};
  return {.name = entry.key,
          .column = {entry.key, entry.key, std::move(matrix.values())},
          .shape = shape,
          .place = entry.key_place};
}

/// A section's inline data. With no file beside them, they take names as a file's headers do.
std::vector<Datum> inline_columns(const ConfigNode& section, const Usage& usage, bool has_file) {
  std::vector<Datum> columns;
  for (const ConfigNode& entry : section.table()) {
    if (is_inline_data(entry)) columns.push_back(inline_datum(entry));
  }
  if (has_file) return columns;
  const auto rename = [](Datum& datum, const std::string& name) {
    datum.name = datum.column.name = name;
  };
  const ConfigNode* renames = section.find("columns");
  for (size_t k = 0;
       renames && renames->kind == ConfigNode::Kind::table && k < renames->children.size(); ++k) {
    const ConfigNode& entry = renames->children[k];
    const auto found = std::ranges::find(columns, entry.text(), &Datum::name);
    if (found != columns.end() && section.find(entry.key) == nullptr) rename(*found, entry.key);
  }
  for (Datum& datum : columns) {
    if (is_formula_name(datum.name) || usage.names.contains(datum.name)) continue;
    const std::string name = name_of_header(datum.name);
    const auto rival = [&](const Datum& other) { return name_of_header(other.name) == name; };
    if (usage.names.contains(name) && std::ranges::count_if(columns, rival) == 1)
      rename(datum, name);
  }
  return columns;
}

bool passes(double test) { return test != 0 && !std::isnan(test); }

/// The value of `where` or `observed` at each row. Some row must pass.
Vector test_rows(const ConfigNode& formula, const std::vector<Datum>& columns,
                 const Sources& constants, std::vector<Warning>& warnings) {
  Graph graph;
  Names names{graph, constants};
  for (const Datum& datum : columns) names.others.push_back(datum.column.name);
  Scope scope(names, {.first = [&](const std::string& name,
                                   const SourceLocation&) -> std::optional<Operand> {
                const Datum* found = nullptr;
                for (const Datum& datum : columns) {
                  if (datum.name == name || datum.column.name == name)
                    return value_of(datum, graph);
                  if (fold_case(datum.column.name) == fold_case(name)) found = &datum;
                }
                if (found == nullptr || constants.find(name) != nullptr) return std::nullopt;
                return value_of(*found, graph);
              }});
  const Operand test = scope.evaluate(formula);
  const Vector& holds = test.numbers(formula.place).values();
  if (test.uses.empty())
    formula.place.fail(fmt::format("'{}' must test a column of this table", formula.key));
  for (const Datum* tested : test.uses) {
    if (const auto slip = find_similar_labels(tested->column)) {
      warnings.push_back({"similar-labels", *slip});
    }
  }
  if (std::ranges::any_of(holds, passes)) return holds;
  const Datum& tested = *test.uses.front();
  std::vector<std::string> seen;
  for (size_t row = 0; row < tested.size() && seen.size() < 6; ++row) {
    if (std::ranges::count(seen, tested.label(row)) == 0) seen.push_back(tested.label(row));
  }
  formula.place.fail(fmt::format("'{}' leaves no rows; '{}' holds values such as {}", formula.key,
                                 tested.name, fmt::join(seen, ", ")));
}

/// A row at which `where` cannot be told, for a gap, is left out.
void keep_rows(const ConfigNode& where, std::vector<Datum>& columns, const Sources& constants,
               std::vector<Warning>& warnings) {
  const Vector holds = test_rows(where, columns, constants, warnings);
  const size_t length = holds.size();
  Indices rows;
  for (size_t row = 0; row < length; ++row) {
    if (passes(holds[row])) rows.push_back(row);
  }
  std::shared_ptr<const Indices> lines;
  for (Datum& datum : columns) {
    if (datum.shape != Indices{length}) continue;
    if (!datum.column.numbers.empty()) datum.column.numbers = pick(datum.column.numbers, rows);
    if (!datum.column.texts.empty()) datum.column.texts = pick(datum.column.texts, rows);
    datum.shape = {rows.size()};
    if (!datum.lines) continue;
    if (!lines) lines = std::make_shared<const Indices>(pick(*datum.lines, rows));
    datum.lines = lines;
  }
}

/// Each column of dates counts from its own earliest, so a difference of two is not a duration.
std::optional<std::string> find_mixed_origins(const std::deque<Datum>& data,
                                              const std::vector<Usage::Names>& formulas) {
  std::vector<const Datum*> dates;
  for (const Datum& datum : data) {
    if (!std::isnan(datum.column.date_origin)) dates.push_back(&datum);
  }
  const auto is_clock = [](const Datum* datum) {
    return datum->column.date_origin >= 0 && datum->column.date_origin < 1;
  };
  for (size_t k = 0; k < formulas.size() && dates.size() > 1; ++k) {
    const Datum* first = nullptr;
    for (const Datum* datum : dates) {
      const auto names_it = [&](const std::string& name) {
        return name == datum->name || (datum->lines && fold_case(name) == fold_case(datum->name));
      };
      if (std::ranges::none_of(formulas[k], names_it)) continue;
      if (first == nullptr) first = datum;
      const double days = datum->column.date_origin - first->column.date_origin;
      if (days == 0 || is_clock(first) != is_clock(datum)) continue;
      return fmt::format(
          "a formula uses both '{0}' and '{1}', which each count days from their own earliest; "
          "the days from one to the other are {1} - {0} {2} {3:.10g}",
          first->name, datum->name, days < 0 ? '-' : '+', std::abs(days));
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Datum::label(size_t row) const {
  if (!column.texts.empty()) return column.texts[row];
  return std::isnan(column.numbers[row]) ? "" : fmt::format("{}", column.numbers[row] + 0.0);
}

void Datum::fail_at(size_t row, std::string_view message) const {
  if (!lines) place.fail(fmt::format("element {} of '{}': {}", row + 1, name, message));
  throw InputError(fmt::format("{}:{}: row {}, column '{}': {}", file, (*lines)[row], (*lines)[row],
                               column.header, message));
}

Datum inline_datum(const ConfigNode& entry) {
  Datum datum{.name = entry.key, .column = {entry.key, entry.key}, .place = entry.key_place};
  if (entry.kind == ConfigNode::Kind::text) {
    entry.place.fail(
        fmt::format("'{}' must be a number or a list; formulas belong in [model]", entry.key));
  }
  const ConfigNode::Kind first =
      entry.children.empty() ? ConfigNode::Kind::number : entry.children[0].kind;
  if (entry.kind == ConfigNode::Kind::list && first == ConfigNode::Kind::text) {
    datum.column.texts = entry.texts();
  } else if (entry.kind == ConfigNode::Kind::list && first == ConfigNode::Kind::boolean) {
    for (const ConfigNode& flag : entry.children)
      datum.column.numbers.push_back(flag.flag() ? 1 : 0);
  } else if (entry.kind == ConfigNode::Kind::list && first != ConfigNode::Kind::number) {
    datum.shape = {entry.children.size(), entry.children[0].numbers().size()};
    for (const ConfigNode& row : entry.children) {
      if (row.numbers().size() != datum.shape[1]) {
        row.place.fail(fmt::format("this row of '{}' has length {}, but the first has length {}",
                                   entry.key, row.numbers().size(), datum.shape[1]));
      }
      append(datum.column.numbers, row.numbers());
    }
  } else {
    datum.column.numbers = entry.numbers();
  }
  if (datum.size() == 0) entry.place.fail(fmt::format("'{}' is empty", entry.key));
  if (datum.shape.empty() && entry.kind != ConfigNode::Kind::number) datum.shape = {datum.size()};
  return datum;
}

Sources::Sources(const Description& description, std::vector<Warning>& warnings)
    : usage_(description.root) {
  const ConfigNode& root = description.root;
  for (const ConfigNode& entry : root.section("constants").table()) {
    add(read_constant(entry, description.folder));
  }
  for (const std::string& label : usage_.quoted()) spellings_.prefer(label);
  std::vector<std::pair<std::string, const ConfigNode*>> sections{{"", &root.section("data")}};
  for (const ConfigNode& table : root.section("tables").table())
    sections.emplace_back(table.key, &table);
  std::vector<std::vector<Datum>> tables;
  for (const auto& [name, section] : sections) {
    tables.push_back(read_rows(*section, name, description.folder, warnings));
    for (const Datum& datum : tables.back()) spellings_.survey(datum.column);
  }
  for (size_t k = 0; k < tables.size(); ++k) {
    choose_rows(*sections[k].second, sections[k].first, tables[k], spellings_, warnings);
    if (const ConfigNode* observed = row_formula(*sections[k].second, "observed")) {
      observed_rows_[sections[k].first] = {test_rows(*observed, tables[k], *this, warnings),
                                           observed->key_place};
    }
    for (Datum& datum : tables[k]) add(std::move(datum));
  }
  for (Datum& datum : petab_columns(description, warnings)) add(std::move(datum));
  if (const auto doubt = find_mixed_origins(data_, usage_.formulas()))
    warnings.push_back({"doubtful-data", *doubt});
}

void Sources::add(Datum datum) {
  if (const Datum* other = find(datum.name)) {
    (datum.lines ? other->place : datum.place)
        .fail(fmt::format(
            "'{}' is given twice{}", datum.name,
            datum.lines || other->lines ? ": the data file has such a column too" : ""));
  }
  const Datum& stored = data_.emplace_back(std::move(datum));
  by_name_.emplace(stored.name, &stored);
}

std::vector<Datum> Sources::read_rows(const ConfigNode& section, const std::string& table,
                                      const std::filesystem::path& folder,
                                      std::vector<Warning>& warnings) const {
  check_options(section);
  const Usage usage = usage_.of(table, section);
  std::vector<Datum> columns;
  std::vector<std::string> doubts;
  const ConfigNode* file = section.find("file");
  const bool has_file = file != nullptr && !is_inline_data(*file);
  if (has_file) {
    Table read = read_table(named_file(*file, folder), section, usage);
    const auto lines = std::make_shared<const Indices>(std::move(read.lines));
    for (Column& column : read.columns) {
      columns.push_back(
          {column.name, std::move(column), {lines->size()}, {}, file->place, read.file, lines});
    }
    for (std::string& note : read.notes) warnings.push_back({"rows-left-out", std::move(note)});
    doubts = std::move(read.doubts);
  }
  std::vector<Datum> given = inline_columns(section, usage, has_file);
  std::vector<Column*> lists;
  lists.reserve(given.size());
  for (Datum& datum : given) lists.push_back(&datum.column);
  // A data frame may have a column that is called "encoding" or "decimal".
  ConfigNode options;
  for (const ConfigNode& entry : section.table()) {
    if (!is_inline_data(entry)) options.children.push_back(entry);
  }
  append(doubts, read_lists(lists, options, usage));
  std::ranges::move(given, std::back_inserter(columns));
  for (std::string& doubt : doubts) warnings.push_back({"doubtful-data", std::move(doubt)});
  for (Datum& datum : columns) {
    datum.table = table;
    if (!table.empty()) datum.name = table + "." + datum.name;
  }
  return columns;
}

void Sources::choose_rows(const ConfigNode& section, const std::string& table,
                          std::vector<Datum>& columns, LabelSpellings& spellings,
                          std::vector<Warning>& warnings) const {
  const WantedNames used(usage_.of(table, section).names, {});
  for (Datum& datum : columns) {
    if (datum.column.number_labels || used.match({datum.column.name}).names > 0)
      spellings.respell(datum.column);
  }
  if (const ConfigNode* where = row_formula(section, "where"))
    keep_rows(*where, columns, *this, warnings);
}

const Datum* Sources::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

const Datum* Sources::find_in_any_case(std::string_view name) const {
  const Datum* found = nullptr;
  for (const Datum& datum : data_) {
    if (!datum.lines || fold_case(datum.name) != fold_case(name)) continue;
    if (found != nullptr) return nullptr;
    found = &datum;
  }
  return found;
}

std::vector<std::pair<std::string, Table>> Sources::tables() const {
  std::vector<std::pair<std::string, Table>> tables(1);
  for (const Datum& datum : data_) {
    if (!datum.table) continue;
    if (*datum.table != tables.back().first) tables.emplace_back(*datum.table, Table{});
    Table& table = tables.back().second;
    if (datum.lines && table.columns.empty()) table = {.file = datum.file, .lines = *datum.lines};
    table.columns.push_back(datum.column);
  }
  return tables;
}

std::vector<Column> Sources::read_new_inputs(const Description& description,
                                             std::vector<Warning>& warnings) const {
  const ConfigNode& section = description.root.section("predict");
  if (section.table().empty()) return {};
  refuse_observed(section);
  std::vector<Datum> given = read_rows(section, "", description.folder, warnings);
  LabelSpellings spellings = spellings_;
  choose_rows(section, "", given, spellings, warnings);
  size_t length = 1;
  for (const Datum& datum : given) length = std::max(length, datum.size());
  std::vector<std::string> known;
  for (const Datum& datum : data_) known.push_back(datum.name);
  std::vector<Column> columns;
  for (Datum& datum : given) {
    const Datum* old = find(datum.name) ? find(datum.name) : find_in_any_case(datum.name);
    if (old == nullptr && datum.lines) continue;
    if (old == nullptr) {
      datum.place.fail(fmt::format("there is no column '{}' to give new values for{}", datum.name,
                                   suggestion(datum.name, known)));
    }
    if (datum.size() != 1 && datum.shape != Indices{length}) {
      datum.place.fail(fmt::format("'{}' has length {}, but another new input has length {}",
                                   datum.name, datum.size(), length));
    }
    Column& column = columns.emplace_back(std::move(datum.column));
    column.name = old->name;
    if (!column.numbers.empty()) column.numbers.resize(length, double{column.numbers[0]});
    if (!column.texts.empty()) column.texts.resize(length, std::string(column.texts[0]));
    const double days_later = column.date_origin - old->column.date_origin;
    if (std::isnan(days_later)) continue;
    for (double& days : column.numbers) days += days_later;
    column.date_origin = old->column.date_origin;
  }
  return columns;
}

}  // namespace retrodict::impl
