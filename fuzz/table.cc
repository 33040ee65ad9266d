// The table reader either refuses a file or gives columns of one length.

#include "data/table.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  using namespace retrodict::impl;
  static const int descriptor = memfd_create("table", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes, size, 0) < 0) std::abort();
  const std::string file = "/proc/self/fd/" + std::to_string(descriptor);
  try {
    const Table table = read_table(file, {});
    for (const Column& column : table.columns) {
      if (std::max(column.numbers.size(), column.texts.size()) != table.lines.size()) std::abort();
    }
    read_matrix(file, {});
  } catch (const retrodict::InputError&) {
    return 0;
  }
  return 0;
}
