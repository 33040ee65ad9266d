#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "contract/result.h"

namespace retrodict::impl {

inline testing::AssertionResult holds(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text.substr(0, 3000);
}

/// An empty folder that lasts as long as the object.
struct Scratch {
  std::filesystem::path path = testing::TempDir() + "output-" + std::to_string(getpid());

  Scratch() { std::filesystem::create_directories(path); }
  ~Scratch() { std::filesystem::remove_all(path); }
  std::filesystem::path put(const std::string& name, const std::string& content) const {
    std::ofstream(path / name, std::ios::binary) << content;
    return path / name;
  }
  std::string get(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(path / name, std::ios::binary).rdbuf()).str();
  }
};

/// A candidate with four draws of each name.
inline CandidateResult candidate_with(const std::string& name, double belief, double log_factor,
                                      const std::vector<std::string>& parameters) {
  CandidateResult candidate{.name = name, .route = "importance", .prior_belief = 0.5};
  candidate.posterior_belief = {belief, 0.001};
  candidate.log_evidence = {-10 + log_factor, 0.01};
  candidate.log_bayes_factor = {log_factor, 0.01};
  candidate.parameters = parameters;
  candidate.covariance = Matrix::identity(parameters.size());
  for (const std::string& parameter : parameters) {
    candidate.posterior.push_back({parameter, 2.5, 1.1, 0.02, 1, 2.5, 4});
    candidate.draws.values.append_rows(Matrix::from_rows({{1, 0.1, 1e-300, -4}}));
  }
  candidate.draws.log_likelihood = {-1, -2, -3, -4};
  candidate.draws.chains = 2;
  return candidate;
}

/// The second of two candidates wins, by a Bayes factor of 9.
inline Result ranked_result() {
  Result result{.method = "auto"};
  result.candidates = {candidate_with("wide", 0.1, -2.1972245773, {"a"}),
                       candidate_with("narrow", 0.9, 0, {"b", "a"})};
  result.favoured = result.selected = 1;
  result.posterior = result.candidates[1].posterior;
  return result;
}

}  // namespace retrodict::impl
