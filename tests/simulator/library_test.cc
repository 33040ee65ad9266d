#include <cmath>

#include "core/linalg.h"
#include "core/random.h"
#include "simulator/fixture.h"

namespace retrodict::impl {
namespace {

class Library : public SimulatorTest {
 protected:
  std::shared_ptr<ForwardModel> library(const std::string& name, const std::string& more = "") {
    return model(R"("library": ")" RETRODICT_BUILD_DIR "/tests/lib" + name + ".so\"" + more);
  }
  std::shared_ptr<ForwardModel> poisson() {
    setup.inputs = {{"theta", 64}};
    setup.outputs = {{"z", 169}};
    return library("poisson");
  }
};

TEST_F(Library, CrashExitOrHangCostsOnlyItsOwnPoint) {
  const ForwardAnswer answer =
      run(*library("fragile", R"(, "timeout": 0.3)"), {1, -1, 2, -2, -3, 3, -4});
  EXPECT_EQ(answer.outputs.columns({0, 2, 5}).values(), (Vector{2, 4, 6}));
  ASSERT_EQ(answer.failures.size(), 4);
  EXPECT_TRUE(mentions(answer.failures[0].second, "returned 5: no convergence"));
  EXPECT_TRUE(mentions(answer.failures[1].second, "signal 6"));
  EXPECT_TRUE(mentions(answer.failures[2].second, "status 9"));
  EXPECT_TRUE(mentions(answer.failures[3].second, "timed out"));
}

TEST_F(Library, FailedJacobianKeepsTheOutputs) {
  const auto fragile = library("fragile");
  const ForwardAnswer answer = fragile->run(Matrix(1, 3, {1, 7, -1}), true, budget);
  EXPECT_EQ(answer.outputs(0, 1), 14);
  EXPECT_NEAR(answer.jacobians(0, 1), 2, 1e-6);
  EXPECT_EQ(answer.failures.size(), 1);
  EXPECT_EQ(budget.evaluations().model, 1);  // the step, which the caller cannot count
  EXPECT_TRUE(mentions(fragile->warnings().at(0).message, "returned 6: singular"));
  EXPECT_FALSE(library("fragile", R"(, "derivatives": false)")->traits().has_jacobian);
}

TEST_F(Library, FortranArraysAndJacobianLineUp) {
  setup.inputs = {{"a", 2}};
  setup.outputs = {{"g", 3}};
  const auto fortran = library("fortran_model");
  EXPECT_FALSE(fortran->traits().has_adjoint);
  const ForwardAnswer answer = fortran->run(Matrix::from_columns({{2, 3}, {5, 7}}), true, budget);
  EXPECT_EQ(answer.outputs, Matrix::from_columns({{2, 6, 9}, {5, 35, 49}}));
  EXPECT_EQ(answer.jacobians.column(1), (Vector{1, 0, 7, 5, 0, 14}));
}

TEST_F(Library, WrongFileOrSizesAreExplained) {
  write("text.so",
        "This is not a shared library, though it is long enough to hold the header of one.");
  EXPECT_TRUE(mentions(thrown_by([&] { model(R"("library": "text.so")")->traits(); }), "ELF"));
  EXPECT_TRUE(mentions(thrown_by([&] { library("poisson")->traits(); }), "takes 64 numbers"));
  EXPECT_TRUE(mentions(thrown_by([&] { library("future_model")->traits(); }), "must return 1"));
}

TEST_F(Library, PoissonMatchesTheSeriesSolutionForAUniformMembrane) {
  double centre = 0;  // of −2 Δu = 10, by its double sine series
  for (int m = 1; m < 400; m += 2) {
    for (int n = 1; n < 400; n += 2) {
      centre += ((m + n) % 4 == 2 ? 80 : -80) / (std::pow(M_PI, 4) * m * n * (m * m + n * n));
    }
  }
  const double element_error = 1.0 / (32 * 32);
  EXPECT_NEAR(poisson()->run(Matrix(64, 1, 2.0), false, budget).outputs(84, 0), centre,
              centre * element_error);
}

TEST_F(Library, PoissonDerivativesMatchDifferences) {
  Random random(1);
  const Vector at = Vector(64, 0.2) + 3 * random.uniforms(64), step = 1e-6 * random.normals(64);
  const Vector weights = random.normals(169);
  const auto membrane = poisson();
  const ForwardAnswer answer =
      membrane->run(Matrix::from_columns({at, at + step, at - step}), true, budget);
  const Matrix jacobian(169, 64, answer.jacobians.column(0));
  const Vector change = 0.5 * (answer.outputs.column(1) - answer.outputs.column(2));
  EXPECT_LT(norm(jacobian * step - change), 1e-6 * norm(change));
  const Vector gradient =
      membrane->pull_back(Matrix::repeat(at), Matrix::repeat(weights), budget).column(0);
  EXPECT_LT(norm(transpose(jacobian) * weights - gradient), 1e-12 * norm(gradient));
}

}  // namespace
}  // namespace retrodict::impl
