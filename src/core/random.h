#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/matrix.h"

namespace retrodict::impl {

/// A counter-based random stream (Philox). Streams are addressed: `child` gives the same stream
/// for the same name however much the parent has drawn, so results do not depend on the order in
/// which threads work, and a run can be replayed.
class Random {
 public:
  explicit Random(std::uint64_t seed) : key_{seed, 0} {}
  Random child(std::uint64_t index) const;
  Random child(std::string_view name) const;

  std::uint64_t bits();
  /// In the open interval (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }
  /// One of 0 … count − 1.
  size_t below(size_t count) { return static_cast<size_t>(uniform() * count); }
  double normal();
  /// With unit scale.
  double gamma(double shape);

  Vector uniforms(size_t count);
  Vector normals(size_t count);
  Matrix normals(size_t rows, size_t cols) { return {rows, cols, normals(rows * cols)}; }
  Indices permutation(size_t count);

 private:
  std::array<std::uint64_t, 2> key_;
  std::array<std::uint64_t, 4> block_{};
  std::uint64_t drawn_ = 0;
};

}  // namespace retrodict::impl
