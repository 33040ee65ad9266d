#include "selection/long_vectors.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <fstream>

#include "diagnostics/vector_accumulator.h"
#include "report/report.h"
#include "support/problems.h"

namespace retrodict::impl {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kLongLine = R"toml(
  data.y = 2
  likelihood.y = "normal(a, 1)"
  prior.a = "normal(0, 1)"
  derived = { line = "a * linspace(1, 6000, 6000)", twice = "2 * a" })toml";

std::string bytes_in(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator(stream), {}};
}

TEST(LongVectors, GoToFilesOfTheirOwn) {
  const std::filesystem::path folder = testing::TempDir() + "long-vectors.results";
  std::filesystem::remove_all(folder);
  const Result result = result_from(kLongLine);
  write_results(folder, result, {std::vector<Matrix>(1)});
  EXPECT_THAT(summary_json(result), AllOf(HasSubstr("vectors/line.1.draws.npy"), HasSubstr("twice"),
                                          Not(HasSubstr("line[1]"))));
  const std::string file = bytes_in(folder / "vectors/line.npy");
  EXPECT_THAT(file.substr(0, 128), HasSubstr("'shape': (6, 6000)"));
  Vector numbers(6 * 6000);
  ASSERT_EQ(file.size(), 128 + 8 * numbers.size());
  std::memcpy(numbers.data(), file.data() + 128, file.size() - 128);
  const double mean = numbers[5999], sd = numbers[11999], mcse = numbers[17999];
  EXPECT_NEAR(mean, 6000, 4.5 * mcse);
  EXPECT_NEAR(sd, 6000 * std::sqrt(0.5), 4.5 * mcse);
  const Matrix& draws = result.candidates[0].vectors[0].draws;
  ASSERT_EQ(draws.rows(), 100);
  EXPECT_NEAR(draws(7, 5999), 6000 * draws(7, 0), 1e-9);

  std::ofstream(folder / "vectors/mine.npy") << "the user's";
  write_results(folder, result_from(kLongLine.substr(0, kLongLine.find("derived"))),
                {std::vector<Matrix>(1)});
  EXPECT_FALSE(exists(folder / "vectors/line.npy"));
  EXPECT_TRUE(exists(folder / "vectors/mine.npy"));
  std::ofstream(folder / "vectors/line.npy") << "the user's";
  EXPECT_THROW(write_results(folder, result, {std::vector<Matrix>(1)}), InputError);
  EXPECT_EQ(bytes_in(folder / "vectors/line.npy"), "the user's");
  std::filesystem::remove_all(folder);
}

TEST(LongVectors, AverageAsAMixture) {
  std::vector<CandidateResult> candidates(2);
  for (size_t k = 0; k < 2; ++k) {
    candidates[k].vectors = {{.name = "f", .mean = {100.0 * k}, .sd = {1}, .mcse = {0}}};
    candidates[k].vectors[0].set_normal_quantiles();
  }
  const VectorSummary average = average_vectors(candidates, {std::log(0.1), std::log(0.9)})[0];
  EXPECT_NEAR(average.mean[0], 90, 1e-9);
  EXPECT_NEAR(average.sd[0], std::sqrt(901), 1e-9);
  EXPECT_NEAR(average.q05[0], 0, 0.01);
  EXPECT_NEAR(average.q50[0], 100 - 0.1397, 0.01);
  EXPECT_NEAR(average.q95[0], 100 + 1.5932, 0.01);
}

TEST(LongVectors, AreAccumulatedFromWeightedDraws) {
  Random random(1);
  VectorAccumulator accumulator(2);
  for (int k = 0; k < 20'000; ++k) {
    const double z = random.normal();  // weighted to N(0.5, 1)
    accumulator.add(Vector{1e9 + z, std::exp(z)}, std::exp(0.5 * z));
  }
  VectorSummary summary;
  accumulator.finish(summary, Random(2));
  const double error = summary.mcse[0];
  EXPECT_NEAR(summary.mean[0], 1e9 + 0.5, 4.5 * error);
  EXPECT_NEAR(summary.sd[0], 1, 4.5 * error);
  EXPECT_NEAR(summary.q05[0], 1e9 + 0.5 - kScoreOf95, 4.5 * 2.1 * error);
  EXPECT_NEAR(std::log(summary.q50[1]), 0.5, 4.5 * 1.3 * error);
}

}  // namespace
}  // namespace retrodict::impl
