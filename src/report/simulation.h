#pragma once

// Synthetic data, and the ways to write them (docs/synthetic-data.md).

#include <cstdint>
#include <optional>
#include <string>

#include "core/matrix.h"

namespace retrodict::impl {

struct Simulation {
  struct DataSet {
    Vector parameters;
    std::vector<std::pair<std::string, Vector>> observations;
  };
  /// A column of the real table, or an observed name that has none.
  struct Column {
    std::string header;
    Vector numbers;
    std::vector<std::string> texts;  ///< written in place of the numbers, if there are any
    std::optional<size_t> observed;  ///< the index of the observations that replace the cells
  };
  std::string candidate;
  std::uint64_t seed = 1;
  std::vector<std::string> names;  ///< of the parameters
  std::vector<DataSet> sets;
  std::vector<Column> columns;
  std::vector<std::string> real_inputs;  ///< observed columns whose real values shape the draws
  size_t redrawn = 0;                    ///< draws from the prior at which the model failed
};

/// The table with the observations in their columns; several sets follow one another, numbered in
/// `.set`. Empty where the observed names differ in length, and so make no table.
std::string simulation_csv(const Simulation& simulation);
std::string simulation_json(const Simulation& simulation);
/// What was simulated, and from which parameters.
std::string simulation_text(const Simulation& simulation);

}  // namespace retrodict::impl
