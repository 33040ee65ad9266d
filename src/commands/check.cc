#include "commands/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "auto/planner.h"
#include "commands/petab_starter.h"
#include "commands/run.h"
#include "forward/simulator/file_patterns.h"
#include "forward/simulator/pest/observations.h"
#include "forward/simulator/run_folders.h"
#include "problem/draws.h"
#include "problem/elements.h"
#include "problem/model.h"
#include "problem/petab/import.h"
#include "reductions/field/solve.h"
#include "report/axis.h"
#include "report/findings.h"
#include "report/screen.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

constexpr size_t kCheckRows = 40;

/// Takes a simulator's place: it has the same shape, and never runs.
class AbsentModel final : public ForwardModel {
 public:
  explicit AbsentModel(const SimulatorSetup& setup) {
    traits_.costly = true;
    for (const Port& port : setup.inputs) traits_.inputs += port.size;
    for (const Port& port : setup.outputs) traits_.outputs += port.size;
  }
  ForwardTraits traits() const override { return traits_; }
  ForwardAnswer run(const Matrix& inputs, bool /*jacobians*/, Budget& /*budget*/) override {
    return {Matrix(traits_.outputs, inputs.cols(), kNaN)};
  }

 private:
  ForwardTraits traits_;
};

std::vector<std::string> column_cells(const Column& column) {
  std::string kind = "numbers", values;
  if (column.numbers.empty()) {
    const std::set<std::string_view> distinct(column.texts.begin(), column.texts.end());
    std::vector<std::string> labels;
    for (std::string_view text : distinct) labels.push_back(shortened(text, 14));
    kind = "text";
    values = listed(labels, 3);
  } else {
    const Axis range = Axis().cover(column.numbers);
    if (!std::isnan(column.date_origin)) kind = "dates, as days";
    if (range.low <= range.high) {
      values = number_text(range.low, 8) + " to " + number_text(range.high, 8);
    }
  }
  const size_t missing =
      std::ranges::count_if(column.numbers, [](double x) { return std::isnan(x); });
  return {column.name, kind, values, count_text(missing),
          column.header == column.name ? "" : column.header};
}

void show_table(Screen& screen, const std::string& name, const Table& data) {
  if (data.columns.empty()) return;
  TextTable table{{"name", "holds", "values", "missing", ""}, {}, {0, 1, 2, 4}};
  for (const Column& column : data.columns) {
    table.rows.push_back(column_cells(column));
    if (!table.rows.back().back().empty()) table.header.back() = "header";
  }
  abridge(table, kCheckRows);
  std::string heading = name.empty() ? "Data" : "Table " + name;
  if (!data.lines.empty()) {
    heading += fmt::format(": {} from {}", counted(data.lines.size(), "row"), data.file);
  }
  screen.table(heading, table);
}

/// The prior of a parameter as the user wrote it.
std::string written_prior(const ConfigNode& root, const Candidate& candidate,
                          std::string_view name) {
  const ConfigNode* entry = root.section("candidates").section(candidate.family).find(name);
  if (!entry) entry = root.section("prior").find(name);
  if (entry && entry->kind == ConfigNode::Kind::table) entry = entry->find("dist");
  return entry && entry->kind == ConfigNode::Kind::text ? entry->string : "";
}

TextTable prior_table(const ConfigNode& root, const Candidate& candidate, const Target& target) {
  TextTable table{{"parameter", "prior", "5%", "median", "95%"}, {}, {0, 1}};
  const Model& model = *candidate.model();
  const std::vector<std::string> names = all_elements(model, Matrix(target.dimension(), 0)).names;
  // With 20n + 10 strata, the middle of one lies at 5% exactly.
  const size_t tail = names.size() > 100 ? 10 : 100, count = 20 * tail + 10;
  Matrix draws = target.traits().proper
                     ? all_elements(model, prior_draws(target, count, Random(1))).values
                     : Matrix();
  for (size_t i = 0; i < names.size(); ++i) {
    auto& cells = table.rows.emplace_back();
    cells = {names[i], written_prior(root, candidate, stem_of(names[i]))};
    if (draws.empty()) continue;
    const auto values = draws.row(i);
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) continue;
    std::ranges::sort(values);
    const double low = values[tail], high = values[count - 1 - tail];
    const double median = (values[count / 2 - 1] + values[count / 2]) / 2;
    for (double value : {low, median, high}) {
      const bool keeps_sign = low > 0 || high < 0;
      cells.push_back(number_text_at(
          value, keeps_sign ? std::min(high - low, std::abs(value)) : high - low, 3));
    }
  }
  fold_vectors(table);
  abridge(table, kCheckRows);

  for (const Candidate::Tunable& tunable : candidate.tunables) {
    table.rows.push_back({tunable.name, fmt::format("tuned from {} to {}; here {}", tunable.lower,
                                                    tunable.upper, number_text(tunable.value))});
  }
  const ConfigNode& own = root.section("candidates").section(candidate.family);
  for (const ConfigNode* section : {&root.section("prior"), &own}) {
    for (const ConfigNode& entry : section->table()) {
      const bool replaced = section != &own && own.find(entry.key);
      if (entry.kind != ConfigNode::Kind::number || entry.key == "belief" || replaced) continue;
      table.rows.push_back({entry.key, fmt::format("fixed at {}", entry.scalar)});
    }
  }
  return table;
}

TextTable penalty_table(const Candidate& candidate) {
  TextTable table{{"penalty", "is not in the quantiles above"}, {}, {0, 1}};
  for (const ConfigNode* entry : candidate.model()->spec.penalties) {
    if (entry->kind == ConfigNode::Kind::text) table.rows.push_back({entry->key, entry->string});
  }
  abridge(table, kCheckRows);
  return table;
}

/// What the graph shows, and what `auto` will make of it.
TextTable structure_table(const Problem& problem, size_t k, const Policy& policy) {
  const TargetTraits& traits = problem.candidates[k]->target()->traits();
  const Structure& structure = traits.structure;
  TextTable table{{"structure", "parameters"}, {}, {0, 1}};
  const auto add = [&](const char* role, const Indices& positions) {
    std::vector<std::string> stems;
    for (const size_t i : positions) {
      if (stems.empty() || stems.back() != stem_of(traits.names[i]))
        stems.emplace_back(stem_of(traits.names[i]));
    }
    if (!stems.empty()) table.rows.push_back({role, listed(stems, 6)});
  };
  if (!has_field(*problem.candidates[k])) add("reach the ODE or simulator", structure.forward);
  add("set the noise alone", structure.noise);
  add("set other priors", structure.hyper);
  add("under the penalty", structure.penalised);
  add("linear and Gaussian", structure.linear);
  add("pass through a step or period", structure.rugged);
  for (const Indices& block : structure.correlated) add("have a dense covariance", block);
  const bool field = has_field(*problem.candidates[k]);
  if (traits.names.empty() && !field) return table;
  const Decision decision = field ? field_decision(*problem.candidates[k])
                                  : first_decision(problem.candidates, k, policy);
  table.rows.push_back({"reduction: " + decision.choice, decision.reason});
  return table;
}

/// What a run's folder is given, and what is read from it by instructions.
TextTable run_files_table(SimulatorSetup setup) {
  expand_file_patterns(setup);
  TextTable table{{"file", "is"}, {}, {0, 1}};
  for (const FilePair& pair : template_pairs(setup.table)) {
    table.rows.push_back({pair.model, "filled in from " + pair.own});
  }
  for (const FilePair& pair : pest::instruction_pairs(setup.table)) {
    table.rows.push_back({pair.model, "read by " + pair.own});
  }
  if (const ConfigNode* files = setup.table.find("files")) {
    for (const std::string& name : files->texts()) table.rows.push_back({name, "copied"});
  }
  abridge(table, kCheckRows);
  return table;
}

void show_observed(Screen& screen, const Candidate& candidate) {
  const TargetPtr target = candidate.target();
  Random random(1);
  const Matrix centre = target->to_parameters(Matrix::repeat(target->traits().centre)).points;
  TextTable table{{"name", "observations", "left out", "depends on"}, {}, {0, 3}};
  for (const Observed& observed : candidate.observe(centre, random)) {
    const size_t missing =
        std::ranges::count_if(observed.data, [](double x) { return std::isnan(x); });
    std::vector<std::string> inputs;
    for (const Column& column : candidate.input_columns(observed.name))
      inputs.push_back(column.name);
    table.rows.push_back({observed.name, count_text(observed.data.size() - missing),
                          count_text(missing), listed(inputs, 6)});
  }
  abridge(table, kCheckRows);
  screen.table("Observed", table);
}

}  // namespace

std::string check_problem(const Description& description, bool colour) {
  const RunOptions options = complete_options(description, {});
  Description harmless = with_petab(description);
  TextTable run_files;
  harmless.make_model = [&](const SimulatorSetup& setup) {
    if (!description.make_model) make_simulator(setup);  // checks the table, and starts nothing
    if (setup.table.find("templates")) run_files = run_files_table(setup);
    return std::make_shared<AbsentModel>(setup);
  };
  const Problem problem = load_problem(
      harmless,
      {.fields = field_rule(*options.method, *options.loo, description.root.section("run"))});

  Screen screen(colour);
  screen.line(shortened(problem.title, 300), Ink::faint);
  screen.line(fmt::format("The problem is well formed, and has {}.",
                          counted(problem.candidates.size(), "candidate")),
              Ink::bold);
  if (harmless.petab) screen.line(petab_outline(*harmless.petab));
  for (const auto& [name, table] : problem.tables) {
    if (!harmless.root.section("petab").section("outputs").find(name))
      show_table(screen, name, table);
  }
  show_observed(screen, *problem.candidates.front());
  if (!run_files.rows.empty()) screen.table("In each run's folder", run_files);
  const size_t shown = std::min(problem.candidates.size(), kCheckRows);
  for (size_t i = 0; i < shown; ++i) {
    const Candidate& candidate = *problem.candidates[i];
    const TargetPtr target = candidate.target();
    screen.table(
        fmt::format("Candidate {}: belief {}, {}{}", candidate.name, number_text(candidate.belief),
                    counted(target->dimension(), "random parameter"),
                    target->traits().proper ? "" : "; improper, so it has no quantiles"),
        prior_table(harmless.root, candidate, *target));
    screen.table("", penalty_table(candidate));
    screen.table("",
                 structure_table(problem, i,
                                 with_options(auto_policy(*options.thrifty),
                                              description.root.section("run").section("auto"))));
  }
  screen.gap();
  if (shown < problem.candidates.size()) {
    screen.line(
        fmt::format("… and {} more.", counted(problem.candidates.size() - shown, "candidate")));
  }
  screen.line("Quantiles are simulated: only roughly right where parameters depend on each other.",
              Ink::faint);
  if (description.root.find("simulator")) screen.line("The simulator was not started.");
  screen.warnings(problem.warnings);
  return screen.text();
}

}  // namespace retrodict::impl
