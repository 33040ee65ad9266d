#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/instruction_set.h"
#include "core/linalg.h"
#include "core/parallel.h"
#include "core/random.h"
#include "formula/build.h"
#include "formula/tape.h"
#include "forward/ode/adjoint/adjoint.h"
#include "forward/ode/band.h"
#include "forward/ode/ode.h"
#include "forward/ode/tableaux.h"

namespace retrodict::impl {
namespace {

/// CVODES is reached by padding a system with idle states that all depend on one another.
enum class Solver { automatic, explicit_only, rosenbrock, cvodes };

/// A system built on a graph, run from the parameters p.
class Equations {
 public:
  Equations(size_t parameters, const Indices& state_sizes, Solver solver)
      : parameters_(graph.input(parameters)), idle_(solver == Solver::cvodes ? 40 : 0) {
    definition.time = t;
    for (const size_t size : state_sizes) definition.states.push_back(graph.input(size));
    definition.settings.solver =
        static_cast<OdeSettings::Solver>(std::min(static_cast<int>(solver), 2));
    if (idle_ > 0) definition.states.push_back(graph.input(idle_));
  }
  Node p(size_t k) const { return slice(parameters_, k, 1); }
  Node y(size_t k = 0) const { return definition.states[k]; }
  Node number(double value) { return graph.constant(value); }

  ForwardAnswer run(const Matrix& points, bool jacobians = false) {
    for (OdeGroup& group : definition.groups) {
      if (group.initial.size() == definition.states.size()) continue;
      group.initial.push_back(graph.constant(Vector(idle_)));
      group.rates.push_back(spread(sum(definition.states.back()), idle_));
    }
    if (!ode.model) ode = make_ode(definition);
    return ode.model->run(inputs(points), jacobians, budget_);
  }
  Vector at(const Vector& point) {
    const Vector all = run(Matrix::repeat(point)).outputs.values();
    const size_t each = all.size() / times();
    Vector kept;
    for (size_t k = 0; k < all.size(); ++k) {
      if (k % each < each - idle_) kept.push_back(all[k]);
    }
    return kept;
  }
  Matrix inputs(const Matrix& points) { return Tape({parameters_}, {ode.inputs})({&points})[0]; }

  /// Both ways to the derivatives, against differences of the outputs.
  void expect_derivatives(const Vector& point) {
    definition.settings.rtol = 1e-10;
    ode = {};
    const Matrix jacobian = run(Matrix::repeat(point), true).jacobians;
    const Matrix centre = inputs(Matrix::repeat(point));
    const size_t outputs = ode.model->traits().outputs, count = centre.rows();
    const Matrix weights(outputs, 1, Random(1).uniforms(outputs));
    const Matrix pulled = ode.model->pull_back(centre, weights, budget_);
    for (size_t i = 0; i < count; ++i) {
      Matrix pair = Matrix::repeat(centre.values(), 2);
      const double step = 1e-4 * std::abs(centre(i, 0));
      pair(i, 0) += step;
      pair(i, 1) -= step;
      const Matrix values = ode.model->run(pair, false, budget_).outputs;
      double total = 0;
      for (size_t r = 0; r < outputs; ++r) {
        const double slope = (values(r, 0) - values(r, 1)) / (2 * step);
        EXPECT_NEAR(jacobian(r * count + i, 0), slope, 2e-4 * (1 + std::abs(slope)))
            << r << " " << i;
        total += weights(r, 0) * jacobian(r * count + i, 0);
      }
      EXPECT_NEAR(pulled(i, 0), total, 1e-9 * (1 + std::abs(total)));
    }
  }

  Graph graph;
  Node t = graph.input(1);
  OdeDefinition definition;
  Ode ode;

 private:
  size_t times() const {
    size_t count = 0;
    for (const OdeGroup& group : definition.groups) count += group.times.size();
    return count;
  }

  Node parameters_;
  size_t idle_;
  Budget budget_;
};

void add_predation(Equations& e) {
  Vector years(21);
  std::iota(years.begin(), years.end(), 1900);
  e.definition.groups.push_back(
      {.initial = {e.p(4), e.p(5)},
       .rates = {(e.p(0) - e.p(1) * e.y(1)) * e.y(0), (e.p(2) * e.y(0) - e.p(3)) * e.y(1)},
       .start = 1900,
       .times = years});
}
const Vector kPredation{0.55, 0.028, 0.024, 0.8, 34, 6};

TEST(RungeKutta, WeightsMeetTheOrderConditions) {
  constexpr size_t kStages = Tsitouras::kStages;
  for (size_t s = 0; s < kStages; ++s) {
    EXPECT_NEAR(std::reduce(Tsitouras::kWeights[s], Tsitouras::kWeights[s] + kStages),
                Tsitouras::kTimes[s], 1e-14);
  }
  for (int power = 0; power < 5; ++power) {
    double result = 0, error = 0, dense = 0;
    for (size_t s = 0; s < kStages; ++s) {
      const double value = std::pow(Tsitouras::kTimes[s], power);
      result += Tsitouras::kWeights[6][s] * value;
      error += Tsitouras::kErrors[s] * value;
      for (int k = 0; k < 4; ++k) dense += Tsitouras::kDense[s][k] * std::pow(0.3, k + 1) * value;
    }
    EXPECT_NEAR(result, 1.0 / (power + 1), 1e-14);
    if (power == 4) continue;
    EXPECT_NEAR(error, 0, 1e-14);
    EXPECT_NEAR(dense, std::pow(0.3, power + 1) / (power + 1), 1e-13);
  }
}

class AllSolvers : public testing::TestWithParam<Solver> {};
INSTANTIATE_TEST_SUITE_P(Ode, AllSolvers,
                         testing::Values(Solver::explicit_only, Solver::rosenbrock,
                                         Solver::cvodes));

TEST_P(AllSolvers, KeepRelativeAccuracyInAnyUnits) {
  for (const double unit : {1e-15, 1.0, 1e15}) {
    Equations e(2, {1, 1}, GetParam());
    const Vector times{0, 0.01, 1, 5, 30};
    e.definition.groups.push_back({{e.number(unit), e.number(0)},
                                   {-e.p(0) * e.y(0), e.p(0) * e.y(0) - e.p(1) * e.y(1)},
                                   {},
                                   0,
                                   times});
    const Vector found = e.at({1.5, 0.3});
    for (size_t k = 0; k < times.size(); ++k) {
      const double exact = unit * 1.25 * (std::exp(-0.3 * times[k]) - std::exp(-1.5 * times[k]));
      EXPECT_NEAR(found[2 * k + 1], exact, 2e-5 * exact);
    }
  }
}

TEST_P(AllSolvers, ConserveThePredationInvariantAndGiveItsDerivatives) {
  Equations e(6, {1, 1}, GetParam());
  add_predation(e);
  const auto invariant = [](double prey, double predator) {
    return 0.024 * prey - 0.8 * std::log(prey) + 0.028 * predator - 0.55 * std::log(predator);
  };
  const Vector found = e.at(kPredation);
  for (size_t k = 0; k < found.size(); k += 2) {
    EXPECT_NEAR(invariant(found[k], found[k + 1]), invariant(34, 6), 3e-5);
  }
  e.expect_derivatives(kPredation);
}

TEST_P(AllSolvers, ObserveBeforeADoseAndDifferentiateItsTime) {
  Equations e(3, {1}, GetParam());
  const Node times = e.graph.constant({0, 8, 16}), doses = e.graph.constant({10, 10, 5});
  e.definition.groups.push_back(
      {{e.number(0)}, {-e.p(0) * e.y()}, {{times + e.p(2), e.p(1) * doses}}, 0, {0, 1, 8, 9, 20}});
  const Vector found = e.at({0.2, 1, 0});
  EXPECT_EQ(e.ode.model->traits().inputs, 3U);
  EXPECT_EQ(found[0], 0);
  EXPECT_NEAR(found[2], 10 * std::exp(-1.6), 2e-5);
  EXPECT_NEAR(found[3], 10 * std::exp(-1.8) + 10 * std::exp(-0.2), 1e-4);
  e.expect_derivatives({0.2, 0.8, 0.4});
  EXPECT_EQ(e.run(Matrix::repeat({0.2, 1, -1})).failures.size(), 1U);
}

TEST_P(AllSolvers, MoveAShareOfAStateAtOnce) {
  Equations e(3, {1, 1}, GetParam());
  const Node share = e.p(1) * e.y(0);
  e.definition.groups.push_back({{e.number(1), e.number(0)},
                                 {e.p(0) * e.y(0), e.number(0)},
                                 {{e.p(2), -share, 0}, {e.p(2), share, 1}},
                                 0,
                                 {2}});
  const Vector found = e.at({0.5, 0.25, 1});
  EXPECT_NEAR(found[0], 0.75 * std::exp(1), 1e-5);
  EXPECT_NEAR(found[1], 0.25 * std::exp(0.5), 1e-5);
  e.expect_derivatives({0.5, 0.25, 1});
}

/// A forced chain with a rate for each link, a dose, a transfer and a switch whose times move. The
/// second group goes on from the first under another forcing.
void add_long_chain(Equations& e, size_t links) {
  std::vector<Node> own;
  for (size_t k = 0; k < links; ++k) own.push_back(e.p(4 + k));
  const auto rates = [&](Node inflow) {
    const Node flows = concatenate(own) * e.y() / (1 + e.y());
    return concatenate({inflow, slice(flows, 0, links - 1)}) - flows;
  };
  const Node start = e.p(0) * e.graph.constant(Vector(links, 1.0)),
             share = e.p(1) * slice(e.y(), 1, 1);
  e.definition.groups.push_back({{start},
                                 {rates(apply(Op::sin, {e.p(1) * e.t}) + 2 * less(e.t, e.p(2)))},
                                 {{e.p(3), e.p(0), 0}, {e.number(1.5), -share, 1}},
                                 0,
                                 {0, 0.3, 0.31, 1.5, 2}});
  e.definition.groups.push_back(
      {.initial = {start}, .rates = {rates(e.p(2))}, .times = {0, 0.7}, .continues = 0});
}

TEST_P(AllSolvers, SolveBackwardsForTheGradientOfManyParameters) {
  constexpr size_t kLinks = kLeastAdjointDirections;
  Equations e(4 + kLinks, {kLinks}, GetParam());
  add_long_chain(e, kLinks);
  Vector point{0.6, 0.4, 1.1, 0.8};
  append(point, Vector(kLinks, 0.5) + Random(2).uniforms(kLinks));
  e.expect_derivatives(point);
  ASSERT_TRUE(e.ode.model->traits().has_adjoint);
  if (GetParam() == Solver::cvodes) return;  // its points are solved one at a time

  Matrix points = Matrix::repeat(point, 11);
  for (size_t c = 0; c < points.cols(); ++c) points(4, c) *= 1.0 + c;
  const Matrix inputs = e.inputs(points), weights(e.ode.model->traits().outputs, 11, 1.0);
  Budget budget;
  EXPECT_EQ(e.ode.model->pull_back(inputs, weights, budget).column(5),
            e.ode.model->pull_back(inputs.columns(5, 1), weights.columns(5, 1), budget).values());
}

TEST_P(AllSolvers, NeverStepOverAPulse) {
  using Pulse = std::function<Node(Equations&)>;
  constexpr double kPi = std::numbers::pi;
  const auto tanh = [](Node x) { return apply(Op::tanh, {x}); };
  const std::vector<std::pair<Pulse, double>> pulses{
      {[](auto& e) { return less(50, e.t) * less(e.t, 50.1); }, 0.1},
      {[](auto& e) { return less(e.p(0), e.t) * less_equal(e.t - e.p(0), 0.01); }, 0.01},
      {[](auto& e) { return less(abs(e.t - e.p(0)), 0.005); }, 0.01},
      {[](auto& e) { return less(square(e.t - 31), 1e-4); }, 0.02},
      {[](auto& e) { return max(0, 0.1 - abs(e.t - 77)); }, 0.01},
      {[](auto& e) { return less(e.t - 7 * apply(Op::floor, {e.t / 7}), 0.01); }, 0.15},
      {[](auto& e) { return less(0.9999, apply(Op::sin, {2 * kPi * e.t})); },
       100 * std::acos(0.9999) / kPi},
      {[](auto& e) { return exp(-square((e.t - e.p(0)) / 0.01)); }, 0.01 * std::sqrt(kPi)},
      {[&](auto& e) { return tanh(500 * (e.t - 40)) - tanh(500 * (e.t - 40.1)); }, 0.2},
      {[](auto& e) {
         return sum(less(e.graph.constant({10, 20}), e.t) *
                    less(e.t, e.graph.constant({10.1, 20.2})));
       },
       0.3},
      {[](auto& e) {
         return interpolate(e.t - e.p(0), e.graph.constant({0, 0.1, 0.2}),
                            e.graph.constant({0, 10, 0}));
       },
       1}};
  for (size_t k = 0; k < pulses.size(); ++k) {
    Equations e(1, {1}, GetParam());
    e.definition.groups.push_back({{e.number(1)}, {pulses[k].first(e)}, {}, 0, {100}});
    EXPECT_NEAR(e.at({63.3})[0], 1 + pulses[k].second, 2e-5) << "pulse " << k;
  }
}

TEST_P(AllSolvers, DifferentiateTheTimeOfASwitch) {
  Equations e(3, {1}, GetParam());
  const Node infusion = select(less(e.p(1), e.t) * less(e.t, e.p(1) + e.p(2)), 3 / e.p(2), 0);
  e.definition.groups.push_back({{e.number(0)}, {infusion - e.p(0) * e.y()}, {}, 0, {1, 2, 6}});
  e.expect_derivatives({0.4, 1.3, 2.1});
}

TEST_P(AllSolvers, LeaveZeroAsGentlyAsTheyMust) {
  Equations e(1, {1}, GetParam());
  e.definition.groups.push_back({{e.number(0)}, {e.p(0) * pow(max(e.t - 1, 0), 7)}, {}, 0, {3}});
  EXPECT_NEAR(e.at({1})[0], 32, 1e-3);
}

TEST_P(AllSolvers, SolveEachGroupWithItsOwnInputs) {
  Equations e(3, {1}, GetParam());
  for (size_t g = 0; g < 3; ++g) {
    e.definition.groups.push_back({{e.number(1.0 + g)},
                                   {static_cast<double>(g) * 0.5 - e.p(g) * e.y()},
                                   {},
                                   0,
                                   Vector(1, 1.0 + g)});
  }
  const Vector rates{0.3, 0.7, 1.1}, found = e.at(rates);
  for (size_t g = 0; g < 3; ++g) {
    const double level = 0.5 * g / rates[g];
    EXPECT_NEAR(found[g], level + (1 + g - level) * std::exp(-rates[g] * (1 + g)), 1e-5);
  }
  e.expect_derivatives(rates);
}

TEST(Ode, APointsAnswerDoesNotDependOnItsBatch) {
  for (const InstructionSet set : available_instruction_sets()) {
    const PinnedInstructionSet pinned(set);
    Equations e(6, {1, 1}, Solver::automatic);
    add_predation(e);
    Random random(1);
    Matrix points = Matrix::repeat(kPredation, 1500);
    for (double& value : points.values()) value *= std::exp(0.5 * random.normal());
    const Matrix together = e.run(points).outputs;
    with_threads(3, [&] { EXPECT_TRUE(e.run(points).outputs == together); });
    EXPECT_TRUE(e.run(points.columns(0, 20), true).outputs == together.columns(0, 20));
    for (size_t c = 0; c < points.cols(); c += 97) {
      EXPECT_EQ(e.at(points.column(c)), together.column(c));
    }
  }
}

TEST(Ode, AFailureHasItsCauseAndSparesItsNeighbours) {
  Equations e(2, {1}, Solver::automatic);
  e.definition.groups.push_back(
      {{e.number(1)}, {e.p(0) * square(e.y()) + sqrt(e.p(1))}, {}, 0, {1}});
  const ForwardAnswer answer = e.run(Matrix::from_rows({{0.5, 2, 0.5, 0.9}, {0, 0, -1, 0}}));
  ASSERT_EQ(answer.failures.size(), 2U);
  EXPECT_NE(answer.failures[0].second.find("blows up"), std::string::npos);
  EXPECT_NE(answer.failures[1].second.find("not a finite number"), std::string::npos);
  EXPECT_TRUE(std::isnan(answer.outputs(0, 1)));
  EXPECT_NEAR(answer.outputs(0, 0), 2, 1e-5);
  EXPECT_NEAR(answer.outputs(0, 3), 10, 1e-3);
}

TEST(Ode, HandsRobertsonsReactionToTheStiffSolver) {
  for (const Solver solver : {Solver::automatic, Solver::cvodes, Solver::explicit_only}) {
    Equations e(2, {1, 1, 1}, solver);
    const Node first = e.p(0) * e.y(0) - 1e4 * e.p(1) * e.y(1) * e.y(2),
               last = 3e7 * square(e.y(1));
    e.definition.groups.push_back(
        {{e.number(1), e.number(0), e.number(0)}, {-first, first - last, last}, {}, 0, {40, 4e5}});
    const Vector found = e.at({0.04, 1});
    if (solver == Solver::explicit_only) {
      EXPECT_TRUE(std::isnan(found[0]));
      continue;
    }
    EXPECT_NEAR(found[0], 0.7158271, 2e-6);
    EXPECT_NEAR(found[1], 9.185535e-6, 1e-10);
    e.expect_derivatives({0.04, 1});
  }
}

TEST(Ode, FollowsAForcingThatAStiffStateClingsTo) {
  Equations e(2, {1}, Solver::automatic);
  const Node phase = e.p(1) * e.t, wave = apply(Op::sin, {phase});
  const Vector times{0.3, 1.1, 2.9, 3, 7.7, 20};
  e.definition.groups.push_back(
      {{e.number(0)}, {e.p(1) * apply(Op::cos, {phase}) - e.p(0) * (e.y() - wave)}, {}, 0, times});
  for (const double stiffness : {1e2, 1e4, 1e9}) {
    const Vector found = e.at({stiffness, 1});
    for (size_t k = 0; k < times.size(); ++k) EXPECT_NEAR(found[k], std::sin(times[k]), 5e-6);
  }
  e.expect_derivatives({1e7, 1});
}

// Two coupled rods: their sum only diffuses, and their difference also decays by exchange.
TEST(Ode, DiffusesVectorStatesAtTheirEigenvalues) {
  constexpr size_t kCells = 40;
  const double angle = std::numbers::pi / (kCells + 1);
  Vector shape(kCells);
  for (size_t i = 0; i < kCells; ++i) shape[i] = std::sin(angle * (i + 1));
  for (const Solver solver : {Solver::rosenbrock, Solver::cvodes}) {
    Equations e(2, {kCells, kCells}, solver);
    const auto rate = [&](Node u, Node other) {
      const Node padded = concatenate({e.number(0), u, e.number(0)});
      return e.p(0) * (slice(padded, 0, kCells) - 2 * u + slice(padded, 2, kCells)) +
             e.p(1) * (other - u);
    };
    const std::vector<Node> rates{rate(e.y(0), e.y(1)), rate(e.y(1), e.y(0))};
    EXPECT_EQ(find_band({e.y(0), e.y(1)}, rates).reach, 2U);
    e.definition.groups.push_back(
        {{e.graph.constant(shape), e.graph.constant(Vector(kCells))}, rates, {}, 0, {1}});
    const double decay = std::exp(-500 * (2 - 2 * std::cos(angle))) * (1 + std::exp(-1)) / 2;
    const Vector found = e.at({500, 0.5});
    for (size_t i = 0; i < kCells; ++i) EXPECT_NEAR(found[i], decay * shape[i], 1e-5 * decay);
    if (solver == Solver::rosenbrock) e.expect_derivatives({500, 0.5});
  }
}

TEST(Ode, OffersNoJacobianWhereAStateThrowsASwitch) {
  Equations e(1, {1}, Solver::automatic);
  e.definition.groups.push_back({{e.number(0)}, {1 + less(e.p(0), e.y())}, {}, 0, {2}});
  EXPECT_NEAR(e.at({0.5})[0], 3.5, 1e-3);
  EXPECT_FALSE(e.ode.model->traits().has_jacobian);
}

}  // namespace
}  // namespace retrodict::impl
