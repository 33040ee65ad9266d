#pragma once

#include "contract/plot_data.h"
#include "problem/problem.h"

namespace retrodict::impl {

/// The options of one run. What is unset comes from the problem's [run], or else is the default.
struct RunOptions {
  std::optional<std::string> method;
  std::optional<double> tolerance, ess, max_seconds;
  std::optional<size_t> max_evaluations, threads;
  std::optional<std::uint64_t> seed;
  std::optional<bool> thrifty;
  std::filesystem::path results;  ///< for a simulator's store; empty: in memory
  std::function<bool()> interrupted;
  std::function<void(const Progress&)> on_progress;
  std::function<void(const std::string&)> on_decision;
  std::optional<size_t> round_size;
  bool plots = false;  ///< gather the report's plot data too, within the run's limits
  std::optional<bool> loo;
  std::optional<std::string> loo_by;
};

/// `options` completed from [run] and the defaults, and checked. Only the tolerance, whose default
/// depends on the method, and max_seconds may stay unset.
RunOptions complete_options(const Description& description, RunOptions options);

/// A new budget and the simulator's settings, from completed options.
ProblemSetup problem_setup(const RunOptions& options);

/// A finished run. The problem's candidates are in the result's order, with their tuned values.
struct Run {
  Problem problem;
  Result result;
  std::optional<PlotData> plot_data;
};

/// Ranks the candidates and gives the posterior. Writes nothing but a simulator's store.
Run run_problem(const Description& description, const RunOptions& options);

}  // namespace retrodict::impl
