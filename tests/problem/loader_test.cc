#include <gmock/gmock.h>

#include <cmath>

#include "core/limits.h"
#include "support/targets.h"

namespace retrodict::impl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A whole problem, to which a test adds tables or dotted keys.
std::string line_with(const std::string& more) {
  return R"toml(data.x = [1, 2, 3]
data.y = [2, 4, 7]
model.mu = "slope * x"
likelihood.y = "normal(mu, 1)"
prior.slope = "normal(0, 1)"
)toml" + more;
}

double standard_normal_logs(const Vector& residuals) {
  double total = 0;
  for (const double residual : residuals) total -= (residual * residual + kLogTwoPi) / 2;
  return total;
}

std::string repeated_text(const std::string& text, size_t count) {
  std::string all;
  for (size_t i = 0; i < count; ++i) all += text;
  return all;
}

TEST(Loader, NamesParametersInTheFilesOrder) {
  const Problem problem = problem_from(R"toml(
    data = { y = [1, 2, 3], school = ["Choate", "Andover", "Choate"] }
    constants.n = 1
    likelihood.y = "normal(eta[school] + sum(w) + sum(pair) + sum(z) + off + known[2], 1)"
    derived.twice = "2 * off"
    [prior]
    w = { dist = "normal(0, tau)", size = "n + 1" }
    off = 4
    tau = "half_normal(1)"
    eta = { dist = "normal(0, 1)", by = "school" }
    pair = "normal([0, 5], 1)"
    known = [8, 9]
    z = "multi_normal(0, [[1, 0], [0, 1]])"
  )toml");
  const Candidate& only = *problem.candidates.at(0);
  EXPECT_EQ(only.name, "prior");
  const NamedRows rows = only.quantities(Matrix(9, 1, 1.0));
  EXPECT_THAT(rows.names,
              ElementsAre("w[1]", "w[2]", "tau", "eta[Choate]", "eta[Andover]", "pair[1]",
                          "pair[2]", "z[1]", "z[2]", "off", "known[1]", "known[2]", "twice"));
  EXPECT_THAT(rows.values.row_block(9, 4).values(), ElementsAre(4, 8, 9, 8));
  EXPECT_TRUE(problem.warnings.empty());
}

TEST(Loader, EachMakesACandidateForEveryCombination) {
  const Problem problem = problem_from(line_with(R"toml(
    [candidates.grid]
    belief = 3
    slope = "normal(b, a)"
    b = { each = [0.1, 1000] }
    a = { each = [1, 2.5] }
    [candidates.plain]
  )toml"));
  std::vector<std::string> names;
  Vector beliefs;
  for (const CandidatePtr& candidate : problem.candidates) {
    names.push_back(candidate->name);
    beliefs.push_back(candidate->belief);
  }
  EXPECT_THAT(names, ElementsAre("grid(a=1, b=0.1)", "grid(a=1, b=1000)", "grid(a=2.5, b=0.1)",
                                 "grid(a=2.5, b=1000)", "plain"));
  expect_close(beliefs, {0.1875, 0.1875, 0.1875, 0.1875, 0.25}, 1e-15);
  const TargetTraits& traits = problem.candidates[3]->target()->traits();
  expect_close({traits.centre[0], traits.scale[0]}, {1000, 2.5}, 1e-12);
}

TEST(Loader, RivalsReplaceEntriesAndShareRunsOnlyWithTheSameLikelihood) {
  const Problem problem = problem_from(line_with(R"toml(
    candidates.plain = {}
    candidates.wide.slope = "cauchy(0, 5)"
    candidates.curved.model.mu = "slope * x^2"
    candidates.robust.likelihood.y = "laplace(mu, 1)"
    candidates.level.mu = "normal(0, 1)"
    candidates.level.slope = 0
    candidates.tied.model.slope = "2"
  )toml"));
  const Vector expected{standard_normal_logs({0, 0, 1}),  standard_normal_logs({0, 0, 1}),
                        standard_normal_logs({0, 4, 11}), -1 - 3 * std::log(2),
                        standard_normal_logs({0, 2, 5}),  standard_normal_logs({0, 0, 1})};
  const size_t shared = problem.candidates[0]->target()->traits().likelihood_id;
  for (size_t k = 0; k < expected.size(); ++k) {
    const TargetPtr target = problem.candidates[k]->target();
    EXPECT_NEAR(target->evaluate(Matrix(target->dimension(), 1, 2.0)).log_likelihood[0],
                expected[k], 1e-12);
    EXPECT_EQ(target->traits().likelihood_id == shared, k < 2);
  }
}

TEST(Loader, TablesFiltersAndExtraTermsAddUp) {
  const std::string toml = line_with(R"toml(
    data.where = "x != 2"
    tables.lab = { x = [1, 1, 5, 6], y = [3, 4, 0, 0], where = "x < 5" }
    likelihood."lab.y" = "normal(slope * lab.x, 1)"
    likelihood.log_density = "-[slope, 10]"
  )toml");
  EXPECT_NEAR(log_likelihood_of(toml, {2}), standard_normal_logs({0, 1, 1, 2}) - 12, 1e-12);
}

TEST(Loader, MissingObservationsAreSkippedAndCounted) {
  const std::string head = "data = { x = [1, nan, 3], y = [2, nan, 7] }\nprior.a = 'flat()'\n";
  const std::string toml = head + "likelihood.y = 'normal(a * x, 1)'";
  EXPECT_NEAR(log_likelihood_of(toml, {2}), standard_normal_logs({0, 1}), 1e-12);
  expect_exact_gradient(*plain_target_from(toml), Matrix(1, 1, 2.0));
  EXPECT_THAT(problem_from(toml).warnings.at(0).message, HasSubstr("1 of the 3 observations"));
  // A joint law keeps the marginal of what is left.
  EXPECT_NEAR(
      log_likelihood_of(
          head + "likelihood.y = 'multi_normal(a, [[1, 0.5, 0], [0.5, 1, 0.5], [0, 0.5, 1]])'",
          {2}),
      standard_normal_logs({0, 5}), 1e-12);
  EXPECT_THAT(refusal_of(head + "likelihood.y = 'normal(a * mean(x), 1)'"),
              HasSubstr("element 2 of 'x': the value is missing"));
}

TEST(Loader, PredictionsKeepTheDatasOwnMeans) {
  const Problem problem = problem_from(R"toml(
    data = { x = [1, 2, 3], y = [2, 4, 7] }
    model.mu = "slope * (x - mean(x)) + x[1]"
    likelihood.y = "normal(mu, 1)"
    prior.slope = "normal(0, 1)"
    predict.x = [10, 20]
  )toml");
  Random random(1);
  const Prediction prediction =
      problem.candidates[0]->predict(Matrix(1, 1, 2.0), problem.prediction_inputs, random);
  EXPECT_THAT(prediction.fitted.names, ElementsAre("mu[1]", "mu[2]"));
  EXPECT_THAT(prediction.fitted.values.values(), ElementsAre(17, 37));
  EXPECT_THAT(prediction.observed.at(0).centre.values(), ElementsAre(17, 37));
}

TEST(Loader, AnErrorShowsItsLineACaretAndTheNearestName) {
  EXPECT_EQ(refusal_of(line_with(R"(derived."θ" = "2 * slpoe")")),
            "test.toml:6:20: unknown name 'slpoe'; did you mean 'slope'?\n"
            "    derived.\"θ\" = \"2 * slpoe\"\n"
            "                       ^");
  EXPECT_THAT(refusal_of(line_with("derived.d = '''\n1 +\n  X2'''")),
              testing::StartsWith("test.toml:8:3: unknown name 'X2'"));
}

TEST(Loader, MistakesAreNamed) {
  for (const auto& [more, message] : std::vector<std::pair<std::string, std::string>>{
           {"[priors]", "did you mean 'prior'"},
           {"model.nu = slope * x", "goes in quotes"},
           {"prior.θ = 1", "not plain ASCII goes in quotes"},
           {"model.unused = 'slop'", "did you mean 'slope'"},
           {"model.p = 'q'\nmodel.q = 'p'", "p → q → p"},
           {"prior.p = 'normal(q, 1)'\nprior.q = 'normal(p, 1)'", "p → q → p"},
           {"prior.x = 1", "'x' is both a parameter and in the data"},
           {"prior.b = 'Normal(0, 1)'", "did you mean 'normal'"},
           {"prior.b = '2 * slope'", "belong in [model]"},
           {"prior.b = { dist = 'flat()', sise = 2 }", "did you mean 'size'"},
           {"prior.b = { dist = 'flat()', rows = 2, by = 'x' }", "not both"},
           {"prior.b = { dist = 'normal(x, 1)', size = 2 }", "the lengths differ"},
           {"prior.b = { each = [1, 1] }", "each of them once"},
           {"prior.b = { tune = [2, 1] }", "a finite range"},
           {"prior.belief = 1", "reserved word"},
           {"candidates.a.belief = 0", "a positive number"},
           {"candidates.a.beleif = 2", "did you mean 'belief'"},
           {"likelihood.z = 'normal(0, 1)'", "there are no data called 'z'"},
           {"likelihood.mu = 'normal(0, 1)'", "cannot depend on parameters"},
           {"candidates.a = {}\ncandidates.b.likelihood.x = 'normal(0, 1)'",
            "must explain the same observations"},
           {"candidates.a.b = 1\ncandidates.c.model.mu = 'b'",
            "candidate 'c' has no prior or value for 'b'"},
           {"prior.b = 'gamma(2, scale=1)'", "no argument 'scale'; the form is gamma(shape, rate)"},
           {"prior.b = 'normal(mu=0, sd=1)'", "the form is normal(mean, sd)"},
           {"derived.d = 'q'", "unknown name 'q'; if it is a parameter"},
           {"model.z = 'y'\nlikelihood.z = 'normal(mu, 1)'\ncandidates.a = {}\n"
            "candidates.b.model.z = 'log(y)'",
            "'z' has other values in 'b' than in 'a'"},
           {"data.w = [1, inf, 2]\ndata.z = [1, 2, 3]\nlikelihood.z = 'normal(slope * w, 1)'",
            "element 2 of 'w': the value is infinite"},
           {"start.slop = 1", "did you mean 'slope'"},
           {"prior.b = 'beta(1, 1)'\nstart.b = 2", "outside its prior's range"},
           {"data.where = 'x > 5'", "leaves no rows"},
           {"predict.z = [1]", "there is no column 'z'"}}) {
    EXPECT_THAT(refusal_of(line_with(more)), HasSubstr(message)) << more;
  }
}

TEST(Loader, AcceptsAnInfiniteInputThatHasALikelihood) {
  EXPECT_EQ(refusal_of(line_with("data.w = [1, inf, 2]\ndata.z = [1, 0, 3]\n"
                                 "likelihood.z = 'normal(exp(-slope * w), 1)'")),
            "");
}

TEST(Loader, WarnsOfGroupsWhoseLabelsLookAlike) {
  for (const std::string use :
       {"prior.b = { dist = 'normal(0, 1)', by = 'site' }\nderived.d = 'b'",
        "ode = { time = 'x', by = 'site', states.c = { initial = 1, rate = '-slope * c' } }\n"
        "data.z = [1, 2, 3]\nlikelihood.z = 'normal(c, 1)'"}) {
    const Problem problem =
        problem_from(line_with("data.site = ['north', 'NORTH', 'south']\n" + use));
    ASSERT_EQ(problem.warnings.size(), 1) << use;
    EXPECT_EQ(problem.warnings[0].code, "similar-labels");
  }
}

// Each would exhaust the stack, the memory or the test's time if it were not refused first.
TEST(Loader, RefusesWhatPassesAStatedLimit) {
  std::string chain = "model.n0 = 'n1'\n";
  std::string sweeps;
  for (size_t i = 1; i <= kMaxNesting; ++i)
    chain += "model.n" + std::to_string(i) + " = 'n" + std::to_string(i + 1) + "'\n";
  for (char name = 'a'; name < 'u'; ++name)
    sweeps += std::string("prior.") + name + " = { each = [1, 2, 3] }\n";
  for (const auto& [more, message] : std::vector<std::pair<std::string, std::string>>{
           {"derived.d = '" + std::string(50'000, '(') + "'", "nested more than 200 deep"},
           {"derived.d = '" + std::string(50'000, '-') + "1'", "nested more than 200 deep"},
           {"derived.d = '" + repeated_text("2^", 40'000) + "1'", "nested more than 200 deep"},
           {"derived.d = '" + repeated_text("1+", kMaxFormulaBytes) + "1'", "too long"},
           {repeated_text("a.", 50'000) + "a = 1", "nested more than 200 deep"},
           {repeated_text("'a,b'.", 500'000) + "a = 1", "nested more than 200 deep"},
           {"[" + repeated_text(R"("a\",b".)", 500'000) + "a]", "nested more than 200 deep"},
           {repeated_text(repeated_text("a.", 300) + "a = {", 200), "nested more than 200 deep"},
           {chain, "more than 200 deep"},
           {sweeps, "the limit is 1000"},
           {"derived.d = 'x[1:1e12]'", "the limit on size"},
           {"prior.b = { dist = 'flat()', size = 1e9 }", "200000"},
           {"prior.b = { dist = 'flat()', size = 200000 }", "200001 parameters"},
           {"prior.b = { dist = 'flat()', size = 4900 }\nderived.d = 'rbf(b, 1, 1)'",
            "the limit on size"},
           {std::string(kMaxProblemBytes, ' '), "at most 64 MB"}}) {
    EXPECT_THAT(refusal_of(line_with(more)), HasSubstr(message)) << more.substr(0, 60);
  }
}

}  // namespace
}  // namespace retrodict::impl
