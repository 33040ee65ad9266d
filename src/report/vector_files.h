#pragma once

// The folder of long vectors and fields, in NumPy's format (docs/results.md).

#include <functional>
#include <optional>
#include <string_view>

#include "contract/result.h"

namespace retrodict::impl {

inline constexpr std::string_view kVectorFolder = "vectors";

/// Relative to the results folder; empty where the vector has no such part.
struct VectorPaths {
  std::string statistics, draws, labels;
};
/// `candidate` is a position among them, or none for their average.
VectorPaths paths_of(const VectorSummary& vector, std::optional<size_t> candidate);

struct VectorFile {
  std::string path;
  /// Hands the file to its argument, piece by piece.
  std::function<void(const std::function<void(std::string_view)>&)> stream;
};
/// They refer to the result.
std::vector<VectorFile> vector_files(const Result& result);

/// Whether retrodict wrote a file in that folder whose first 128 bytes are these.
bool is_own_vector_file(std::string_view opening);

}  // namespace retrodict::impl
