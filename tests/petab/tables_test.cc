// Noise models, priors and results; and what is refused.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <numbers>

#include "commands/init.h"
#include "commands/petab_tables.h"
#include "fixture.h"

namespace retrodict::impl {
namespace {

using std::log;
using std::numbers::ln10;
using testing::HasSubstr;

double log_normal_density(double x, double mean, double sd) {
  return -0.5 * std::pow((x - mean) / sd, 2) - log(sd) - 0.5 * kLogTwoPi;
}

TEST(NoiseModels, AreDensitiesOfTheMeasurementItself) {
  const std::vector<std::tuple<int, std::string, double>> cases{
      {1, "normal|lin", log_normal_density(3, 2, 0.5)},
      {1, "normal|log", log_normal_density(log(3), log(2), 0.5) - log(3)},
      {1, "normal|log10", log_normal_density(log(3) / ln10, log(2) / ln10, 0.5) - log(3 * ln10)},
      {1, "laplace", -2},
      {1, "laplace|log10", -2 * log(1.5) / ln10 - log(3 * ln10)},
      {2, "log-normal", log_normal_density(log(3), log(2), 0.5) - log(3)},
      {2, "log-laplace", -2 * log(1.5) - log(3)}};
  for (const auto& [version, noise, expected] : cases) {
    PetabCase problem(version);
    problem.tables["observables"] =
        "observableId|observableFormula|noiseFormula|noiseDistribution|observableTransformation\n"
        "y0|A|y0 / 4|" +
        noise;
    problem.tables["measurements"] =
        fmt::format("observableId|time|measurement|{}\ny0|0|3|e",
                    version == 1 ? "simulationConditionId" : "experimentId");
    EXPECT_NEAR(problem.log_likelihood(), expected, 1e-12) << noise;
  }
}

TEST(Placeholders, TakeEachRowsNumbersAndParameters) {
  PetabCase problem(1);
  problem.tables["observables"] =
      "observableId|observableFormula|noiseFormula\n"
      "y|observableParameter2_y * A + observableParameter1_y|noiseParameter1_y\n";
  problem.tables["measurements"] =
      "observableId|simulationConditionId|time|measurement|observableParameters|noiseParameters\n"
      "y|e|0|1|-1;k|2\ny|e|0|1|k ; 3|k\n";
  EXPECT_NEAR(problem.log_likelihood(),
              log_normal_density(1, 0, 2) + log_normal_density(1, 6.5, 0.5), 1e-12);
}

TEST(Tsv, ReadsWhatSpreadsheetsAndRWrite) {
  PetabCase problem(1);
  const double plain = problem.log_likelihood();
  problem.tables["measurements"] =
      "\xEF\xBB\xBF\"time\"|observableId "
      "|note|simulationConditionId|measurement|noiseParameters|\r\n"
      "|||\r\n+1.0E0|\"y0\"|\"a \"\"b\"\"\"|e|1|NA||\r\n\r\n";
  EXPECT_EQ(problem.log_likelihood(), plain);
}

/// One measurement of log k, at 1 with sd 1, and no ODE to speak of.
void observe_the_parameter(PetabCase& problem, const std::string& prior) {
  problem.tables["parameters"] =
      "parameterId|parameterScale|lowerBound|upperBound|estimate|objectivePriorType|"
      "objectivePriorParameters\nk|log|1e-9|1e9|1|" +
      prior;
  problem.observe({"log(k)"}, {0}, "e");
}

double log_optimum(const PetabCase& problem, const std::string& method) {
  const Result result = run_problem(problem.description("", true), {.method = method}).result;
  return log(result.candidates[0].optima.at(0).values[0]);
}

TEST(PetabPriors, MapMaximisesTheDensityOnTheScaleThatStatesIt) {
  PetabCase problem(1);
  for (const auto& [prior, expected] : std::map<std::string, double>{
           {"", 1}, {"parameterScaleNormal|3;1", 2}, {"logNormal|3;1", 1.5}}) {
    observe_the_parameter(problem, prior);
    EXPECT_NEAR(log_optimum(problem, "map"), expected, 1e-5) << prior;
  }
}

TEST(PetabPriors, MleKeepsToTheBoundsAlone) {
  PetabCase problem(1);
  observe_the_parameter(problem, "parameterScaleUniform|2;3");
  EXPECT_NEAR(log_optimum(problem, "mle"), 1, 1e-5);
  EXPECT_NEAR(log_optimum(problem, "map"), 2, 1e-5);
}

TEST(PetabPriors, GiveTheEvidence) {
  PetabCase problem(1);
  for (const auto& [prior, expected] : std::map<std::string, double>{
           {"", -log(18 * ln10)},
           {"parameterScaleNormal|3;1", log_normal_density(1, 3, std::numbers::sqrt2)}}) {
    observe_the_parameter(problem, prior);
    const Estimate found =
        run_problem(problem.description("", true), {}).result.candidates[0].log_evidence;
    EXPECT_NEAR(found.value, expected, 4.5 * found.error + 1e-6) << prior;
  }
}

TEST(PetabResults, AreWrittenBackAndDrawnByCondition) {
  PetabCase problem(1);
  problem.tables["conditions"] = "conditionId|conditionName|u\ne|control|1\nf|=treated|2\ng||3\n";
  problem.tables["observables"] =
      "observableId|observableName|observableFormula|noiseFormula\ny|Substrate|A|0.1\n";
  std::string& rows = problem.tables["measurements"] =
      "observableId|simulationConditionId|time|measurement|note\n";
  for (const auto& [condition, u, time] : std::vector<std::tuple<char, int, int>>{{'e', 1, 0},
                                                                                  {'e', 1, 1},
                                                                                  {'e', 1, 2},
                                                                                  {'f', 2, 1},
                                                                                  {'f', 2, 2},
                                                                                  {'f', 2, 3},
                                                                                  {'g', 3, 1}})
    rows += fmt::format("y|{}|{}|{}|=1+1\n", condition, time, 2 * std::exp(-0.25 * u * time));
  const impl::Run run = run_problem(problem.description("derived.life = '1 / (k * cell)'", true),
                                    {.method = "mle", .plots = true});

  const std::vector<FitPlot>& plots = run.plot_data->fits;
  ASSERT_EQ(plots.size(), 2);
  EXPECT_EQ(plots[0].observed, "Substrate");
  ASSERT_EQ(plots[0].series.size(), 2);
  const Series& treated = plots[0].series[1];
  EXPECT_EQ(treated.label, "=treated");
  ASSERT_GT(treated.curve_x.size(), 20);
  for (size_t k = 0; k < treated.curve_x.size(); ++k)
    EXPECT_NEAR(treated.curve.q50[k], 2 * std::exp(-0.5 * treated.curve_x[k]), 1e-4);
  EXPECT_THAT(plots[1].row_labels, testing::ElementsAre("g"));

  const PetabTables tables = fitted_petab_tables(run);
  EXPECT_THAT(tables.simulations,
              testing::StartsWith("observableId\tsimulationConditionId\ttime\tsimulation\tnote\n"
                                  "y\te\t0\t2\t'=1+1\n"));
  problem.files["parameters.tsv"] = tables.parameters;
  EXPECT_NEAR(problem.log_likelihood(), 7 * log_normal_density(0, 0, 0.1), 1e-6);
}

TEST(PetabResults, NeverReplaceTheUsersOwnTables) {
  const PetabCase problem(1);
  std::ofstream(problem.folder / "fitted-parameters.tsv") << "mine";
  EXPECT_THROW(check_results_folder(problem.folder), InputError);
}

TEST(PetabInit, WritesCandidatesThatLoad) {
  const PetabCase problem(2);
  problem.description();
  const std::filesystem::path file = init_problem(problem.folder / "problem.yaml");
  EXPECT_EQ(load_problem(read_description(file)).candidates.size(), 2);
  std::string text;
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);)
    text += (line.starts_with("# [") || line.ends_with(" = 0") ? line.substr(2) : line) + "\n";
  EXPECT_EQ(load_problem(parse_description(text, "", problem.folder)).candidates.at(2)->name,
            "without_decay");
}

TEST(PetabRefusals, NameWhatTheModelHasThatIsNotSupported) {
  const std::string event = sbml_event("(gt time 1)", {{"A", "1"}});
  const std::vector<std::array<std::string, 3>> cases{
      {"Rules", "<algebraicRule>" + mathml("(minus u 1)") + "</algebraicRule>", "algebraic rule"},
      {"Rules", sbml_rule("assignmentRule", "u", "(delay A 1)"), "delay function"},
      {"Rules", sbml_rule("assignmentRule", "u", "(plus u 1)"), "'u' depends on itself"},
      {"Rules", sbml_rule("assignmentRule", "k", "1"), "cannot be a parameter"},
      {"Rules", sbml_rule("rateRule", "A", "1"), "already set"},
      {"Constraints", "<constraint>" + mathml("(gt A 0)") + "</constraint>", "a constraint"},
      {"Events", sbml_event("(gt A 1)", {{"A", "1"}}, true, "<delay>" + mathml("1") + "</delay>"),
       "event's delay"},
      {"Events",
       event + sbml_event("(gt A 1)", {}, true, "<priority>" + mathml("1") + "</priority>"),
       "priority"},
      {"Events", event + sbml_event("(gt time 1)", {{"A", "7"}}), "their order matters"},
      {"Events", sbml_event("(eq time 1)", {{"A", "1"}}), "equality"},
      {"Parameters", "<parameter id='k' constant='true'/><parameter id='u' constant='true'/>",
       "'u' has no value"},
      {"Reactions", "<reaction id='r' reversible='false'/>", "no kinetic law"},
      {"Species", "<species", "not valid SBML"}};
  for (const auto& [list, content, words] : cases) {
    PetabCase problem(1);
    problem.lists[list] = content;
    EXPECT_THAT(problem.refusal(), HasSubstr(words));
    EXPECT_THAT(problem.refusal(), testing::ContainsRegex("(model.xml|parameters.tsv):[0-9]+:"));
  }
}

TEST(PetabRefusals, NameTheCellAndTheCause) {
  const std::string observables = "observableId|observableFormula|noiseFormula|noiseDistribution\n";
  const std::string measurements =
      "observableId|simulationConditionId|time|measurement|noiseParameters\n";
  const std::string parameters =
      "parameterId|parameterScale|lowerBound|upperBound|estimate|objectivePriorType\n";
  const std::vector<std::array<std::string, 3>> cases{
      {"observables", observables + "y0|A + Bb|1", "observables.tsv:2:8: unknown name 'Bb'"},
      {"observables", observables + "y0|A * t|1", "the time is called 'time'"},
      {"observables", observables + "y0|A +|1", "the formula ends"},
      {"observables", observables + "y0|sine(A)|1", "unknown function 'sine'"},
      {"observables", observables + "y0|y0|1", "depends on itself"},
      {"observables", observables + "y0|A|1|poisson", "'poisson' is not supported"},
      {"observables", observables + "y0|" + std::string(300, '(') + "|1", "nested"},
      {"observables", "observableId,observableFormula\ny0,A", "separated by tabs"},
      {"measurements", measurements + "y0|e|1|1,5", "measurements.tsv:2:8: '1,5' is not a number"},
      {"measurements", measurements + "y0|f|1|1", "no condition 'f'"},
      {"measurements", measurements + "y0|e|-1|1", "0 or later"},
      {"measurements", measurements + "y0|e|1|1|0.1", "0 placeholder(s)"},
      {"measurements", measurements + "y0|e|1|1||9", "more cells than the header"},
      {"measurements", "My table\n" + measurements, "first line and begins with 'My table'"},
      {"conditions", "conditionID|u\ne|1", "'conditionId', with those capitals"},
      {"measurements", measurements, "no measurements"},
      {"conditions", "conditionId|k\ne|1", "in the parameter table"},
      {"conditions", "conditionId|uu\ne|1", "no model entity 'uu'"},
      {"conditions", "conditionId\ne\ne", "defined twice"},
      {"parameters", parameters + "k|log|0|1|1", "must be positive"},
      {"parameters", parameters + "k|lin|2|1|1", "leave it no value"},
      {"parameters", parameters + "k|lin|0|1|0", "nominalValue"},
      {"parameters", parameters + "k|lin|0|1|1|normal", "two numbers"}};
  for (const auto& [table, content, words] : cases) {
    PetabCase problem(1);
    problem.tables[table] = content;
    EXPECT_THAT(problem.refusal(), HasSubstr(words));
  }
}

TEST(PetabRefusals, NameWhatTheFilesAskForThatIsNotSupported) {
  const std::string second = "format_version: 2.0.0\n";
  const std::string sbml =
      "<sbml xmlns='http://www.sbml.org/sbml/level3/version1/core' level='3' version='1' ";
  const std::vector<std::array<std::string, 3>> cases{
      {"problem.yaml", "format_version: 3", "format_version '3'"},
      {"problem.yaml", "a: [", "problem.yaml:1"},
      {"problem.yaml", "a: &a [*a]", "nested too deep"},
      {"problem.yaml", second + "extensions: {sciml: {version: 1}}", "extension 'sciml'"},
      {"problem.yaml", second + "model_files: {a: {}, b: {}}", "several models"},
      {"problem.yaml", second + "model_files: {a: {language: pysb}}", "language 'pysb'"},
      {"problem.yaml",
       second + "model_files: {a: {language: sbml, location: 'https://a.invalid/m'}}", "URL"},
      {"problem.yaml", second + "measurment_files: []", "did you mean 'measurement_files'"},
      {"model.xml", "<!DOCTYPE a><a/>", "DOCTYPE"},
      {"model.xml",
       sbml + "xmlns:qual='http://www.sbml.org/sbml/level3/version1/qual/version1' "
              "qual:required='true'><model/></sbml>",
       "package 'qual'"}};
  for (const auto& [file, content, words] : cases) {
    PetabCase problem(2);
    problem.files[file] = content;
    EXPECT_THAT(problem.refusal(), HasSubstr(words));
  }
  EXPECT_THAT(PetabCase(2).refusal("derived.x = 'A'"), HasSubstr("'A' varies"));
  EXPECT_THAT(PetabCase(2).refusal("ode.time = 't'"), HasSubstr("unknown key 'time'"));
}

TEST(PetabRefusals, NameAWordThatTheModelUsesToo) {
  PetabCase problem(1);
  problem.lists["Parameters"] += sbml_parameter("time", 7);
  problem.observe({"A"}, {1}, "e");
  EXPECT_NEAR(problem.simulations()[0][0], 2 * std::exp(-0.5), 1e-6);
  problem.observe({"A * time"}, {1}, "e");
  EXPECT_THAT(problem.refusal(), testing::HasSubstr("'time' is both a word of PEtab's"));
}

TEST(PetabRefusals, DoubtAMisspeltColumn) {
  PetabCase problem(1);
  problem.tables["observables"] =
      "observableId|observableFormula|noiseFormula|noiseDistributon\ny0|A|1|laplace";
  EXPECT_THAT(load_problem(problem.description()).warnings.at(0).message,
              HasSubstr("did you mean 'noiseDistribution'"));
}

}  // namespace
}  // namespace retrodict::impl
