#pragma once

#include <filesystem>
#include <variant>

#include "core/source_location.h"
#include "linalg/sparse_matrix.h"

namespace retrodict::impl {

/// A real, integer or pattern matrix in Matrix Market's format: sparse from `coordinate`, and dense
/// from `array`. `named_at` is where the user named the file. Throws InputError.
std::variant<SparseMatrix, Matrix> read_matrix_market(const std::filesystem::path& file,
                                                      const SourceLocation& named_at);

}  // namespace retrodict::impl
