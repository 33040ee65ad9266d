#include "commands/init.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "commands/pest_starter.h"
#include "commands/petab_starter.h"
#include "commands/toml_text.h"
#include "data/cell.h"
#include "data/table.h"
#include "problem/petab/import.h"
#include "report/staged_file.h"
#include "report/text.h"
#include "report/text_table.h"

namespace retrodict::impl {
namespace {

constexpr const char* kStarterOpening = R"toml(# Run this with `retrodict run {problem}`.
# `retrodict check {problem}` shows what was understood.
title = {title}

[data]
file = {file}
{options}{tables}# Each column is a name that formulas can use:
{columns}# To keep only some rows:
# where = {filter}

# What you expect to observe, given the parameters. Put your own model here.
[model]
{mu} = {formula}

# What was observed, and how it scatters about the model.
[likelihood]
{observed} = "normal({mu}, {sigma})"

# The priors below were scaled to the data, only so that this file runs. That uses the data twice:
# replace them with what you knew beforehand before you rely on a ranking.

# Priors that all the candidates share. q05 and q95 are the 5% and 95% quantiles.
[prior]
{sigma} = "lognormal(q05={least_noise}, q95={most_noise})"
)toml";

constexpr const char* kStarterLine = R"toml({level} = "normal({centre}, {spread})"

# The priors to choose between. `belief` is the weight that you give each before seeing the data.
[candidates.trend]
belief = 0.5
{slope} = "normal(0, {steepness})"

[candidates.no_trend]
belief = 0.5
{slope} = 0

# Functions of the parameters whose posterior you want. The mean of a comparison is a probability.
[derived]
{rises} = "{slope} > 0"

# To predict new observations:
# [predict]
# {input} = [{first}, {last}]
)toml";

constexpr const char* kStarterLevel = R"toml(
# The priors to choose between. `belief` is the weight that you give each before seeing the data.
[candidates.confident]
belief = 0.5
{level} = "normal({centre}, {spread})"

[candidates.vague]
belief = 0.5
{level} = "cauchy({centre}, {wide})"
)toml";

struct ColumnSurvey {
  const Column* column = nullptr;
  size_t present = 0;
  double low = kInfinity, high = -kInfinity, mean = 0, sd = 0;
  bool counts_rows = true;  ///< 1, 2, 3, … or 0, 1, 2, …

  explicit ColumnSurvey(const Column& surveyed) : column(&surveyed) {
    const Vector& numbers = surveyed.numbers;
    double squares = 0;
    for (size_t row = 0; row < numbers.size(); ++row) {
      const double value = numbers[row], before = value - mean;
      counts_rows = counts_rows && value == row + (numbers[0] == 1 ? 1.0 : 0.0);
      if (!std::isfinite(value)) continue;
      low = std::min(low, value), high = std::max(high, value);
      mean += before / ++present;
      squares += before * (value - mean);
    }
    sd = present > 0 ? std::sqrt(squares / present) : 0;
  }
  bool measured() const { return present > 0 && column->texts.empty(); }
  bool dates() const { return !std::isnan(column->date_origin); }
};

std::string column_comments(const std::vector<ColumnSurvey>& surveys) {
  TextTable table{{"", "", ""}, {}, {0, 1, 2}};
  for (const ColumnSurvey& survey : surveys) {
    const Column& column = *survey.column;
    std::string kind = column.fault.empty() ? "text" : "not clearly numbers; using it says why";
    if (survey.present > 0) {
      kind = fmt::format("{}{} to {}", survey.dates() ? "dates, as days: " : "",
                         number_text(survey.low, 6), number_text(survey.high, 6));
    }
    if (survey.present < column.numbers.size()) {
      kind += fmt::format(", {} missing", count_text(column.numbers.size() - survey.present));
    }
    const bool renamed = column.header != column.name && !column.header.empty();
    table.rows.push_back({column.name, kind, renamed ? "“" + column.header + "”" : ""});
  }
  const std::string lines = terminal_table(table, false);
  std::string comments;
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (i > 0) comments += lines[i];
    if (lines[i] == '\n') comments += "# ";
  }
  return comments + '\n';
}

/// The last column of measurements, preferring one that varies and is not a row's number.
const ColumnSurvey& choose_observed(const std::vector<ColumnSurvey>& surveys, const Table& table) {
  const ColumnSurvey* best = nullptr;
  const auto merit = [](const ColumnSurvey& one) { return 2 * (one.sd > 0) + !one.counts_rows; };
  for (const ColumnSurvey& survey : surveys) {
    if (survey.measured() && (!best || merit(survey) >= merit(*best))) best = &survey;
  }
  // An unreadable column at the end is most likely the very one that was measured.
  for (const Column& column : table.columns) {
    const bool later = !best || &column > best->column;
    if (later && column.numbers.empty() && !column.fault.empty()) throw InputError(column.fault);
  }
  if (!best) throw InputError(table.file + ": no column holds numbers, so there is nothing to fit");
  return *best;
}

/// The first other column that varies and has no gaps, preferring one that is not a row's number.
const ColumnSurvey* choose_input(const std::vector<ColumnSurvey>& surveys,
                                 const ColumnSurvey& observed) {
  const ColumnSurvey* best = nullptr;
  for (const ColumnSurvey& survey : surveys) {
    const bool usable = (survey.measured() || survey.dates()) && survey.sd > 0 &&
                        survey.present == survey.column->numbers.size() && &survey != &observed;
    const auto is_index = [](const ColumnSurvey& one) { return one.counts_rows && !one.dates(); };
    if (usable && (!best || (is_index(*best) && !is_index(survey)))) best = &survey;
  }
  return best;
}

/// The file's tables, where it has several, and what was left out of this one or is in doubt.
std::string table_comments(const Table& table, const std::vector<TableOutline>& outlines) {
  constexpr size_t kListedTables = 20, kListedHeaders = 6;
  std::string comments;
  if (outlines.size() > 1) {
    comments = "# The file has several tables. The one whose names the formulas use is read:\n";
    for (size_t k = 0; k < std::min(outlines.size(), kListedTables); ++k) {
      const TableOutline& outline = outlines[k];
      std::vector<std::string> headers = outline.headers;
      std::erase(headers, "");
      comments += fmt::format("#   lines {}-{}, {}: {}\n", outline.header_line, outline.last_line,
                              counted(outline.rows, "row"),
                              printable_line(listed(headers, kListedHeaders)));
    }
  }
  for (const auto* sentences : {&table.notes, &table.doubts}) {
    for (const std::string& sentence : *sentences)
      comments += "# " + printable_line(sentence) + "\n";
  }
  return comments;
}

/// Adds to `skip` the lines of the tables above and below this one.
void skip_other_tables(const Table& table, const std::vector<TableOutline>& outlines,
                       ConfigNode& options) {
  std::vector<std::string> ranges;
  if (const ConfigNode* skip = options.find("skip")) ranges.push_back(skip->text());
  size_t above = 0;
  for (const TableOutline& outline : outlines) {
    if (outline.last_line < table.lines.front()) above = outline.last_line;
  }
  if (above > 0) ranges.push_back(fmt::format("1-{}", above));
  if (outlines.back().header_line > table.lines.back()) {
    ranges.push_back(fmt::format("{}-{}", table.lines.back() + 1, outlines.back().last_line));
  }
  if (!ranges.empty())
    options.set("skip", ConfigNode::of_text(fmt::format("{}", fmt::join(ranges, ", "))));
}

/// The largest table, as the starter's own names will find it. Where another table has those names
/// too, `options` is made to skip it.
Table read_for_starter(const std::filesystem::path& data, const std::vector<TableOutline>& outlines,
                       ConfigNode& options) {
  const Table largest = read_table(data, options);
  const std::vector<ColumnSurvey> surveys(largest.columns.begin(), largest.columns.end());
  const ColumnSurvey& observed = choose_observed(surveys, largest);
  Usage usage{.names = {observed.column->name}};
  if (const ColumnSurvey* input = choose_input(surveys, observed))
    usage.names.insert(input->column->name);
  try {
    Table named = read_table(data, options, usage);
    if (outlines.size() < 2 || named.lines.front() == largest.lines.front()) return named;
  } catch (const InputError&) {
    if (outlines.size() < 2) throw;
  }
  skip_other_tables(largest, outlines, options);
  return read_table(data, options, usage);
}

std::string starter_text(const Table& table, const std::vector<TableOutline>& outlines,
                         const std::filesystem::path& data, const std::filesystem::path& problem,
                         const ConfigNode& options) {
  using fmt::arg;
  const std::vector<ColumnSurvey> surveys(table.columns.begin(), table.columns.end());
  const ColumnSurvey& observed = choose_observed(surveys, table);
  const ColumnSurvey* input = choose_input(surveys, observed);
  const auto unused = [&](std::string name) {
    while (find_column(table, name)) name += '_';
    return name;
  };
  const std::string level = unused("level"), slope = unused("slope");
  const double scale = observed.sd > 0      ? observed.sd
                       : observed.mean != 0 ? std::abs(observed.mean)
                                            : 1;

  std::string formula = level, option_lines;
  if (input) {
    formula +=
        fmt::format(" + {} * ({} {} {})", slope, input->column->name, input->mean < 0 ? '+' : '-',
                    number_text_at(std::abs(input->mean), input->sd));
  }
  for (const ConfigNode& option : options.table()) {
    const bool is_flag = option.kind == ConfigNode::Kind::boolean;
    option_lines += is_flag ? fmt::format("{} = {}\n", option.key, option.flag())
                            : fmt::format("{} = {}\n", option.key, toml_string(option.text()));
  }
  const ColumnSurvey& filtered = input ? *input : observed;
  const std::filesystem::path file =
      (std::filesystem::proximate(std::filesystem::absolute(data).parent_path(),
                                  std::filesystem::absolute(problem).parent_path()) /
       data.filename())
          .lexically_normal();
  const std::string opening = fmt::format(
      kStarterOpening, arg("problem", printable_line(problem.filename().string())),
      arg("title", toml_string(data.stem().string())), arg("file", toml_string(file.string())),
      arg("options", option_lines), arg("tables", table_comments(table, outlines)),
      arg("columns", column_comments(surveys)),
      arg("filter", toml_string(filtered.column->name + " > " + number_text(filtered.low, 6))),
      arg("mu", unused("mu")), arg("formula", toml_string(formula)),
      arg("observed", toml_key(observed.column->name)), arg("sigma", unused("sigma")),
      arg("least_noise", number_text(scale / 30, 1)), arg("most_noise", number_text(2 * scale, 1)));

  const std::string centre = number_text_at(observed.mean, scale),
                    spread = number_text(2 * scale, 1);
  if (!input) {
    return opening + fmt::format(kStarterLevel, arg("level", level), arg("centre", centre),
                                 arg("spread", spread), arg("wide", number_text(20 * scale, 1)));
  }
  return opening +
         fmt::format(
             kStarterLine, arg("level", level), arg("centre", centre), arg("spread", spread),
             arg("slope", slope), arg("steepness", number_text(scale / input->sd, 1)),
             arg("rises", unused("rises")), arg("input", toml_key(input->column->name)),
             arg("first", number_text(input->low, 6)), arg("last", number_text(input->high, 6)));
}

void refuse_to_replace(const std::filesystem::path& file) {
  if (std::filesystem::exists(std::filesystem::symlink_status(file))) {
    throw InputError(file.string() + " exists already; move it, or name another file with --out");
  }
  if (!std::filesystem::is_directory(std::filesystem::absolute(file).parent_path())) {
    throw InputError(file.string() + ": its folder does not exist");
  }
}

void save_starter(const std::filesystem::path& path, std::string_view text) {
  StagedFile file(path);
  file.write(text);
  file.commit();
}

void init_from_table(const std::filesystem::path& data, const std::filesystem::path& problem,
                     ConfigNode options) {
  const std::vector<TableOutline> outlines = list_tables(data, options);
  const Table table = read_for_starter(data, outlines, options);
  refuse_to_replace(problem);
  save_starter(problem, starter_text(table, outlines, data, problem, options));
}

/// Returns what is not supported.
std::vector<std::string> init_from_pest(const std::filesystem::path& control,
                                        const std::filesystem::path& problem,
                                        const ConfigNode& options) {
  if (!options.table().empty()) {
    throw InputError(fmt::format("{}: '{}' is for a data file, not for a PEST control file",
                                 control.string(), options.table().front().key));
  }
  const std::filesystem::path observations = pest_observations_file(problem);
  refuse_to_replace(problem);
  refuse_to_replace(observations);
  const PestStarter starter = pest_starter(control, problem);
  if (!equivalent(absolute(control).parent_path(), absolute(problem).parent_path())) {
    throw InputError(
        problem.string() +
        ": it must be in the control file's folder, from which the model's paths start");
  }
  save_starter(observations, starter.observations);
  save_starter(problem, starter.problem);
  return starter.unsupported;
}

}  // namespace

std::filesystem::path init_problem(const std::filesystem::path& data, std::filesystem::path problem,
                                   const ConfigNode& options,
                                   std::vector<std::string>* unsupported) {
  if (problem.empty()) problem = std::filesystem::path(data).replace_extension(".toml");
  if (fold_case(data.extension().string()) == ".pst") {
    std::vector<std::string> left_out = init_from_pest(data, problem, options);
    if (unsupported) *unsupported = std::move(left_out);
  } else if (is_petab_file(data)) {
    refuse_to_replace(problem);
    save_starter(problem, petab_starter(data, problem, options));
  } else {
    init_from_table(data, problem, options);
  }
  return problem;
}

}  // namespace retrodict::impl
