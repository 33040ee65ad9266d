#include "report/plot_data/bands.h"

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

constexpr size_t kFewestForBand = 40;

/// The value at `at` of a straight line fitted to its neighbours.
double local_line(const Vector& values, size_t at) {
  constexpr size_t kReach = 8;
  double w = 0, wx = 0, wxx = 0, wy = 0, wxy = 0;
  for (size_t i = at - std::min(at, kReach); i < std::min(values.size(), at + kReach + 1); ++i) {
    const double x = static_cast<double>(i) - at, weight = kReach + 1 - std::abs(x);
    w += weight, wx += weight * x, wxx += weight * x * x;
    wy += weight * values[i], wxy += weight * x * values[i];
  }
  return (wxx * wy - wx * wxy) / (w * wxx - wx * wx);
}

}  // namespace

Band band_of(const Matrix& draws, const Indices& rows) {
  Band band;
  Vector values;
  for (size_t row : rows) {
    values.assign(draws.row(row).begin(), draws.row(row).end());
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (values.empty()) {
      band.add(kNaN, kNaN, kNaN);
      continue;
    }
    const auto middle = values.begin() + values.size() / 2;
    std::nth_element(values.begin(), middle, values.end());
    if (values.size() < kFewestForBand) {
      band.add(kNaN, *middle, kNaN);
      continue;
    }
    const auto tail = static_cast<long>(0.05 * values.size() - 0.5);
    const auto low = values.begin() + tail, high = values.end() - 1 - tail;
    std::nth_element(values.begin(), low, middle);
    std::nth_element(middle + 1, high, values.end());
    band.add(*low, *middle, *high);
  }
  if (std::ranges::all_of(band.q05, [](double value) { return std::isnan(value); })) {
    band.q05 = band.q95 = {};
  }
  return band;
}

void even_out(Band& band, const Vector& centre, size_t draws) {
  if (band.q05.size() < 30) return;
  const Band raw = band;
  const double least = std::ranges::min(raw.q05), most = std::ranges::max(raw.q95);
  for (Vector* edge : {&band.q05, &band.q95}) {
    Vector offsets = *edge;
    for (size_t i = 0; i < offsets.size(); ++i) offsets[i] -= centre[i];
    for (size_t i = 0; i < offsets.size(); ++i) {
      // Three standard errors of a normal sample's 5% quantile.
      const double noise = 1.9 * (raw.q95[i] - raw.q05[i]) / std::sqrt(draws);
      const double change = local_line(offsets, i) - offsets[i];
      if (!std::isfinite(change + noise + least + most)) continue;
      (*edge)[i] = std::clamp((*edge)[i] + std::clamp(change, -noise, noise), least, most);
    }
  }
}

}  // namespace retrodict::impl
