// A problem file is either refused with an InputError or can be evaluated.

#include <cstdint>

#include "exercise.h"

namespace {

using retrodict::impl::ConfigNode;

/// A fuzzed problem must not start programs or read files.
bool reaches_outside(const ConfigNode& entry) {
  for (const ConfigNode& child : entry.children) {
    if (child.key == "simulator" || child.key == "file" || reaches_outside(child)) return true;
  }
  return false;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  using namespace retrodict::impl;
  try {
    const Description description = parse_description({bytes, bytes + size}, "fuzz.toml", ".");
    if (!reaches_outside(description.root)) exercise(description);
  } catch (const retrodict::InputError&) {
    return 0;
  }
  return 0;
}
