// The table reader either refuses a file or gives columns of one length.

#include "data/table.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <functional>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  using namespace retrodict::impl;
  static const int descriptor = memfd_create("table", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes, size, 0) < 0) std::abort();
  const std::string file = "/proc/self/fd/" + std::to_string(descriptor);
  const auto check_table = [&](const Usage& usage) {
    const Table table = read_table(file, {}, usage);
    for (const Column& column : table.columns) {
      if (std::max(column.numbers.size(), column.texts.size()) != table.lines.size()) std::abort();
    }
  };
  const std::function<void()> readers[] = {
      [&] { check_table({}); },
      [&] { check_table({.names = {"x", "y", "t", "column3"}, .labels = {"x"}}); },
      [&] { list_tables(file, {}); }, [&] { read_matrix(file, {}); }};
  for (const auto& read : readers) {
    try {
      read();
    } catch (const retrodict::InputError&) {
      continue;
    }
  }
  return 0;
}
