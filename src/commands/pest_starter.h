#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace retrodict::impl {

/// A PEST control file, restated as a problem file and a table of its observations.
struct PestStarter {
  std::string problem, observations;
  std::vector<std::string> unsupported;  ///< what was left out, each as a phrase
};

/// Where the table of observations is to be saved.
std::filesystem::path pest_observations_file(std::filesystem::path problem);

/// For a `problem` in the folder of the control file.
PestStarter pest_starter(const std::filesystem::path& file, const std::filesystem::path& problem);

}  // namespace retrodict::impl
