// The Matrix Market reader either refuses a file, or gives a matrix whose entries lie within it.

#include "data/matrix_market.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "retrodict/error.h"

namespace retrodict::impl {
namespace {

bool is_sound(const SparseMatrix& matrix) {
  const auto& [cols, starts, columns] = *matrix.pattern;
  if (starts.back() != columns.size() || matrix.values.size() != columns.size()) return false;
  for (size_t row = 0; row + 1 < starts.size(); ++row) {
    for (size_t p = starts[row]; p < starts[row + 1]; ++p) {
      if (columns[p] >= cols || (p > starts[row] && columns[p] <= columns[p - 1])) return false;
    }
  }
  return !columns.empty() && std::ranges::is_sorted(starts);
}

}  // namespace
}  // namespace retrodict::impl

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  using namespace retrodict::impl;
  static const int descriptor = memfd_create("matrix", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes, size, 0) < 0) std::abort();
  try {
    const auto read = read_matrix_market("/proc/self/fd/" + std::to_string(descriptor), {});
    if (const auto* sparse = std::get_if<SparseMatrix>(&read); sparse && !is_sound(*sparse))
      std::abort();
  } catch (const retrodict::InputError&) {
    return 0;
  }
  return 0;
}
