// Black boxes, against quadrature over the same model written as a formula.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "emulator/black_box.h"
#include "support/known_posteriors.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Curve {
  std::string formula;  ///< of a, k and t
  std::function<double(double a, double k, double t)> value;
  Vector times, data;
  std::string priors;

  std::string toml(const std::string& mean) const {
    return fmt::format("data = {{ t = [{}], y = [{}] }}\nlikelihood.y = 'normal({}, 0.1)'\n{}\n",
                       fmt::join(times, ","), fmt::join(data, ","), mean, priors);
  }
  Result exact() const { return result_from(toml(formula), {.method = "grid", .tolerance = 1e-4}); }
  Result hidden(const RunOptions& options = {}, bool has_jacobian = false) const {
    const auto outputs = [&](const Vector& in) {
      Vector out;
      for (const double t : times) out.push_back(value(in[0], in[1], t));
      return out;
    };
    return black_box_result(
        toml("g") +
            fmt::format("simulator = {{ inputs = ['a', 'k'], outputs.g = {} }}", times.size()),
        outputs, options, has_jacobian);
  }
};

Curve decay() {
  return {"a * exp(-k * t)",
          [](double a, double k, double t) { return a * std::exp(-k * t); },
          {0.5, 1, 2, 3, 5},
          {2.3, 1.9, 1.0, 0.7, 0.2},
          "prior.a = 'normal(3, 1)'\ncandidates.near.k = 'lognormal(-0.7, 0.5)'\n"
          "candidates.wide.k = 'uniform(0, 5)'"};
}

Curve wave() {
  return {"a * sin(k * t)",
          [](double a, double k, double t) { return a * std::sin(k * t); },
          {1, 2.3, 4.1, 7.9, 9.3, 12.2, 15.6, 19.1},
          {0.1, 0.7, 0.1, -0.6, -0.5, 0.2, -1.0, 0.4},
          "prior = { a = 'normal(1, 0.2)', k = 'uniform(0.5, 6)' }"};
}

void expect_same_answer(const Result& found, const Result& exact) {
  EXPECT_TRUE(found.reliable()) << found.warnings.at(0).message;
  for (size_t c = 0; c < exact.candidates.size(); ++c) {
    const CandidateResult &own = found.candidates[c], &truth = exact.candidates[c];
    EXPECT_NEAR(own.log_evidence.value, truth.log_evidence.value, 4.5 * own.log_evidence.error);
    EXPECT_LE(own.log_evidence.error, kDefaultTolerance);
    const Quantity &k = quantity(own.posterior, "k"), &true_k = quantity(truth.posterior, "k");
    EXPECT_NEAR(k.mean, true_k.mean, 4.5 * k.mcse);
    EXPECT_NEAR(k.sd, true_k.sd, 0.1 * true_k.sd);
  }
}

void expect_emulated(const Result& found, const Result& exact, size_t most_runs) {
  expect_same_answer(found, exact);
  EXPECT_THAT(found.candidates[0].route, HasSubstr("emulator"));
  EXPECT_LE(found.evaluations.model, most_runs);
}

TEST(Emulation, RanksTwoPriorsInAFewHundredRunsAndFewerWithDerivatives) {
  const Result found = decay().hidden(), exact = decay().exact();
  expect_emulated(found, exact, 300);
  EXPECT_LE(found.evaluations.rounds, 20);
  EXPECT_EQ(found.candidates[0].traces.at(0).name, kVerificationTrace);
  expect_emulated(decay().hidden({}, true), exact, found.evaluations.model);
}

TEST(Emulation, WeighsTwoModes) {
  const Curve mirrored{"a * k^2 * t",
                       [](double a, double k, double t) { return a * k * k * t; },
                       {1, 2},
                       {1.9, 4.1},
                       "prior = { a = 'normal(1, 0.05)', k = 'normal(0.3, 1)' }"};
  expect_emulated(mirrored.hidden(), mirrored.exact(), 400);
}

TEST(Emulation, NeedsNoWordOfRoundedOrNoisyOutputs) {
  const Result exact = decay().exact();
  Curve rough = decay();
  rough.value = [](double a, double k, double t) {
    return std::round(1e3 * a * std::exp(-k * t)) / 1e3;
  };
  expect_emulated(rough.hidden(), exact, 400);
  rough.value = [](double a, double k, double t) {
    return a * std::exp(-k * t) * (1 + 1e-4 * std::sin(1e9 * (a + k * t)));
  };
  expect_emulated(rough.hidden(), exact, 400);
  // Finite differences take their step from the measured precision.
  const Optimum best = decay().hidden({.method = "map"}).candidates[0].optima.at(0);
  const Optimum found = rough.hidden({.method = "map"}).candidates[0].optima.at(0);
  EXPECT_NEAR(found.values[1], best.values[1], 0.2 * best.errors[1]);
}

TEST(Emulation, CrashesCountOnlyNearThePosterior) {
  const auto crashing_above = [](double most) {
    Curve curve = decay();
    curve.value = [most](double a, double k, double t) {
      return k > most ? kNaN : a * std::exp(-k * t);
    };
    return curve.hidden({.max_evaluations = 400});
  };
  expect_emulated(crashing_above(1.5), decay().exact(), 400);
  const Result cut = crashing_above(0.55);
  EXPECT_FALSE(cut.reliable());
  EXPECT_TRUE(has_warning_code(cut, "failures-near-posterior"));
}

TEST(Emulation, KeepsToAnyBudgetAndStatesOnlyWhatItKnows) {
  const Result exact = decay().exact();
  for (const size_t budget : {1, 5, 20, 40, 70}) {
    const Result found = decay().hidden({.max_evaluations = budget});
    EXPECT_LE(found.evaluations.model, budget);
    ASSERT_TRUE(has_warning_code(found, "budget-spent")) << budget;
    EXPECT_THAT(found.warnings[0].message, HasSubstr("more model runs"));
    for (size_t c = 0; c < 2; ++c) {
      const Estimate& evidence = found.candidates[c].log_evidence;
      EXPECT_FALSE(std::abs(evidence.value - exact.candidates[c].log_evidence.value) >
                   4.5 * evidence.error);
    }
    if (budget < 40) continue;
    EXPECT_EQ(found.favoured, exact.selected);
  }
}

TEST(Emulation, CountsTheWaitsOfItsWorkers) {
  const Result alone = decay().hidden({.round_size = 1});
  EXPECT_EQ(alone.evaluations.rounds, alone.evaluations.model);
  EXPECT_LT(decay().hidden({.round_size = 100}).evaluations.rounds, 20);
}

TEST(Emulation, GivesWayToScansWhereTheOutputsOscillate) {
  const Result found = wave().hidden();
  EXPECT_THAT(found.candidates[0].route, Not(HasSubstr("emulator")));
  EXPECT_TRUE(has_warning_code(found, "not-emulated"));
  expect_same_answer(found, result_from(wave().toml(wave().formula), {.tolerance = 0.002}));
  const Result short_of_runs = wave().hidden({.max_evaluations = 300});
  EXPECT_TRUE(has_warning_code(short_of_runs, "too-many-modes"));
  EXPECT_TRUE(std::isnan(short_of_runs.candidates[0].log_evidence.value));
}

TEST(Emulation, KeepsANarrowFeatureThatOnlyTheStartPointsTo) {
  Curve dip{
      "1 - a * exp(-((t - k) / 0.03)^2)",
      [](double a, double k, double t) { return 1 - a * std::exp(-std::pow((t - k) / 0.03, 2)); },
      {699.94, 699.97, 699.99, 700, 700.02, 700.04, 700.07},
      {1.0, 0.6, 0.1, 0.1, 0.4, 0.9, 1.0},
      "prior = { a = 'normal(0, 1)', k = 'uniform(699.9, 700.1)' }"};
  Result exact = dip.exact();
  exact.candidates[0].log_evidence.value += std::log(0.2 / 1000);
  dip.priors = "prior = { a = 'normal(0, 1)', k = 'uniform(0, 1000)' }\nstart.k = 700.01";
  expect_same_answer(dip.hidden(), exact);
}

TEST(Emulation, IsNotVerifiedByDrawsThatAllMissAPeakWhichItHasWidened) {
  // The dip is so faint that nearly all the mass lies where the data do not see it.
  Curve dip{
      "1 - a * exp(-((t - k) / 0.1)^2)",
      [](double a, double k, double t) { return 1 - a * std::exp(-std::pow((t - k) / 0.1, 2)); },
      {699.8, 699.9, 700, 700.1, 700.2},
      {1.0, 0.9, 0.72, 0.9, 1.0},
      "prior = { a = 'normal(0.3, 0.1)', k = 'uniform(699, 701)' }"};
  const double near = std::exp(dip.exact().candidates[0].log_evidence.value);
  const double far = std::exp(-0.5 * (1 + 2.8 * 2.8 + 1 + 5 * kLogTwoPi)) / std::pow(0.1, 5);
  dip.priors = "prior = { a = 'normal(0.3, 0.1)', k = 'uniform(0, 1000)' }\nstart.k = 700.01";
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    const Estimate found = dip.hidden({.seed = seed}).candidates[0].log_evidence;
    EXPECT_NEAR(found.value, std::log(0.002 * near + 0.998 * far), 4.5 * found.error) << seed;
  }
}

TEST(Emulation, FindsAModeAtTheDataFarOutInThePrior) {
  const auto toml = [](const char* mean) {
    return fmt::format(
        "data = {{ t = [0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7], y = [3, 2.3, 1.8, 1.4, 1.1, 0.9, "
        "0.7, 0.4, 0.2, 0.1, 0.1] }}\n"
        "likelihood.y = 'normal({}, s)'\n"
        "prior = {{ a = 'normal(3, 1)', k = 'lognormal(3, 0.5)', s = 'log_uniform(0.01, 3)' }}\n",
        mean);
  };
  const auto outputs = [](const Vector& in) {
    Vector out{0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7};
    for (double& t : out) t = in[0] * std::exp(-in[1] * t);
    return out;
  };
  const Result found = black_box_result(
      toml("g") + "simulator = { inputs = ['a', 'k'], outputs.g = 11 }", outputs, {}, false);
  EXPECT_NEAR(quantity(found.posterior, "k").q50, 0.5, 0.05);
  const Estimate own = found.candidates[0].log_evidence;
  const Estimate exact = result_from(toml("a * exp(-k * t)")).candidates[0].log_evidence;
  EXPECT_NEAR(own.value, exact.value, 4.5 * std::hypot(own.error, exact.error));
}

TEST(Emulation, KeepsTheTailInWhichProbabilitiesSaturate) {
  const auto toml = [](const char* chance) {
    return fmt::format(
        "data = {{ x = [-1, -0.5, 0, 0.5, 1], y = [0, 1, 2, 3, 3] }}\nlikelihood.y = 'binomial(3, "
        "{})'\n"
        "prior = {{ a = 'normal(-2, 2)', k = 'half_cauchy(9)' }}\n",
        chance);
  };
  const auto outputs = [](const Vector& in) {
    Vector out{-1, -0.5, 0, 0.5, 1};
    for (double& x : out) x = 1 / (1 + std::exp(-in[0] - in[1] * x));
    return out;
  };
  const Result exact =
      result_from(toml("inv_logit(a + k * x)"), {.method = "grid", .tolerance = 1e-4});
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    expect_emulated(
        black_box_result(toml("g") + "simulator = { inputs = ['a', 'k'], outputs.g = 5 }", outputs,
                         {.seed = seed}, false),
        exact, 400);
  }
}

TEST(Emulation, VerifiesAForecastThatTheLikelihoodDoesNotSee) {
  const std::string toml = R"toml(
    data.y = 1
    likelihood.y = "normal(seen, 0.1)"
    prior = { x = "normal(0, 10)", load = "lognormal(0, 0.5)" }
    derived.forecast = "later"
    simulator = { inputs = ["x", "load"], outputs = { seen = 1, later = 1 } }
  )toml";
  const Result smooth =
      black_box_result(toml, [](const Vector& in) { return Vector{in[0], in[0] * in[1]}; });
  EXPECT_TRUE(smooth.reliable());
  const Quantity& forecast = quantity(smooth.posterior, "forecast");
  EXPECT_NEAR(forecast.mean, std::exp(0.125) / 1.0001, 4.5 * forecast.mcse);
  const Result rough =
      black_box_result(toml, [](const Vector& in) { return Vector{in[0], std::sin(1e3 * in[1])}; });
  EXPECT_TRUE(has_warning_code(rough, "quantity-not-emulated"));
  EXPECT_LT(rough.evaluations.model, 1000);
  EXPECT_LE(rough.candidates[0].log_evidence.error, kDefaultTolerance);
}

TEST(Emulation, ServesCandidatesThatFixDifferentInputs) {
  Curve curve = decay();
  curve.priors =
      "prior.k = 'lognormal(-0.7, 0.5)'\ncandidates.free.a = 'normal(3, 1)'\ncandidates.fixed.a = "
      "2.2";
  const Result found = curve.hidden();
  expect_emulated(found, curve.exact(), 600);
  EXPECT_THAT(found.candidates[1].route, HasSubstr("emulator"));
}

TEST(Emulation, LeavesABareLogLikelihoodAlone) {
  const Result found = black_box_result(
      "likelihood.log_density = 'g'\nprior.x = 'normal(0, 1)'\nsimulator = { inputs = ['x'], "
      "outputs.g = 1 }",
      [](const Vector& x) { return Vector{-0.5 * x[0] * x[0]}; });
  EXPECT_EQ(found.candidates[0].route, "importance");
  const Estimate& evidence = found.candidates[0].log_evidence;
  EXPECT_NEAR(evidence.value, -0.5 * std::log(2), 4.5 * evidence.error);
}

TEST(Emulation, ChecksForConflictAndGivesOutputsThatWereNotObserved) {
  const std::string toml = R"toml(
    data.y = [1, 5]
    likelihood.y = "normal(seen, 0.1)"
    prior.x = "normal(0, 10)"
    derived.forecast = "later"
    simulator = { inputs = ["x"], outputs = { seen = 2, later = 1 } }
  )toml";
  const Result found =
      black_box_result(toml, [](const Vector& x) { return Vector{x[0], x[0], x[0] * x[0]}; });
  EXPECT_TRUE(has_warning_code(found, "prior-data-conflict"));
  const double variance = 1 / 200.01, mean = 600 * variance;
  const Quantity& forecast = quantity(found.posterior, "forecast");
  EXPECT_NEAR(forecast.mean, mean * mean + variance, 4.5 * forecast.mcse);
}

}  // namespace
}  // namespace retrodict::impl
