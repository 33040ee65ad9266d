#include "forward/simulator/open_files.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

namespace retrodict::impl {
namespace {

constexpr size_t kSpareFiles = 32;  // for the store, the results and plug-ins
// Candidates with inputs of other sizes have workers of their own. The hard limit itself may be a
// billion, and some programs that inherit it try to close every file up to it.
constexpr size_t kRoomForPools = 4;

size_t open_file_count() {
  std::error_code ignored;
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored));
}

}  // namespace

size_t workers_within_file_limit(size_t workers, size_t files_each) {
  rlimit limit{};
  if (files_each == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0) return workers;
  const size_t taken = open_file_count() + kSpareFiles;
  const rlimit wanted{std::min(taken + kRoomForPools * workers * files_each, limit.rlim_max),
                      limit.rlim_max};
  if (wanted.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &wanted) == 0) limit = wanted;
  const size_t free = limit.rlim_cur - std::min(taken, limit.rlim_cur);
  return std::clamp<size_t>(free / files_each, 1, workers);
}

}  // namespace retrodict::impl
