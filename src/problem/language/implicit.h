#pragma once

// Sparse matrices and kernels, which stay unformed through the operations that allow it.

#include "distributions/field_law.h"
#include "problem/language/functions.h"

namespace retrodict::impl {

/// Matrices with no more rows are formed at once.
inline constexpr size_t kMostFormedRows = 200;

Operand implicit_operand(ImplicitMatrix matrix);
/// Null where it is not of that form.
const SparseNode* sparse_of(const Operand& value);
const KernelNode* kernel_of(const Operand& value);

/// With a node. Throws InputError if that would be too large.
Operand formed(Operand value, const SourceLocation& place);

/// As `combine`, for operands that may be implicit.
Operand combine_implicit(const std::string& symbol, const Operand& a, const Operand& b,
                         const SourceLocation& place, Graph& graph);

/// The kernels, `grid` and `kron`.
std::vector<Function> field_functions();

}  // namespace retrodict::impl
