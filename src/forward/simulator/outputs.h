#pragma once

// A command's request, and its answer: a line of JSON, or numbers in the files that it wrote.

#include "forward/simulator/model_files.h"

namespace retrodict::impl {

/// What stands between the braces of a request: "k": 0.3, "source": [1.0, 2.0]
std::string json_members(const std::vector<Port>& inputs, std::span<const double> values);
/// The outputs, one after another, from {"head": […], …}. Other keys are ignored.
Vector read_json_answer(std::string_view text, const std::vector<Port>& outputs);
/// The JSON object among the other things that a one-shot program printed.
std::string_view find_json_answer(std::string_view output);

/// Where one output is found: an entry of [simulator.read].
struct OutputSource {
  Port port;
  std::string file;   ///< "-" is standard output
  std::string after;  ///< the table follows the last line that holds this text
  std::string column_name;
  size_t column = 0;  ///< from 1; with neither column, every number counts, row by row

  Vector read(std::string_view text) const;
};

/// Reads the outputs as `read` says.
std::unique_ptr<OutputReader> make_table_reader(const SimulatorSetup& setup);

}  // namespace retrodict::impl
