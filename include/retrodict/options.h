#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace retrodict {

struct Progress {
  std::string stage;
  double fraction = 0;  ///< of the whole run, as well as it can be foreseen
  std::size_t evaluations = 0;
  double seconds = 0;
  std::size_t rounds = 0;
};

/// The command's options. One that is unset comes from the problem's [run], or has its default.
struct Options {
  std::optional<std::string> method;
  std::optional<double> tolerance;  ///< the standard error to reach in each log evidence
  std::optional<double> ess;        ///< the effective sample size to reach in each posterior
  std::optional<std::size_t> max_evaluations;
  std::optional<double> max_seconds;
  std::optional<bool> thrifty;  ///< spend CPU time to save model runs
  std::optional<std::uint64_t> seed;
  std::optional<std::size_t> threads;

  /// The results folder that keeps a simulator's runs; empty: they stay in memory. It is checked
  /// before the run, so that Result::save will find nothing in its way there.
  std::filesystem::path store;
  /// Polled often, from any thread. Once it is true the run ends and reports what it knows.
  std::function<bool()> interrupted;
  std::function<void(const Progress&)> on_progress;
  /// Told each choice of `auto`, with its reason, as it is made. summary.json lists them too.
  std::function<void(const std::string&)> on_decision;
  std::optional<std::size_t> round_size;  ///< the model runs that can go at once
  std::optional<bool> loo;                ///< add leave-one-out scores
  std::optional<std::string> loo_by;      ///< likewise, with a column's groups left out whole
};

}  // namespace retrodict
