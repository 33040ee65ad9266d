#pragma once

#include "linalg/field/field_prior.h"
#include "linalg/field/memo.h"

namespace retrodict::impl {

/// The field whose precision is `scale` times the symmetric part of `matrix`. Null where that is
/// not positive definite to working precision. The memo must outlive the prior. Throws InputError
/// where a factor would pass the limit on size.
FieldPriorPtr precision_prior(SparseMatrix matrix, double scale, Memo& memo);

}  // namespace retrodict::impl
