#pragma once

#include <cstddef>

namespace retrodict::impl {

/// How many of the workers can each hold so many open files; at least 1. Raises the process's soft
/// limit where that is needed and allowed.
size_t workers_within_file_limit(size_t workers, size_t files_each);

}  // namespace retrodict::impl
