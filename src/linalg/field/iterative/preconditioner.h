#pragma once

#include "linalg/field/field_prior.h"
#include "linalg/field/iterative/stencil_covariance.h"
#include "linalg/field/iterative/vecchia.h"
#include "linalg/field/memo.h"

namespace retrodict::impl {

/// Makes Vecchia's factor for data that see a field under a kernel through a sparse map.
class KernelPreconditioner {
 public:
  /// The prior's covariance is `scale` times that of the kernel. All must outlive it.
  KernelPreconditioner(const FieldPrior& prior, const FieldLayout& layout, const Kernel& kernel,
                       double scale, const LinearMap& root);

  /// A rough cost of the entries of S that the factor takes.
  double nanoseconds() const;
  /// `layout_digest` stands for the layout in the memo.
  std::optional<VecchiaFactor> factor(std::uint64_t layout_digest, Memo& memo) const;

 private:
  Matrix block(const Indices& rows) const;
  Matrix places(const Vector& units) const;

  const FieldPrior& prior_;
  const FieldLayout& layout_;
  const Kernel& kernel_;
  double scale_;
  const LinearMap& root_;
  std::optional<StencilCovariance> stencils_;
};

}  // namespace retrodict::impl
