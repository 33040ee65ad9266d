#pragma once

// PEST's instruction files, joined to a simulator's outputs.

#include "forward/simulator/model_files.h"

namespace retrodict::impl::pest {

/// The pairs that `instructions` lists; none where there is no such key.
std::vector<FilePair> instruction_pairs(const ConfigNode& table);

/// Reads the outputs by `instructions`, and gives each the names that `observations` lists for it.
std::unique_ptr<OutputReader> make_instruction_reader(const SimulatorSetup& setup);

}  // namespace retrodict::impl::pest
