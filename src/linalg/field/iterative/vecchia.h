#pragma once

// Vecchia's approximation in groups (Schäfer, Katzfuss and Owhadi 2021). The data are ordered from
// coarse to fine, and each group is regressed on its nearest earlier neighbours. That gives a
// sparse triangular G for which G S Gᵀ is near I, and has exactly I's diagonal.

#include <functional>
#include <memory>
#include <optional>

#include "core/matrix.h"

namespace retrodict::impl {

struct VecchiaGroup {
  Indices members;  ///< its neighbours, and then its own
  size_t own = 0;
};
using VecchiaGroups = std::vector<VecchiaGroup>;

/// `places` has a column for each datum.
VecchiaGroups vecchia_groups(const Matrix& places);
/// The entries of S that a factor takes for each datum.
inline constexpr double kVecchiaEntriesPerDatum = 1500;

class VecchiaFactor {
 public:
  /// Gives the lower triangle of S − I among some data.
  using Block = std::function<Matrix(const Indices&)>;
  /// Nothing where a block is not positive definite.
  static std::optional<VecchiaFactor> of(std::shared_ptr<const VecchiaGroups> groups,
                                         const Block& block);

  /// Of (Gᵀ G)⁻¹, which stands for S.
  double log_determinant() const;
  /// G z, or Gᵀ z, for each row z.
  Matrix apply(const Matrix& data, bool transposed) const;
  /// Rough costs: of making it, the blocks aside, and of applying it to one row of a batch.
  double making_nanoseconds() const;
  double nanoseconds() const;

 private:
  Matrix apply_to_columns(const Matrix& columns, bool transposed) const;

  std::shared_ptr<const VecchiaGroups> groups_;
  std::vector<Matrix> weights_;  ///< a group's rows of G, as columns over its members
};

}  // namespace retrodict::impl
