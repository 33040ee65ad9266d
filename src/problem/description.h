#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "core/config_node.h"
#include "forward/simulator/simulator.h"

namespace retrodict::impl {

namespace petab {
struct Definition;
}

/// A continuous scalar distribution given by code. Each function fills `out` from `count` values,
/// and may be called from several threads.
struct CustomDistribution {
  using Function = std::function<void(const double* values, double* out, size_t count)>;
  double lower = -kInfinity, upper = kInfinity;
  Function log_density, cdf, survival;
  Function quantile, inverse_survival;
};

/// A problem as the user gave it, not yet checked.
struct Description {
  ConfigNode root;               ///< the tables of a problem file
  std::filesystem::path folder;  ///< what its paths are relative to
  /// Where set, it makes the model in place of [simulator]'s command, url or library.
  std::function<std::shared_ptr<ForwardModel>(const SimulatorSetup&)> make_model;
  bool model_is_stored = false;  ///< that model's runs may be kept on disk
  bool model_is_costly = false;  ///< CPU time is to be spent to save its runs
  /// Further families with no arguments: the name `a` is written "a()".
  std::map<std::string, CustomDistribution> distributions;
  std::shared_ptr<const petab::Definition> petab;  ///< once with_petab has read it
};

Description read_description(const std::filesystem::path& file);
/// `name` stands for the file in messages.
Description parse_description(std::string text, std::string name, std::filesystem::path folder);

/// Replaces a constant or an inline datum; `value` is in TOML, as in `--set x=[1,2]`.
void set_value(Description& description, const std::string& name, const std::string& value);
/// Replaces [data]'s file with one relative to the working directory.
void set_data_file(Description& description, const std::filesystem::path& file);

}  // namespace retrodict::impl
