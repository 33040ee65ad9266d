#include "core/lanes.h"
#include "core/vector_kernels.h"

namespace retrodict::impl::RETRODICT_LANES {
namespace {

template <Pack (*Function)(Pack)>
void map_in_place(double* values, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    store(values + i, Function(load(values + i, count - i)), count - i);
  }
}

double sum_array(const double* a, size_t count) {
  Pack total{};
  for (size_t i = 0; i < count; i += kLanes) total += load(a + i, count - i);
  return lane_sum(total);
}

double dot_arrays(const double* a, const double* b, size_t count) {
  if (count < 4) {
    double total = 0;
    for (size_t i = 0; i < count; ++i) total += a[i] * b[i];
    return total;
  }
  Pack even{};
  Pack odd{};
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    even = multiply_add(load(a + i), load(b + i), even);
    odd = multiply_add(load(a + i + kLanes), load(b + i + kLanes), odd);
  }
  for (; i < count; i += kLanes) {
    even = multiply_add(load(a + i, count - i), load(b + i, count - i), even);
  }
  return lane_sum(even + odd);
}

/// `Rows` rows of the product, in one strip of two packs of columns.
template <size_t Rows>
void multiply_strip(const double* a, const double* b, double* product, size_t inner, size_t cols,
                    size_t left) {
  const size_t beyond = left > kLanes ? left - kLanes : 0;
  Pack low[Rows] = {};
  Pack high[Rows] = {};
  for (size_t k = 0; k < inner; ++k) {
    const Pack first = load(b + k * cols, left);
    const Pack second = beyond > 0 ? load(b + k * cols + kLanes, beyond) : Pack{};
#pragma GCC unroll 4
    for (size_t r = 0; r < Rows; ++r) {
      const Pack factor = splat(a[r * inner + k]);
      low[r] = multiply_add(factor, first, low[r]);
      high[r] = multiply_add(factor, second, high[r]);
    }
  }
  for (size_t r = 0; r < Rows; ++r) {
    store(product + r * cols, low[r], left);
    if (beyond > 0) store(product + r * cols + kLanes, high[r], beyond);
  }
}

void multiply(const double* a, const double* b, double* product, size_t rows, size_t inner,
              size_t cols) {
  if (cols == 1) {
    for (size_t r = 0; r < rows; ++r) product[r] = dot_arrays(a + r * inner, b, inner);
    return;
  }
  for (size_t c = 0; c < cols; c += 2 * kLanes) {
    size_t r = 0;
    for (; r + 4 <= rows; r += 4) {
      multiply_strip<4>(a + r * inner, b + c, product + r * cols + c, inner, cols, cols - c);
    }
    for (; r < rows; ++r) {
      multiply_strip<1>(a + r * inner, b + c, product + r * cols + c, inner, cols, cols - c);
    }
  }
}

bool factorise(const double* a, double* lower, size_t size) {
  for (size_t j = 0; j < size; ++j) {
    double* row = lower + j * size;
    const double pivot = a[j * size + j] - dot_arrays(row, row, j);
    if (!(pivot > 0 && pivot < __builtin_inf())) return false;
    row[j] = __builtin_sqrt(pivot);
    for (size_t i = j + 1; i < size; ++i) {
      lower[i * size + j] = (a[i * size + j] - dot_arrays(lower + i * size, row, j)) / row[j];
      row[i] = 0;
    }
  }
  return true;
}

void solve_one_column(const double* lower, double* b, size_t size, bool transposed) {
  for (size_t step = 0; step < size; ++step) {
    const size_t i = transposed ? size - 1 - step : step;
    const double* row = lower + i * size;
    if (transposed) {
      const double solved = b[i] /= row[i];
      for (size_t k = 0; k < i; ++k) b[k] -= row[k] * solved;
    } else {
      b[i] = (b[i] - dot_arrays(row, b, i)) / row[i];
    }
  }
}

template <size_t Packs>
void solve_strip(const double* lower, double* b, size_t size, size_t cols, size_t left,
                 bool transposed) {
  for (size_t step = 0; step < size; ++step) {
    const size_t i = transposed ? size - 1 - step : step;
    Pack rest[Packs];
    for (size_t p = 0; p < Packs; ++p) rest[p] = load(b + i * cols + p * kLanes, left);
    for (size_t done = 0; done < step; ++done) {
      const size_t k = transposed ? size - 1 - done : done;
      const Pack factor = splat(-(transposed ? lower[k * size + i] : lower[i * size + k]));
#pragma GCC unroll 4
      for (size_t p = 0; p < Packs; ++p) {
        rest[p] = multiply_add(factor, load(b + k * cols + p * kLanes, left), rest[p]);
      }
    }
    const double inverse = 1 / lower[i * size + i];
    for (size_t p = 0; p < Packs; ++p) store(b + i * cols + p * kLanes, rest[p] * inverse, left);
  }
}

void solve_lower(const double* lower, double* b, size_t size, size_t cols, bool transposed) {
  if (cols == 1) return solve_one_column(lower, b, size, transposed);
  size_t c = 0;
  for (; c + 4 * kLanes <= cols; c += 4 * kLanes) {
    solve_strip<4>(lower, b + c, size, cols, kLanes, transposed);
  }
  for (; c < cols; c += kLanes) solve_strip<1>(lower, b + c, size, cols, cols - c, transposed);
}

void normal_pairs(double* first, double* second, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Pack radius = sqrt(-2 * log(load(first + i, count - i)));
    const Pack angle = 2 * M_PI * load(second + i, count - i);
    store(first + i, radius * cos(angle), count - i);
    store(second + i, radius * sin(angle), count - i);
  }
}

}  // namespace

extern const VectorKernels kVectorKernels{map_in_place<exp>, map_in_place<log>, sum_array,
                                          dot_arrays,        multiply,          factorise,
                                          solve_lower,       normal_pairs};

}  // namespace retrodict::impl::RETRODICT_LANES
