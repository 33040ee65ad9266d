#pragma once

// The complex FFT in up to three dimensions. Many lines are transformed side by side on the vector
// lanes, and those that padding leaves empty or unwanted are skipped.

#include <array>

#include "core/matrix.h"

namespace retrodict::impl {

/// Counts along three axes, the first fastest.
using Extents = std::array<size_t, 3>;
inline size_t volume_of(const Extents& extents) { return extents[0] * extents[1] * extents[2]; }

/// The least length that is no shorter, and has no prime factor above 5.
size_t fft_length(size_t least);

class Fft {
 public:
  /// Each must be an `fft_length`.
  explicit Fft(const Extents& extents);

  const Extents& extents() const { return extents_; }
  size_t size() const { return volume_of(extents_); }
  /// Of an array that is 0 outside the corner `filled`.
  void forward(Vector& re, Vector& im, const Extents& filled) const;
  /// Not divided by the size. Only the corner `wanted` comes out right.
  void backward(Vector& re, Vector& im, const Extents& wanted) const;
  /// A rough cost of either.
  double nanoseconds() const;

 private:
  struct Pass {
    size_t radix, count;
    Vector twiddles;
  };
  /// Along one axis, for the lines that lie within `corner` along the later axes.
  void transform(size_t axis, double* re, double* im, const Extents& corner) const;
  /// `width` lines, interleaved. Gives the half of `work` that then holds them.
  double* transform_lines(size_t axis, size_t width, double* work) const;

  Extents extents_;
  std::array<std::vector<Pass>, 3> passes_;
};

}  // namespace retrodict::impl
