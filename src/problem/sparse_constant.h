#pragma once

#include "problem/sources.h"

namespace retrodict::impl {

/// Whether a table of [constants] lists a sparse matrix's entries, or names a Matrix Market file.
bool is_sparse_constant(const ConfigNode& entry);
/// `file` is the one that it names, if any. Throws InputError.
Datum read_sparse_constant(const ConfigNode& entry, const std::filesystem::path& file);

}  // namespace retrodict::impl
