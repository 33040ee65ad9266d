#include "linalg/field/iterative/preconditioner.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {

KernelPreconditioner::KernelPreconditioner(const FieldPrior& prior, const FieldLayout& layout,
                                           const Kernel& kernel, double scale,
                                           const LinearMap& root)
    : prior_(prior), layout_(layout), kernel_(kernel), scale_(scale), root_(root) {
  if (root.sparse()->values.size() > root.rows() && StencilCovariance::suits(layout, kernel))
    stencils_.emplace(layout, kernel, *root.sparse());
}

double KernelPreconditioner::nanoseconds() const {
  const double entries = 1.0 * root_.sparse()->values.size() / root_.rows();
  return kVecchiaEntriesPerDatum * root_.rows() *
         (stencils_ ? stencils_->nanoseconds() : 2 * kCovarianceNanoseconds * entries * entries);
}

Matrix KernelPreconditioner::block(const Indices& rows) const {
  if (!stencils_) return prior_.lower_covariance(root_.pick_rows(rows));
  const Vector scales = pick(root_.scales(), rows);
  Matrix lower(rows.size(), rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t j = 0; j <= i; ++j)
      lower(i, j) = scale_ * scales[i] * scales[j] * (*stencils_)(rows[i], rows[j]);
  }
  return lower;
}

// A datum lies at the centre of the elements that it sees.
Matrix KernelPreconditioner::places(const Vector& units) const {
  const SparsePattern& pattern = *root_.sparse()->pattern;
  Matrix centres(units.size(), pattern.rows());
  for (size_t d = 0; d < units.size(); ++d) {
    for (size_t i = 0; i < pattern.rows(); ++i) {
      const size_t first = pattern.starts[i], last = pattern.starts[i + 1];
      for (size_t p = first; p < last; ++p) centres(d, i) += layout_.points(d, pattern.columns[p]);
      centres(d, i) /= std::max<size_t>(last - first, 1) * units[d];
    }
  }
  return centres;
}

std::optional<VecchiaFactor> KernelPreconditioner::factor(std::uint64_t layout_digest,
                                                          Memo& memo) const {
  // Powers of two, so that the groups seldom change while lengths are tuned.
  const Vector& lengths = kernel_.terms[0].lengths;
  Vector units;
  for (const double length : lengths)
    units.push_back(std::exp2(std::round(std::log2(length / lengths[0]))));
  return VecchiaFactor::of(
      memo.get<VecchiaGroups>(
          digest_of(units, digest_of({layout_digest, root_.sparse()->pattern->digest()})),
          [&] { return std::make_shared<VecchiaGroups>(vecchia_groups(places(units))); }),
      [&](const Indices& rows) { return block(rows); });
}

}  // namespace retrodict::impl
