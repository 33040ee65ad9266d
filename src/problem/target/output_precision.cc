#include "problem/target/output_precision.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

/// Half a unit in the last digit, over the value; NaN for a round number such as 0, 1 or 0.25.
double rounding_of(double value) {
  constexpr int kLeastDigits = 3;
  std::array<char, 32> text{};
  char* end =
      std::to_chars(text.begin(), text.end(), std::abs(value), std::chars_format::scientific).ptr;
  const auto digits = static_cast<int>(std::find(text.begin(), end, 'e') - text.begin()) - 1;
  if (digits < kLeastDigits) return kNaN;
  const double decimal = 0.5 * std::pow(10.0, 1 - digits) / (text[0] - '0');
  return value == static_cast<float>(value) ? std::max(decimal, 0x1p-24) : decimal;
}

double median_of(Vector values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return kNaN;
  std::ranges::nth_element(values, values.begin() + values.size() / 2);
  return values[values.size() / 2];
}

}  // namespace

double precision_of(const Matrix& outputs) {
  Vector roundings, constant_roundings, noises;
  for (size_t o = 0; o < outputs.rows(); ++o) {
    const std::span<const double> y = outputs.row(o);
    if (!std::isfinite(y[0] + y[1] + y[2] + y[3])) continue;
    // Rounded outputs may not move at all over so short a step. Exact constants never do.
    const bool moves = std::ranges::min(y) < std::ranges::max(y);
    for (const double value : y.subspan(1))
      (moves ? roundings : constant_roundings).push_back(rounding_of(value));
    // A third difference of noise has 20 times its variance (Moré and Wild 2011).
    if (moves)
      noises.push_back(std::abs((y[3] - 3 * y[2] + 3 * y[1] - y[0]) / y[0]) / std::sqrt(20.0));
  }
  return roundings.empty() ? median_of(constant_roundings)
                           : std::fmax(median_of(roundings), median_of(noises));
}

double OutputPrecision::get(double assumed, const std::function<Matrix()>& probe) {
  constexpr size_t kMostProbes = 3;
  constexpr double kClearlyWorse = 30, kCoarsest = 1e-2;
  const std::scoped_lock lock(mutex_);
  if (std::isnan(measured_) && probes_++ < kMostProbes) measured_ = precision_of(probe());
  return measured_ > kClearlyWorse * assumed ? std::min(measured_, kCoarsest) : assumed;
}

}  // namespace retrodict::impl
