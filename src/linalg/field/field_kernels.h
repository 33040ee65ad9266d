#pragma once

#include <cstddef>

namespace retrodict::impl {

/// A correlation as a function of distance over length.
enum class Correlation { rbf, matern12, matern32, matern52 };

/// One pass of Stockham's self-sorting FFT over `radix × count` points, each a run of doubles that
/// are transformed side by side.
struct FftPass {
  std::size_t radix, count, run;
  const double *re, *im;
  double *out_re, *out_im;
  /// For each of `count` butterflies, the real and imaginary parts of radix − 1 factors.
  const double* twiddles;
};

/// The vector kernels of one instruction set.
struct FieldKernels {
  void (*fft_pass)(const FftPass& pass);
  /// out[i] += variance × correlation, from the squares of distance over length.
  void (*add_covariances)(Correlation shape, double variance, const double* squares, double* out,
                          std::size_t count);
  /// squares[i] += ((x[i] − centre) × factor)²
  void (*add_squares)(const double* x, double centre, double factor, double* squares,
                      std::size_t count);
};

/// Those of the current instruction set.
const FieldKernels& field_kernels();

}  // namespace retrodict::impl
