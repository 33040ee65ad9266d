#pragma once

#include <cstdint>
#include <memory>

#include "core/matrix.h"

namespace retrodict::impl {

/// Where a sparse matrix has entries, by rows. The columns rise within each row.
struct SparsePattern {
  size_t cols = 0;
  Indices starts{0};  ///< of each row in `columns`, and then the end
  std::vector<std::uint32_t> columns;

  static SparsePattern identity(size_t size);
  size_t rows() const { return starts.size() - 1; }
  size_t entries() const { return columns.size(); }
  /// The row of each entry.
  Indices entry_rows() const;
  std::uint64_t digest() const;
  bool operator==(const SparsePattern&) const = default;
};
using PatternPtr = std::shared_ptr<const SparsePattern>;

/// The pattern that holds entries which are listed in any order, perhaps repeatedly.
struct Assembly {
  PatternPtr pattern;
  Indices places;  ///< of each listed entry in it
};
Assembly assemble_pattern(size_t rows, size_t cols, const Indices& entry_rows,
                          const Indices& entry_columns);

struct SparseMatrix {
  PatternPtr pattern;
  Vector values;

  /// Entries that are listed again are added up.
  static SparseMatrix from_entries(size_t rows, size_t cols, const Indices& entry_rows,
                                   const Indices& entry_columns, const Vector& entry_values);
  std::uint64_t digest() const;
};

SparseMatrix transpose(const SparseMatrix& a);
/// The lower triangle of aᵀ diag(scales)² a.
SparseMatrix lower_gram(const SparseMatrix& a, const Vector& scales);

/// A hash of some numbers, and of what came before them.
std::uint64_t digest_of(std::span<const double> numbers, std::uint64_t before = 0);
std::uint64_t digest_of(std::initializer_list<std::uint64_t> words);

}  // namespace retrodict::impl
