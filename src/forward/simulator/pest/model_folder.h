#pragma once

// PEST runs a model through the shell, in the control file's folder. Here a run has neither.

#include <set>

#include "forward/simulator/pest/control_file.h"

namespace retrodict::impl::pest {

/// The control file's commands as a simulator's `command`.
std::vector<std::string> command_words(const ControlFile& control,
                                       const std::filesystem::path& folder);

/// A simulator's `files`: all that is in the folder, less `others`, PEST's own files and what each
/// run makes anew. Many files of one kind become a pattern.
std::vector<std::string> files_to_copy(const ControlFile& control,
                                       const std::filesystem::path& control_file,
                                       std::set<std::string> others);

}  // namespace retrodict::impl::pest
