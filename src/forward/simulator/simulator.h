#pragma once

#include <filesystem>

#include "core/config_node.h"
#include "forward/forward_model.h"

namespace retrodict::impl {

/// A named input or output of a simulator. Its values are consecutive rows of a batch.
struct Port {
  std::string name;
  size_t size = 1;
  bool scalar = false;  ///< written as a number, not as a list of one
};

struct SimulatorSetup {
  ConfigNode table;  ///< [simulator], whose `inputs` and `outputs` have been read into the ports
  std::vector<Port> inputs, outputs;
  std::filesystem::path folder;   ///< of the problem file
  std::filesystem::path results;  ///< where the store lives; empty: in memory
  size_t workers = 1;
};

/// Checks the table. Nothing is started, loaded, contacted or written until the model is first
/// asked for its traits or a run.
std::shared_ptr<ForwardModel> make_simulator(const SimulatorSetup& setup);

/// Puts the store in front of a model that the caller supplies. `identity` says which model it
/// is: answers stored under another identity are neither used nor destroyed. The model is given
/// at most `batch` points at a time, from `workers` threads, and each such share is committed as
/// it ends.
std::shared_ptr<ForwardModel> with_store(std::shared_ptr<ForwardModel> model,
                                         const std::filesystem::path& results,
                                         const std::string& identity, size_t batch = 64,
                                         size_t workers = 1);

}  // namespace retrodict::impl
