// What an SBML model and its conditions mean, against closed forms.

#include <gmock/gmock.h>

#include <cmath>

#include "fixture.h"

namespace retrodict::impl {
namespace {

using std::exp;

auto near_to(const Vector& values) { return testing::Pointwise(testing::DoubleNear(1e-6), values); }

TEST(Sbml, MovesAmountsBetweenCompartments) {
  PetabCase problem(1);
  problem.lists["Compartments"] = sbml_compartment("cell", 4) + sbml_compartment("nucleus", 0.5);
  problem.lists["Species"] =
      sbml_species("A", "initialAmount='8'") +
      sbml_species("B", "initialConcentration='2' hasOnlySubstanceUnits='true'", "nucleus") +
      sbml_species("E", "initialConcentration='3' boundaryCondition='true'") +
      sbml_species("P", "initialConcentration='0' conversionFactor='u'", "nucleus");
  problem.lists["Parameters"] = sbml_parameter("k", 9) + sbml_parameter("u", 7);
  problem.lists["Reactions"] =
      sbml_reaction("import", "A", "B", "(times k A cell)") + sbml_reaction("make", "E", "P", "E");
  problem.lists["InitialAssignments"] = sbml_rule("initialAssignment", "n_B_Products", "3");
  problem.observe({"A", "B", "E", "P", "import"}, {2}, "e");
  EXPECT_THAT(problem.simulations()[0],
              near_to({2 * exp(-1), 1 + 24 * (1 - exp(-1)), 3, 7 * 3 * 2 / 0.5, 4 * exp(-1)}));
}

TEST(Sbml, DilutesWhatAGrowingCompartmentHolds) {
  for (const bool by_rate : {true, false}) {
    PetabCase problem(2);
    problem.lists["Rules"] = by_rate ? sbml_rule("rateRule", "cell", "1")
                                     : sbml_rule("assignmentRule", "cell", "(plus 1 time)");
    problem.lists["Reactions"] = sbml_reaction("decay", "A", "", "(times k A cell)");
    problem.observe({"A", "cell"}, {3}, "e");
    EXPECT_THAT(problem.simulations()[0], near_to({2 * exp(-1.5) / 4, 4}));
  }
}

TEST(Sbml, ReadsFunctionsLocalParametersAndMathML) {
  PetabCase problem(1);
  problem.lists["FunctionDefinitions"] = "<functionDefinition id='twice'>" +
                                         mathml("(lambda (bvar A) (times 2 A))") +
                                         "</functionDefinition>";
  problem.lists["Reactions"] = sbml_reaction("decay", "A", "B", "(times (@twice k) A)",
                                             "<localParameter id='k' value='0.1'/>");
  const std::vector<std::pair<std::string, double>> cases{
      {"(root (degree 3) 8)", 2},
      {"(root 9)", 3},
      {"(log (logbase 2) 8)", 3},
      {"(log 100)", 2},
      {"(lt 1 2 3)", 1},
      {"(gt 3 2 2)", 0},
      {"(quotient -7 2)", -3},
      {"(rem -7 2)", -1},
      {"(ceiling 1.2)", 2},
      {"(factorial 4)", 24},
      {"(max 1 5 2)", 5},
      {"(xor 1 1 1)", 1},
      {"(implies 1 0)", 0},
      {"(minus 3)", -3},
      {"(plus)", 0},
      {"(arcsinh -2)", std::asinh(-2)},
      {"(rateOf A)", -0.4 * exp(-0.2)},
      {"(piecewise (piece 4 (gt time 2)) (piece 5 (gt time 0)) (otherwise 6))", 5}};
  std::vector<std::string> names;
  Vector expected;
  for (const auto& [formula, value] : cases) {
    names.push_back("p" + std::to_string(names.size()));
    problem.lists["Parameters"] += sbml_parameter(names.back(), 0);
    problem.lists["Rules"] += sbml_rule("assignmentRule", names.back(), formula);
    expected.push_back(value);
  }
  problem.observe(names, {1}, "e");
  EXPECT_THAT(problem.simulations()[0], near_to(expected));
}

TEST(Sbml, ReadsALongSum) {
  PetabCase problem(1);
  std::string sum = "(plus";
  for (int k = 0; k < 1000; ++k) sum += " 1";
  problem.lists["Rules"] = sbml_rule("assignmentRule", "u", sum + ")");
  problem.observe({"u"}, {0}, "e");
  EXPECT_THAT(problem.simulations()[0], near_to({1000}));
}

TEST(Sbml, EventsComeBeforeTheMeasurementsOfTheirTime) {
  PetabCase problem(1);
  problem.lists["Events"] = sbml_event("(geq time 2)", {{"A", "B"}, {"B", "A"}, {"u", "0"}});
  problem.observe({"A"}, {1, 2, 3}, "e");
  const double swapped = 2 - 2 * exp(-1);
  EXPECT_THAT(problem.simulations()[0], near_to({2 * exp(-0.5), swapped, swapped}));
  problem.observe({"A"}, {2}, "e");
  EXPECT_THAT(problem.simulations()[0], near_to({swapped}));
}

TEST(Sbml, EventsOfOneMomentAssignAndDoNotAddUp) {
  PetabCase problem(1);
  problem.observe({"A"}, {1.5}, "e");
  const std::string first = sbml_event("(geq time 1)", {{"A", "3"}});
  for (const char* trigger : {"(geq time 1)", "(gt time 1)"}) {
    problem.lists["Events"] = first + sbml_event(trigger, {{"A", "3"}});
    EXPECT_THAT(problem.simulations()[0], near_to({3 * exp(-0.25)}));
  }
  problem.lists["Events"] = first + sbml_event("(gt time 1)", {{"A", "4"}});
  EXPECT_TRUE(std::isnan(problem.simulations()[0][0]));
}

TEST(Conditions, OfTheFirstPeriodMayAddToAnInitialValue) {
  PetabCase problem(2);
  problem.tables["conditions"] += "NA|A|A + 3\n";
  problem.tables["experiments"] = "experimentId|time|conditionId\nNA|0|NA\nNA|2|NA\n";
  problem.observe({"A"}, {0, 2}, "NA");
  EXPECT_THAT(problem.simulations()[0], near_to({5, 5 * exp(-1) + 3}));
}

TEST(PetabTables, ALoneLineThatIsNoHeaderIsRefused) {
  PetabCase problem(1);
  problem.tables["parameters"] = "parameterId,lowerBound,upperBound\n";
  EXPECT_THAT(problem.refusal(), testing::HasSubstr("no header of PEtab's"));
}

TEST(Sbml, ATriggerThatHoldsAtTheStartFiresOnlyIfItSaysSo) {
  for (const bool initial_value : {true, false}) {
    PetabCase problem(1);
    problem.lists["Events"] = sbml_event("(gt A 1)", {{"B", "(plus B 10)"}}, initial_value);
    problem.observe({"A + B"}, {0, 1}, "e");
    EXPECT_THAT(problem.simulations()[0], near_to(Vector(2, initial_value ? 2 : 12)));
  }
}

TEST(Sbml, AnEventKeepsTheAmountsInACompartmentThatItSets) {
  PetabCase problem(1);
  problem.lists["Reactions"] = sbml_reaction("decay", "A", "", "(times k A cell)");
  problem.lists["Events"] = sbml_event("(lt A 1)", {{"cell", "4"}});
  problem.observe({"A"}, {1, 2}, "e");
  EXPECT_THAT(problem.simulations()[0], near_to({2 * exp(-0.5), 2 * exp(-1) / 4}));
}

TEST(Conditions, ComeBeforeInitialAssignments) {
  PetabCase problem(1);
  problem.lists["InitialAssignments"] =
      sbml_rule("initialAssignment", "A", "(times u k)") + sbml_rule("initialAssignment", "k", "7");
  problem.tables["conditions"] = "conditionId|u|B|offset\ne|4|k|10\n";
  problem.observe({"A", "B + offset"}, {0}, "e");
  EXPECT_THAT(problem.simulations()[0], near_to({2, 10.5}));
}

/// A is made at the rate u, so it rests at u / k.
void make_it_rest(PetabCase& problem) {
  problem.lists["Reactions"] =
      sbml_reaction("decay", "A", "", "(times k A)") + sbml_reaction("make", "", "A", "u");
}

TEST(Conditions, OnlyVersionTwoKeepsThoseOfAPreequilibration) {
  PetabCase first(1), second(2);
  make_it_rest(first);
  make_it_rest(second);
  first.tables["conditions"] = "conditionId|u\nrest|3\ne|NaN\n";
  first.observe({"A"}, {0, 2, kInfinity}, "e|rest");
  EXPECT_THAT(first.simulations()[0], near_to({6, 2 + 4 * exp(-1), 2}));
  second.tables["conditions"] += "rest|u|3\n";
  second.tables["experiments"] += "e|-inf|rest\n";
  second.observe({"A"}, {0, 2, kInfinity}, "e");
  EXPECT_THAT(second.simulations()[0], near_to({6, 6, 6}));
}

TEST(Conditions, SetAValueFarBelowTheSteadyOne) {
  PetabCase problem(1);
  make_it_rest(problem);
  problem.tables["conditions"] = "conditionId|u|A\nrest|1e12\ne|0|1e-9\n";
  problem.observe({"1e9 * A"}, {0}, "e|rest");
  EXPECT_THAT(problem.simulations()[0], near_to({1}));
}

TEST(Conditions, FireATriggerThatTheyTurnTrueAfterAPreequilibration) {
  PetabCase problem(2);
  make_it_rest(problem);
  problem.lists["Events"] = sbml_event("(gt u 2)", {{"B", "(plus B 1)"}});
  problem.tables["conditions"] += "on|u|3\noff|u|0\n";
  problem.tables["experiments"] =
      "experimentId|time|conditionId\ne|-inf\ne|0|on\ne|1|off\ne|2|on\n";
  problem.observe({"B"}, {0, 1.5, 2}, "e");
  EXPECT_THAT(problem.simulations()[0], near_to({1, 1, 2}));
}

TEST(Conditions, OfLaterPeriodsSeeTheEndOfThePeriodBefore) {
  PetabCase problem(2);
  problem.tables["conditions"] += "faster|u|2\nstop|u|A - A\nstop|B|A + time\nstop|cell|5\n";
  problem.tables["experiments"] = "experimentId|time|conditionId\ne|3|stop\ne|1\ne|2|faster\n";
  problem.observe({"A", "B", "u"}, {2, 4}, "e");
  const double left = 2 * exp(-1.5);
  EXPECT_THAT(problem.simulations()[0],
              near_to({2 * exp(-0.5), left, 2 - 2 * exp(-0.5), left + 3, 2, 0}));
}

TEST(Mappings, NameALocalParameter) {
  PetabCase problem(2);
  problem.lists["Reactions"] =
      sbml_reaction("decay", "A", "B", "(times r A)", "<localParameter id='r' value='9'/>");
  problem.tables["mappings"] += "rate|decay.r\n";
  problem.tables["parameters"] += "rate||||2|false\n";
  EXPECT_THAT(problem.simulations()[0], near_to({2 * exp(-2)}));
}

TEST(PetabCandidates, ReplaceValuesAndRateLaws) {
  const std::vector<Vector> all = PetabCase(1).simulations(R"(
    [candidates]
    as_given = {}
    off = { decay = 0 }
    faster = { u = 2 }
    more = { A = 4 }
    second_order = { model.decay = "k * A^2" }
    tied = { model.k = "time * u" })");
  const Vector expected{2 * exp(-0.5), 2, 2 * exp(-1), 4 * exp(-0.5), 1, 2 * exp(-0.5)};
  for (size_t k = 0; k < all.size(); ++k) EXPECT_THAT(all[k], near_to({expected[k]})) << k;
}

TEST(PetabGradients, MatchDifferencesThroughPreequilibrationAndEvents) {
  PetabCase problem(2);
  make_it_rest(problem);
  problem.lists["Events"] = sbml_event("(gt A 3)", {{"B", "time"}});
  problem.tables["parameters"] += "dose|lin|1|6|2|1\n";
  problem.tables["conditions"] += "on|u|dose\nhalve|A|A / 2\n";
  problem.tables["experiments"] = "experimentId|time|conditionId\ne|-inf\ne|0|on\ne|4|halve\n";
  problem.observe({"A", "B"}, {0, 2, 5, kInfinity}, "e");
  const TargetPtr target = load_problem(problem.description("ode.rtol = 1e-9", true))
                               .candidates[0]
                               ->target()
                               ->variant({.own_parameters = true, .with_prior = false});
  constexpr double kStep = 1e-4;
  const Evaluation at = target->evaluate(
      Matrix::from_columns(
          {{0.5, 2}, {0.5 + kStep, 2}, {0.5 - kStep, 2}, {0.5, 2 + kStep}, {0.5, 2 - kStep}}),
      Target::Extra::gradient);
  for (size_t i = 0; i < 2; ++i) {
    const double slope =
        (at.log_likelihood[2 * i + 1] - at.log_likelihood[2 * i + 2]) / (2 * kStep);
    EXPECT_NEAR(at.gradient(i, 0), slope, 1e-4 * std::abs(slope));
  }
}

}  // namespace
}  // namespace retrodict::impl
