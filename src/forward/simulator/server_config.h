#pragma once

#include "core/config_node.h"

namespace retrodict::impl {

/// The `config` of an UM-Bridge model.
struct ServerConfig {
  /// `config` is a table, or the text of a JSON object.
  explicit ServerConfig(const ConfigNode& config);

  std::string json;  ///< as it is sent
  /// As the store knows it. Stores hold this, so it stays the same for the same values.
  std::string identity;
};

}  // namespace retrodict::impl
