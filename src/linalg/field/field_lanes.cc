#include "core/lanes.h"
#include "linalg/field/field_kernels.h"

namespace retrodict::impl::RETRODICT_LANES {
namespace {

struct Complex {
  Pack re, im;
};
Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
Complex operator*(double factor, Complex a) { return {factor * a.re, factor * a.im}; }
Complex times_minus_i(Complex a) { return {a.im, -a.re}; }

/// The discrete Fourier transform of `Radix` points, in place.
template <size_t Radix>
[[gnu::always_inline]] inline void butterfly(Complex* x) {
  if constexpr (Radix == 2) {
    const Complex gap = x[0] - x[1];
    x[0] = x[0] + x[1];
    x[1] = gap;
  } else if constexpr (Radix == 3) {
    constexpr double kSin = 0.86602540378443864676;
    const Complex both = x[1] + x[2], middle = x[0] - 0.5 * both;
    const Complex side = times_minus_i(kSin * (x[1] - x[2]));
    x[0] = x[0] + both;
    x[1] = middle + side;
    x[2] = middle - side;
  } else if constexpr (Radix == 4) {
    const Complex even = x[0] + x[2], even_gap = x[0] - x[2];
    const Complex odd = x[1] + x[3], odd_gap = times_minus_i(x[1] - x[3]);
    x[0] = even + odd;
    x[1] = even_gap + odd_gap;
    x[2] = even - odd;
    x[3] = even_gap - odd_gap;
  } else {
    constexpr double kCos1 = 0.30901699437494742410, kCos2 = -0.80901699437494742410;
    constexpr double kSin1 = 0.95105651629515357212, kSin2 = 0.58778525229247312917;
    const Complex outer = x[1] + x[4], inner = x[2] + x[3];
    const Complex outer_gap = x[1] - x[4], inner_gap = x[2] - x[3];
    const Complex first = x[0] + kCos1 * outer + kCos2 * inner;
    const Complex second = x[0] + kCos2 * outer + kCos1 * inner;
    const Complex first_side = times_minus_i(kSin1 * outer_gap + kSin2 * inner_gap);
    const Complex second_side = times_minus_i(kSin2 * outer_gap - kSin1 * inner_gap);
    x[0] = x[0] + outer + inner;
    x[1] = first + first_side;
    x[2] = second + second_side;
    x[3] = second - second_side;
    x[4] = first - first_side;
  }
}

template <size_t Radix, bool WholePacks>
void run_pass(const FftPass& given) {
  const FftPass pass = given;
  for (size_t p = 0; p < pass.count; ++p) {
    const double* factors = pass.twiddles + 2 * (Radix - 1) * p;
    for (size_t q = 0; q < pass.run; q += kLanes) {
      const size_t left = WholePacks ? kLanes : pass.run - q;
      Complex x[Radix];
#pragma GCC unroll 5
      for (size_t k = 0; k < Radix; ++k) {
        const size_t at = q + pass.run * (p + k * pass.count);
        x[k] = {load(pass.re + at, left), load(pass.im + at, left)};
      }
      butterfly<Radix>(x);
#pragma GCC unroll 5
      for (size_t k = 0; k < Radix; ++k) {
        const size_t at = q + pass.run * (Radix * p + k);
        Complex y = x[k];
        if (k > 0) {
          const Pack re = splat(factors[2 * k - 2]), im = splat(factors[2 * k - 1]);
          y = {multiply_add(y.re, re, -y.im * im), multiply_add(y.re, im, y.im * re)};
        }
        store(pass.out_re + at, y.re, left);
        store(pass.out_im + at, y.im, left);
      }
    }
  }
}

template <size_t Radix>
void run_pass(const FftPass& pass) {
  if (pass.run % kLanes == 0) return run_pass<Radix, true>(pass);
  run_pass<Radix, false>(pass);
}

void fft_pass(const FftPass& pass) {
  if (pass.radix == 4) return run_pass<4>(pass);
  if (pass.radix == 2) return run_pass<2>(pass);
  if (pass.radix == 3) return run_pass<3>(pass);
  run_pass<5>(pass);
}

/// e⁻ˣ, but no less than 10⁻¹⁰⁰: products of smaller numbers turn subnormal, and slow.
Pack decay(Pack x) {
  constexpr double kMost = 230;
  return exp(x > kMost ? splat(-kMost) : -x);
}

Pack correlation(Correlation shape, Pack square) {
  constexpr double kMostSquare = 1e6;  // so that an infinite distance has no correlation
  square = square > kMostSquare ? splat(kMostSquare) : square;
  if (shape == Correlation::rbf) return decay(0.5 * square);
  if (shape == Correlation::matern12) return decay(sqrt(square));
  const Pack r = sqrt((shape == Correlation::matern32 ? 3.0 : 5.0) * square);
  return (shape == Correlation::matern32 ? 1 + r : 1 + r + (5.0 / 3) * square) * decay(r);
}

void add_covariances(Correlation shape, double variance, const double* squares, double* out,
                     size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Pack value = variance * correlation(shape, load(squares + i, count - i));
    store(out + i, load(out + i, count - i) + value, count - i);
  }
}

void add_squares(const double* x, double centre, double factor, double* squares, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Pack gap = (load(x + i, count - i) - centre) * factor;
    store(squares + i, load(squares + i, count - i) + gap * gap, count - i);
  }
}

}  // namespace

extern const FieldKernels kFieldKernels{fft_pass, add_covariances, add_squares};

}  // namespace retrodict::impl::RETRODICT_LANES
