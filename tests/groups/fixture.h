#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "core/linalg.h"
#include "support/problems.h"

namespace retrodict::impl {

inline std::string data_line(const std::string& name, const Vector& values) {
  return fmt::format("data.{} = [{}]\n", name, fmt::join(values, ", "));
}

/// The labels 1, 2, … in a column `name`, each on `rows` rows in turn.
inline std::string labels_line(const std::string& name, size_t groups, size_t rows) {
  Vector labels;
  for (size_t g = 1; g <= groups; ++g) labels.resize(labels.size() + rows, g);
  return data_line(name, labels);
}

inline double normal_density(double x, double mean = 0, double sd = 1) {
  return std::exp(-0.5 * (std::pow((x - mean) / sd, 2) + kLogTwoPi)) / sd;
}

inline double poisson_mass(double y, double rate) {
  return std::exp(y * std::log(rate) - rate - std::lgamma(y + 1));
}

/// The only candidate of a run that must be reliable, and must have integrated its groups out.
inline CandidateResult reduced_result(const std::string& toml, const RunOptions& options = {}) {
  Result result = result_from(toml, options);
  for (const Warning& warning : result.warnings) EXPECT_FALSE(warning.flags) << warning.message;
  EXPECT_THAT(result.candidates[0].route, testing::StartsWith("groups + "));
  return std::move(result.candidates[0]);
}

}  // namespace retrodict::impl
