#pragma once

#include <span>
#include <string_view>

namespace retrodict::impl {

/// The texts are fmt strings over a Diagnostic's facts.
struct Wording {
  std::string_view code, cause;
  std::string_view finding;
  std::string_view remedy;
  std::string_view methods;  ///< that may do better, separated by spaces
};

std::span<const Wording> wordings();

}  // namespace retrodict::impl
