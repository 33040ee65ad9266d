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

/// A band of rows at a time, so that each earlier row is fetched once for the whole band.
bool factorise(const double* a, double* lower, size_t size) {
  constexpr size_t kBand = 32;
  for (size_t first = 0; first < size; first += kBand) {
    const size_t end = first + kBand < size ? first + kBand : size;
    for (size_t j = 0; j < end; ++j) {
      double* row = lower + j * size;
      if (j >= first) {
        const double pivot = a[j * size + j] - dot_arrays(row, row, j);
        if (!(pivot > 0 && pivot < __builtin_inf())) return false;
        row[j] = __builtin_sqrt(pivot);
        for (size_t i = j + 1; i < size; ++i) row[i] = 0;
      }
      for (size_t i = j < first ? first : j + 1; i < end; ++i)
        lower[i * size + j] = (a[i * size + j] - dot_arrays(lower + i * size, row, j)) / row[j];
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

/// A triangular system in the order in which it is solved: backwards, if it is transposed.
struct Substitution {
  const double* lower;
  ptrdiff_t by_row, by_column;  ///< strides in `lower`
  double* b;
  ptrdiff_t b_by_row;
  size_t size;

  double entry(ptrdiff_t i, ptrdiff_t k) const { return lower[i * by_row + k * by_column]; }
  double* pack(ptrdiff_t i, size_t p) const { return b + i * b_by_row + p * kLanes; }
};

/// `Rows` unknowns from `first` on. So that `lower` is always read along its rows, they either take
/// in the unknowns already found, or, if it is transposed, are taken out of those still to come.
template <size_t Rows, size_t Packs, bool Transposed>
void solve_rows(const Substitution& system, size_t first, size_t left) {
  Pack own[Rows][Packs];
#pragma GCC unroll 16
  for (size_t n = 0; n < Rows * Packs; ++n)
    own[n / Packs][n % Packs] = load(system.pack(first + n / Packs, n % Packs), left);
  for (size_t k = 0; !Transposed && k < first; ++k) {
#pragma GCC unroll 16
    for (size_t n = 0; n < Rows * Packs; ++n) {
      Pack& rest = own[n % Rows][n / Rows];
      rest = multiply_add(splat(system.entry(first + n % Rows, k)),
                          -load(system.pack(k, n / Rows), left), rest);
    }
  }
#pragma GCC unroll 16
  for (size_t n = 0; n < Rows * Packs; ++n) {
    const size_t r = n / Packs, p = n % Packs;
    own[r][p] *= 1 / system.entry(first + r, first + r);
    store(system.pack(first + r, p), own[r][p], left);
#pragma GCC unroll 8
    for (size_t s = r + 1; s < Rows; ++s)
      own[s][p] = multiply_add(splat(system.entry(first + s, first + r)), -own[r][p], own[s][p]);
  }
  for (size_t i = first + Rows; Transposed && i < system.size; ++i) {
#pragma GCC unroll 4
    for (size_t p = 0; p < Packs; ++p) {
      Pack rest = load(system.pack(i, p), left);
#pragma GCC unroll 8
      for (size_t r = 0; r < Rows; ++r)
        rest = multiply_add(splat(system.entry(i, first + r)), -own[r][p], rest);
      store(system.pack(i, p), rest, left);
    }
  }
}

template <size_t Packs, bool Transposed>
void solve_strip(const Substitution& system, size_t left) {
  constexpr size_t kRows = Packs == 1 ? 8 : kLanes / 2;  // as many as the registers hold
  size_t first = 0;
  for (; first + kRows <= system.size; first += kRows)
    solve_rows<kRows, Packs, Transposed>(system, first, left);
  for (; first < system.size; ++first) solve_rows<1, Packs, Transposed>(system, first, left);
}

template <bool Transposed>
void solve_strips(Substitution system, size_t cols) {
  size_t c = 0;
  for (; c + 4 * kLanes <= cols; c += 4 * kLanes, system.b += 4 * kLanes)
    solve_strip<4, Transposed>(system, kLanes);
  for (; c < cols; c += kLanes, system.b += kLanes) solve_strip<1, Transposed>(system, cols - c);
}

void solve_lower(const double* lower, double* b, size_t size, size_t cols, bool transposed) {
  if (cols == 1 || size == 0) return solve_one_column(lower, b, size, transposed);
  const auto n = static_cast<ptrdiff_t>(size), m = static_cast<ptrdiff_t>(cols);
  if (transposed)
    return solve_strips<true>({lower + n * n - 1, -1, -n, b + (n - 1) * m, -m, size}, cols);
  solve_strips<false>({lower, n, 1, b, m, size}, cols);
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
