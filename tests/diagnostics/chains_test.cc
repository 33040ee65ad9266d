#include "diagnostics/chains.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/random.h"

namespace retrodict::impl {
namespace {

struct ArvizCase {
  size_t chains, length;
  double correlation, shift;
  bool rounded;
  ChainDiagnostics expected;
};

/// An autoregression on the MINSTD generator, which any language can repeat.
Vector portable_series(const ArvizCase& shape) {
  Vector values;
  std::uint64_t state = 1;
  for (size_t chain = 0; chain < shape.chains; ++chain) {
    double x = 0;
    for (size_t i = 0; i < shape.length; ++i) {
      state = state * 48271 % 2147483647;
      x = shape.correlation * x + state / 2147483647.0 - 0.5;
      const double value = x + shape.shift * chain;
      values.push_back(shape.rounded ? std::floor(4 * value) : value);
    }
  }
  return values;
}

// The expected values are from ArviZ 0.23.4: rhat, ess (bulk and tail) and mcse.
TEST(ChainDiagnostics, AgreeWithArviz) {
  const std::vector<ArvizCase> cases{
      {4, 500, 0.0, 0, false, {0.9992011508, 2096.250048, 1979.275094, 0.006406726401}},
      {4, 501, 0.9, 0, false, {1.030434428, 116.5068943, 232.3990443, 0.06045968091}},
      {8, 200, -0.6, 0, false, {1.001850149, 5126.591972, 1477.040401, 0.005212737683}},
      {4, 300, 0.5, 0.3, false, {1.430661822, 8.414217066, 75.49443123, 0.1624269684}},
      {2, 400, 0.7, 0, true, {1.002095262, 129.0403479, 294.0963996, 0.1449569473}},
      {3, 9, 0.2, 0, false, {1.091307131, 33.1250698, 33.1250698, 0.05606502187}}};
  for (const ArvizCase& shape : cases) {
    SCOPED_TRACE(shape.length);
    const ChainDiagnostics found = diagnose_chains(portable_series(shape), shape.chains);
    EXPECT_NEAR(found.rhat / shape.expected.rhat, 1, 1e-8);
    EXPECT_NEAR(found.bulk_ess / shape.expected.bulk_ess, 1, 1e-8);
    EXPECT_NEAR(found.tail_ess / shape.expected.tail_ess, 1, 1e-8);
    EXPECT_NEAR(found.mcse / shape.expected.mcse, 1, 1e-8);
  }
}

TEST(ChainDiagnostics, SeeChainsThatDifferOnlyInSpread) {
  Vector values = Random(1).normals(4000);
  for (size_t i = 0; i < 1000; ++i) values[i] *= 3;
  EXPECT_GT(diagnose_chains(values, 4).rhat, 1.05);
}

TEST(ChainDiagnostics, SeeChainsThatNeverMove) {
  Vector values(400, 1.0);
  std::fill_n(values.begin(), 200, 2.0);
  const ChainDiagnostics found = diagnose_chains(values, 4);
  EXPECT_GT(found.rhat, 10);
  EXPECT_LT(found.bulk_ess, 10);
}

TEST(ChainDiagnostics, RankInfinitiesButGiveThemNoError) {
  Vector values = Random(1).normals(400);
  values[7] = kInfinity;
  const ChainDiagnostics found = diagnose_chains(values, 4);
  EXPECT_NEAR(found.rhat, 1, 0.03);
  EXPECT_TRUE(std::isnan(found.mcse));
}

TEST(ChainDiagnostics, AreUnknownForConstantsNaNsAndShortChains) {
  EXPECT_TRUE(std::isnan(diagnose_chains(Vector(40, 3.0), 4).rhat));
  EXPECT_TRUE(std::isnan(diagnose_chains(Random(1).normals(12), 4).rhat));
  EXPECT_TRUE(std::isnan(diagnose_chains(Vector(), 4).rhat));
  Vector values = Random(1).normals(40);
  values[3] = kNaN;
  EXPECT_TRUE(std::isnan(diagnose_chains(values, 4).bulk_ess));
}

}  // namespace
}  // namespace retrodict::impl
