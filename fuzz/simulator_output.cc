// Whatever a simulator prints is either unreadable or gives as many numbers as were declared.

#include <cstdint>
#include <cstdlib>

#include "forward/simulator/outputs.h"

namespace {

template <class Reader>
void expect_count(size_t count, Reader read) {
  try {
    if (read().size() != count) std::abort();
  } catch (const retrodict::impl::UnreadableOutput&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  using namespace retrodict::impl;
  const std::string_view text(reinterpret_cast<const char*>(bytes), size);
  const Port head{"head", 2}, flow{"flow", 1, true};
  expect_count(3, [&] { return read_json_answer(find_json_answer(text), {head, flow}); });
  for (const OutputSource& source : {OutputSource{.port = head},
                                     {.port = head, .after = "RESULTS", .column = 2},
                                     {.port = head, .column_name = "head"}}) {
    expect_count(2, [&] { return source.read(text); });
  }
  return 0;
}
