#include "core/lanes.h"
#include "formula/step.h"

namespace retrodict::impl::RETRODICT_LANES {
namespace {

// NOLINTBEGIN(misc-redundant-expression): x != x is the vector test for NaN
Pack unless_nan(Pack a, Pack b, Pack value) { return (a != a) | (b != b) ? a + b : value; }
Pack is_nan(Pack a) { return a != a ? splat(1) : Pack{}; }
Pack select(Pack test, Pack yes, Pack no) { return test != test ? test : test != 0 ? yes : no; }
// NOLINTEND(misc-redundant-expression)

Pack same(Pack a) { return a; }
Pack negate(Pack a) { return -a; }
Pack add(Pack a, Pack b) { return a + b; }
Pack subtract(Pack a, Pack b) { return a - b; }
Pack multiply(Pack a, Pack b) { return a * b; }
Pack divide(Pack a, Pack b) { return a / b; }
Pack times(Pack a, Pack b) { return (a == 0) | (b == 0) ? Pack{} : a * b; }
Pack min(Pack a, Pack b) { return unless_nan(a, b, a < b ? a : b); }
Pack max(Pack a, Pack b) { return unless_nan(a, b, a < b ? b : a); }
Pack less(Pack a, Pack b) { return unless_nan(a, b, a < b ? splat(1) : Pack{}); }
Pack less_equal(Pack a, Pack b) { return unless_nan(a, b, a <= b ? splat(1) : Pack{}); }
Pack equal(Pack a, Pack b) { return unless_nan(a, b, a == b ? splat(1) : Pack{}); }

template <auto Function, size_t... Argument>
void map(const Step& step) {
  const double* const in[] = {step.in[Argument]...};
  const size_t mask[] = {step.mask[Argument]...};
  double* const out = step.out;
  const size_t count = step.count;
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    store(out + i, Function(load(in[Argument] + (i & mask[Argument]))...));
  }
  if (i < count) {
    store(out + i, Function(load(in[Argument] + (i & mask[Argument]), count - i)...), count - i);
  }
}

/// Takes some packs through a whole chain in registers. A short `count` is for a lone pack.
template <size_t Packs>
[[gnu::always_inline]] inline void chain_packs(const Step& step, size_t first, size_t count) {
  Pack values[Packs];
  const auto apply = [&](size_t operand, auto function) __attribute__((always_inline)) {
    const double* const in = step.in[operand];
    const size_t mask = step.mask[operand];
#pragma GCC unroll 8
    for (size_t k = 0; k < Packs; ++k)
      values[k] = function(values[k], load(in + ((first + k * kLanes) & mask), count));
  };
#pragma GCC unroll 8
  for (size_t k = 0; k < Packs; ++k)
    values[k] = load(step.in[0] + ((first + k * kLanes) & step.mask[0]), count);
  for (size_t k = 1; step.links[k - 1] != Link::none; ++k) {
    // clang-format off
    switch (step.links[k - 1]) {
      case Link::add: apply(k, [](Pack a, Pack b) { return a + b; }); break;
      case Link::subtract: apply(k, [](Pack a, Pack b) { return a - b; }); break;
      case Link::subtract_from: apply(k, [](Pack a, Pack b) { return b - a; }); break;
      case Link::multiply: apply(k, [](Pack a, Pack b) { return a * b; }); break;
      case Link::divide: apply(k, [](Pack a, Pack b) { return a / b; }); break;
      case Link::divide_into: apply(k, [](Pack a, Pack b) { return b / a; }); break;
      default: apply(k, [](Pack a, Pack b) { return times(a, b); });
    }
    // clang-format on
  }
  double* const out = step.out + first;
#pragma GCC unroll 8
  for (size_t k = 0; k < Packs; ++k) store(out + k * kLanes, values[k], count);
}

void chain(const Step& step) {
  const size_t count = step.count;
  size_t i = 0;
  for (; i + 8 * kLanes <= count; i += 8 * kLanes) chain_packs<8>(step, i, kLanes);
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) chain_packs<2>(step, i, kLanes);
  for (; i < count; i += kLanes) chain_packs<1>(step, i, count - i);
}

template <Bundle Kind, size_t Width>
void run_bundle(const Step& step) {
  const ScalarOperation* const end = step.operations + step.rows;
  for (const ScalarOperation* next = step.operations; next != end; ++next) {
    const ScalarOperation own = *next;
#pragma GCC unroll 8
    for (size_t w = 0; w < Width; w += kLanes) {
      const Pack a = load(own.a + w), b = load(own.b + w);
      if constexpr (Kind == Bundle::sums) store(own.out + w, multiply_add(splat(own.sign), b, a));
      if constexpr (Kind == Bundle::products) store(own.out + w, a * b);
      if constexpr (Kind == Bundle::guarded_products) store(own.out + w, times(a, b));
      if constexpr (Kind == Bundle::quotients) store(own.out + w, a / b);
    }
  }
}

template <Bundle Kind>
Step::Kernel bundle_of_width(size_t width) {
  if (width == 1) return run_bundle<Kind, kLanes>;
  if (width == 8) return run_bundle<Kind, 8>;
  if (width == 16) return run_bundle<Kind, 16>;
  return width == 32 ? run_bundle<Kind, 32> : run_bundle<Kind, 64>;
}

Step::Kernel find_bundle(Bundle kind, size_t width) {
  if (kind == Bundle::sums) return bundle_of_width<Bundle::sums>(width);
  if (kind == Bundle::products) return bundle_of_width<Bundle::products>(width);
  if (kind == Bundle::quotients) return bundle_of_width<Bundle::quotients>(width);
  return bundle_of_width<Bundle::guarded_products>(width);
}

template <bool Product>
Pack add_term(const Step& step, size_t at, size_t count, Pack total) {
  const Pack a = load(step.in[0] + at, count);
  return Product ? multiply_add(a, load(step.in[1] + at, count), total) : total + a;
}

/// The sum of `terms` packs that lie `stride` apart, in four independent chains.
template <bool Product>
Pack add_terms(const Step& step, size_t first, size_t stride, size_t terms) {
  Pack part[4] = {};
  size_t t = 0;
  for (; t + 4 <= terms; t += 4) {
#pragma GCC unroll 4
    for (size_t k = 0; k < 4; ++k) {
      part[k] = add_term<Product>(step, first + (t + k) * stride, kLanes, part[k]);
    }
  }
  for (; t < terms; ++t) part[0] = add_term<Product>(step, first + t * stride, kLanes, part[0]);
  return (part[0] + part[1]) + (part[2] + part[3]);
}

template <bool Product>
void reduce(const Step& step) {
  if (step.width > 1) {
    for (size_t w = 0; w < step.width; w += kLanes) {
      store(step.out + w, add_terms<Product>(step, w, step.width, step.count));
    }
    return;
  }
  const size_t rest = step.count % kLanes;
  const Pack whole = add_terms<Product>(step, 0, kLanes, step.count / kLanes);
  const double total = lane_sum(add_term<Product>(step, step.count - rest, rest, whole));
  store(step.out, splat(step.resumes ? step.out[0] + total : total));
}

void gather(const Step& step) {
  for (size_t e = 0; e < step.count; ++e) {
    const double* from = step.in[0] + step.positions[e] * step.width;
    double* to = step.out + e * step.width;
    for (size_t w = 0; w < step.width; w += kLanes) store(to + w, load(from + w));
  }
}

void scatter(const Step& step) {
  memset(step.out, 0, step.rows * step.width * sizeof(double));
  for (size_t e = 0; e < step.count; ++e) {
    const double* from = step.in[0] + e * step.width;
    double* to = step.out + step.positions[e] * step.width;
    for (size_t w = 0; w < step.width; w += kLanes) store(to + w, load(to + w) + load(from + w));
  }
}

/// Σₖ a[k × a_stride] · b[k × b_stride], lane by lane.
Pack strided_dot(const double* a, size_t a_stride, const double* b, size_t b_stride, size_t count) {
  Pack total{};
  for (size_t k = 0; k < count; ++k) {
    total = multiply_add(load(a + k * a_stride), load(b + k * b_stride), total);
  }
  return total;
}

void matmul(const Step& step) {
  const size_t width = step.width;
  for (size_t r = 0; r < step.rows; ++r) {
    for (size_t c = 0; c < step.cols; ++c) {
      for (size_t w = 0; w < width; w += kLanes) {
        store(step.out + (r * step.cols + c) * width + w,
              strided_dot(step.in[0] + r * step.inner * width + w, width,
                          step.in[1] + c * width + w, step.cols * width, step.inner));
      }
    }
  }
}

void cholesky(const Step& step) {
  const size_t size = step.rows;
  const size_t width = step.width;
  for (size_t w = 0; w < width; w += kLanes) {
    const auto at = [&](size_t i, size_t j) { return (i * size + j) * width + w; };
    const auto rest = [&](size_t i, size_t j) {
      return load(step.in[0] + at(i, j)) -
             strided_dot(step.out + at(i, 0), width, step.out + at(j, 0), width, j);
    };
    for (size_t j = 0; j < size; ++j) {
      const Pack pivot = rest(j, j);
      const Pack root = pivot > 0 ? sqrt(pivot) : splat(__builtin_nan(""));
      const Pack inverse = 1 / root;
      store(step.out + at(j, j), root);
      for (size_t i = j + 1; i < size; ++i) {
        store(step.out + at(i, j), rest(i, j) * inverse);
        store(step.out + at(j, i), Pack{});
      }
    }
  }
}

template <bool Transposed>
void solve(const Step& step) {
  const size_t size = step.rows;
  const size_t width = step.width;
  const size_t row = step.cols * width;
  for (size_t done = 0; done < size; ++done) {
    const size_t i = Transposed ? size - 1 - done : done;
    const size_t first = Transposed && done > 0 ? i + 1 : 0;
    const size_t factors = Transposed ? first * size + i : i * size;
    for (size_t at = 0; at < row; at += kLanes) {
      const double* lower = step.in[0] + (at & (width - 1));
      const Pack known = strided_dot(lower + factors * width, Transposed ? size * width : width,
                                     step.out + first * row + at, row, done);
      store(step.out + i * row + at,
            (load(step.in[1] + i * row + at) - known) / load(lower + (i * size + i) * width));
    }
  }
}

Step::Kernel find(Op op) {
  // clang-format off
  switch (op) {
    case Op::add: return map<add, 0, 1>;
    case Op::subtract: return map<subtract, 0, 1>;
    case Op::multiply: return map<multiply, 0, 1>;
    case Op::divide: return map<divide, 0, 1>;
    case Op::times: return map<times, 0, 1>;
    case Op::pow: return map<pow, 0, 1>;
    case Op::min: return map<min, 0, 1>;
    case Op::max: return map<max, 0, 1>;
    case Op::atan2: return map<atan2, 0, 1>;
    case Op::less: return map<less, 0, 1>;
    case Op::less_equal: return map<less_equal, 0, 1>;
    case Op::equal: return map<equal, 0, 1>;
    case Op::negate: return map<negate, 0>;
    case Op::abs: return map<abs, 0>;
    case Op::sqrt: return map<sqrt, 0>;
    case Op::floor: return map<floor, 0>;
    case Op::exp: return map<exp, 0>;
    case Op::expm1: return map<expm1, 0>;
    case Op::log: return map<log, 0>;
    case Op::log10: return map<log10, 0>;
    case Op::log1p: return map<log1p, 0>;
    case Op::sin: return map<sin, 0>;
    case Op::cos: return map<cos, 0>;
    case Op::tan: return map<tan, 0>;
    case Op::asin: return map<asin, 0>;
    case Op::acos: return map<acos, 0>;
    case Op::atan: return map<atan, 0>;
    case Op::sinh: return map<sinh, 0>;
    case Op::cosh: return map<cosh, 0>;
    case Op::tanh: return map<tanh, 0>;
    case Op::erf: return map<erf, 0>;
    case Op::erfc: return map<erfc, 0>;
    case Op::is_nan: return map<is_nan, 0>;
    case Op::select: return map<select, 0, 1, 2>;
    case Op::sum: return reduce<false>;
    case Op::dot: return reduce<true>;
    case Op::gather: return gather;
    case Op::scatter: return scatter;
    case Op::matmul: return matmul;
    case Op::cholesky: return cholesky;
    case Op::solve: return solve<false>;
    case Op::solve_transposed: return solve<true>;
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace

extern const StepKernels kStepKernels{kLanes, find, map<same, 0>, chain, find_bundle};

}  // namespace retrodict::impl::RETRODICT_LANES
