#pragma once

#include <cstddef>
#include <functional>

namespace retrodict::impl {

std::size_t core_count();

/// Runs `work`, letting the parallel loops inside it use `threads` threads.
void with_threads(std::size_t threads, const std::function<void()>& work);

/// Calls body(first, last) on ranges that cover 0 … count. `nanoseconds` is a rough cost of one
/// item: a loop too short to repay waking a thread runs in place. The split varies from run to
/// run, so nothing computed may depend on it.
void parallel_ranges(std::size_t count, double nanoseconds,
                     const std::function<void(std::size_t, std::size_t)>& body);

/// Calls body(index) for each of 0 … count − 1, likewise.
void parallel_for(std::size_t count, double nanoseconds,
                  const std::function<void(std::size_t)>& body);

}  // namespace retrodict::impl
