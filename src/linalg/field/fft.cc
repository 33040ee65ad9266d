#include "linalg/field/fft.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "core/instruction_set.h"
#include "core/parallel.h"
#include "linalg/field/field_kernels.h"

namespace retrodict::impl {

RETRODICT_DECLARE_PER_SET(extern const FieldKernels kFieldKernels)

const FieldKernels& field_kernels() { return RETRODICT_FOR_SET(instruction_set(), kFieldKernels); }

namespace {

constexpr size_t kLinesAtOnce = 8;  // a cache line of each point
constexpr double kNanosecondsPerLevel = 0.3;

/// Lines that start `line_step` apart, whose points lie `point_step` apart.
struct Lines {
  size_t first, width, line_step, point_step, length;

  template <bool Gathers>
  void copy(double* array, double* buffer) const {
    for (size_t i = 0; i < length; ++i, buffer += width) {
      double* at = array + first + i * point_step;
      if (line_step == 1 && width == kLinesAtOnce) {
        std::memcpy(Gathers ? buffer : at, Gathers ? at : buffer, kLinesAtOnce * sizeof(double));
        continue;
      }
      for (size_t w = 0; w < width; ++w)
        (Gathers ? buffer[w] : at[w * line_step]) = Gathers ? at[w * line_step] : buffer[w];
    }
  }
};

}  // namespace

size_t fft_length(size_t least) {
  for (size_t length = std::max<size_t>(least, 1);; ++length) {
    size_t rest = length;
    for (const size_t prime : {2, 3, 5}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return length;
  }
}

Fft::Fft(const Extents& extents) : extents_(extents) {
  for (size_t axis = 0; axis < 3; ++axis) {
    for (size_t length = extents[axis]; length > 1;) {
      const size_t radix = length % 4 == 0 ? 4 : length % 5 == 0 ? 5 : length % 3 == 0 ? 3 : 2;
      assert(length % radix == 0);
      Pass& pass = passes_[axis].emplace_back(Pass{radix, length / radix});
      for (size_t p = 0; p < pass.count; ++p) {
        for (size_t k = 1; k < radix; ++k) {
          const double angle = -2 * std::numbers::pi * static_cast<double>(p * k) / length;
          pass.twiddles.insert(pass.twiddles.end(), {std::cos(angle), std::sin(angle)});
        }
      }
      length /= radix;
    }
  }
}

double Fft::nanoseconds() const { return kNanosecondsPerLevel * size() * std::log2(size() + 1); }

double* Fft::transform_lines(size_t axis, size_t width, double* work) const {
  const size_t part = extents_[axis] * width;
  double *from = work, *to = work + 2 * part;
  size_t run = width;
  const FieldKernels& kernels = field_kernels();
  for (const Pass& pass : passes_[axis]) {
    kernels.fft_pass(
        {pass.radix, pass.count, run, from, from + part, to, to + part, pass.twiddles.data()});
    run *= pass.radix;
    std::swap(from, to);
  }
  return from;
}

void Fft::transform(size_t axis, double* re, double* im, const Extents& corner) const {
  const size_t length = extents_[axis], plane = extents_[0] * extents_[1];
  if (length == 1) return;
  const size_t neighbours = axis == 0 ? corner[1] : axis == 1 ? extents_[0] : plane;
  const size_t line_step = axis == 0 ? extents_[0] : 1;
  const size_t point_step = axis == 0 ? 1 : axis == 1 ? extents_[0] : plane;
  const size_t bundles = (neighbours + kLinesAtOnce - 1) / kLinesAtOnce;
  const double cost = kNanosecondsPerLevel * kLinesAtOnce * length * std::log2(length);
  parallel_ranges(bundles * (axis == 2 ? 1 : corner[2]), cost, [&](size_t first, size_t last) {
    Vector work(4 * length * std::min(kLinesAtOnce, neighbours));
    for (size_t task = first; task < last; ++task) {
      const size_t line = task % bundles * kLinesAtOnce;
      const Lines lines{task / bundles * plane + line * line_step,
                        std::min(kLinesAtOnce, neighbours - line), line_step, point_step, length};
      const size_t part = length * lines.width;
      lines.copy<true>(re, work.data());
      lines.copy<true>(im, work.data() + part);
      double* result = transform_lines(axis, lines.width, work.data());
      lines.copy<false>(re, result);
      lines.copy<false>(im, result + part);
    }
  });
}

void Fft::forward(Vector& re, Vector& im, const Extents& filled) const {
  assert(re.size() == size() && im.size() == size());
  for (size_t axis = 0; axis < 3; ++axis) transform(axis, re.data(), im.data(), filled);
}

// Swapping the real and imaginary parts turns one direction into the other.
void Fft::backward(Vector& re, Vector& im, const Extents& wanted) const {
  assert(re.size() == size() && im.size() == size());
  for (size_t axis = 3; axis-- > 0;) transform(axis, im.data(), re.data(), wanted);
}

}  // namespace retrodict::impl
