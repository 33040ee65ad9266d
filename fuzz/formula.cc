// Any text, as a model's formula or as a prior, is either refused or can be evaluated.

#include <cstdint>

#include "exercise.h"

namespace {

constexpr const char* kProblem = R"toml(
data = { x = [1, 2, 3], y = [2, 4, 5] }
constants = { m = [[2, 1, 0], [1, 2, 0], [0, 0, 1]] }
likelihood = { y = "normal(f + a + b + v, 1)" }
model = { f = "0" }
prior = { a = "normal(0, 1)", b = "gamma(2, 1)", v = { dist = "normal(0, 1)", size = 3 } }
)toml";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  using namespace retrodict::impl;
  static const Description clean = parse_description(kProblem, "fuzz.toml", ".");
  for (const auto& [table, key] : {std::pair{"model", "f"}, {"prior", "a"}}) {
    Description description = clean;
    ConfigNode section = clean.root.at(table);
    section.set(key, ConfigNode::of_text({bytes, bytes + size}));
    description.root.set(table, section);
    try {
      exercise(description);
    } catch (const retrodict::InputError&) {
      continue;
    }
  }
  return 0;
}
