#include "core/lanes.h"

namespace retrodict::impl::RETRODICT_LANES {

/// A point on each lane, in one fused loop. `count` is a multiple of the lanes.
void enzyme_by_hand(const double* conc, const double* rate, size_t rows, const double* points,
                    size_t count, double* out) {
  const double constant = (rows + 3) * 1.8378770664093453;  // log 2π for each normal
  for (size_t p = 0; p < count; p += kLanes) {
    const Pack top = load(points + p);
    const Pack half = load(points + count + p);
    const Pack log_sd = load(points + 2 * count + p);
    Pack squares{};
    for (size_t r = 0; r < rows; ++r) {
      const Pack gap = rate[r] - top * conc[r] / (half + conc[r]);
      squares = multiply_add(gap, gap, squares);
    }
    const Pack prior = top * top + half * half + log_sd * log_sd;
    store(out + p, -0.5 * (squares * exp(-2.0 * log_sd) + prior + constant) - splat(rows) * log_sd);
  }
}

}  // namespace retrodict::impl::RETRODICT_LANES
