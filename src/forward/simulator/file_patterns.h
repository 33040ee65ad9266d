#pragma once

#include "forward/simulator/simulator.h"

namespace retrodict::impl {

/// Replaces the shell patterns in `files` and `ignore_files` by the names that they match, so that
/// the store, the runs' folders and the ranks all see one list.
void expand_file_patterns(SimulatorSetup& setup);

}  // namespace retrodict::impl
