#pragma once

// The vector type and its functions, for *_lanes.cc files only. The build compiles each such file
// once per instruction set, with RETRODICT_LANES naming the namespace. They must call no inline
// function from outside that namespace (so no std:: container or algorithm): the linker could
// keep its AVX-512 copy for the whole program.

#include <cmath>
#include <cstddef>
#include <cstring>

#ifdef RETRODICT_LANES
#include <immintrin.h>
#define RETRODICT_WIDE
#else
#define RETRODICT_LANES baseline
#endif

namespace retrodict::impl::RETRODICT_LANES {

using std::size_t;

#if !defined(RETRODICT_WIDE)
inline constexpr size_t kLanes = 2;
#elif defined(__AVX512F__)
inline constexpr size_t kLanes = 8;
#define RETRODICT_SLEEF(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#else
inline constexpr size_t kLanes = 4;
#define RETRODICT_SLEEF(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#endif

using Pack = double __attribute__((vector_size(8 * kLanes)));
// NOLINTNEXTLINE(modernize-use-using): Clang lowers an alignment only in a typedef
typedef double UnalignedPack __attribute__((vector_size(8 * kLanes), aligned(8)));

inline Pack load(const double* from) { return *reinterpret_cast<const UnalignedPack*>(from); }
inline void store(double* to, Pack value) { *reinterpret_cast<UnalignedPack*>(to) = value; }
inline Pack splat(double value) { return value - Pack{}; }

/// The first `count` lanes; the others read as zero and are not written.
inline Pack load(const double* from, size_t count) {
  if (count >= kLanes) return load(from);
#if defined(RETRODICT_WIDE) && defined(__AVX512F__)
  return _mm512_maskz_loadu_pd((1U << count) - 1, from);
#else
  Pack value{};
  for (size_t i = 0; i < count; ++i) value[i] = from[i];
  return value;
#endif
}

inline void store(double* to, Pack value, size_t count) {
  if (count >= kLanes) return store(to, value);
#if defined(RETRODICT_WIDE) && defined(__AVX512F__)
  _mm512_mask_storeu_pd(to, (1U << count) - 1, value);
#else
  for (size_t i = 0; i < count; ++i) to[i] = value[i];
#endif
}

inline double lane_sum(Pack value) {
  double total = 0;
  for (size_t i = 0; i < kLanes; ++i) total += value[i];
  return total;
}

template <class Function>
Pack each_lane(Pack x, Function function) {
  for (size_t i = 0; i < kLanes; ++i) x[i] = function(x[i]);
  return x;
}

inline Pack abs(Pack x) {
  return each_lane(x, [](double v) { return __builtin_fabs(v); });
}

#if !defined(RETRODICT_WIDE)
inline Pack multiply_add(Pack a, Pack b, Pack c) { return a * b + c; }
inline Pack sqrt(Pack x) {
  return each_lane(x, [](double v) { return __builtin_sqrt(v); });
}
inline Pack floor(Pack x) {
  return each_lane(x, [](double v) { return ::floor(v); });
}
#elif defined(__AVX512F__)
inline Pack multiply_add(Pack a, Pack b, Pack c) { return _mm512_fmadd_pd(a, b, c); }
inline Pack sqrt(Pack x) { return _mm512_maskz_sqrt_pd(0xff, x); }
inline Pack floor(Pack x) { return _mm512_maskz_roundscale_pd(0xff, x, _MM_FROUND_FLOOR); }
#else
inline Pack multiply_add(Pack a, Pack b, Pack c) { return _mm256_fmadd_pd(a, b, c); }
inline Pack sqrt(Pack x) { return _mm256_sqrt_pd(x); }
inline Pack floor(Pack x) { return _mm256_floor_pd(x); }
#endif

// SLEEF serves the wide sets; on the baseline, scalar libm is quicker.
#ifdef RETRODICT_WIDE
#define RETRODICT_UNARY(name, accuracy)                  \
  extern "C" Pack RETRODICT_SLEEF(name, accuracy)(Pack); \
  inline Pack name(Pack x) { return RETRODICT_SLEEF(name, accuracy)(x); }
#define RETRODICT_BINARY(name, accuracy)                       \
  extern "C" Pack RETRODICT_SLEEF(name, accuracy)(Pack, Pack); \
  inline Pack name(Pack x, Pack y) { return RETRODICT_SLEEF(name, accuracy)(x, y); }
#else
#define RETRODICT_UNARY(name, accuracy) \
  inline Pack name(Pack x) { return Pack{::name(x[0]), ::name(x[1])}; }
#define RETRODICT_BINARY(name, accuracy) \
  inline Pack name(Pack x, Pack y) { return Pack{::name(x[0], y[0]), ::name(x[1], y[1])}; }
#endif

RETRODICT_UNARY(exp, u10)
RETRODICT_UNARY(expm1, u10)
RETRODICT_UNARY(log, u35)
RETRODICT_UNARY(log10, u10)
RETRODICT_UNARY(log1p, u10)
RETRODICT_UNARY(sin, u35)
RETRODICT_UNARY(cos, u35)
RETRODICT_UNARY(tan, u10)
RETRODICT_UNARY(asin, u10)
RETRODICT_UNARY(acos, u10)
RETRODICT_UNARY(atan, u10)
RETRODICT_UNARY(sinh, u10)
RETRODICT_UNARY(cosh, u10)
RETRODICT_UNARY(tanh, u10)
RETRODICT_UNARY(erf, u10)
RETRODICT_UNARY(erfc, u15)
RETRODICT_BINARY(pow, u10)
RETRODICT_BINARY(atan2, u10)

}  // namespace retrodict::impl::RETRODICT_LANES
