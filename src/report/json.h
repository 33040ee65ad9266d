#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace retrodict::impl {

/// Keeps its keys in order, and writes a number that is not finite as null.
using Json = nlohmann::ordered_json;

inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace retrodict::impl
