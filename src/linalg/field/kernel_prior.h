#pragma once

#include "linalg/field/field_prior.h"
#include "linalg/field/kernel.h"
#include "linalg/field/memo.h"

namespace retrodict::impl {

/// The most points that lie on no grid: a product with their covariance takes every pair.
inline constexpr size_t kMostScatteredPoints = 20'000;

/// Null where the kernel is not valid. `layout_digest` stands for the layout in the memo, which
/// must outlive the prior.
FieldPriorPtr kernel_prior(std::shared_ptr<const FieldLayout> layout, std::uint64_t layout_digest,
                           Kernel kernel, Memo& memo);

}  // namespace retrodict::impl
