#include "report/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "report/svg.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

std::string power_text(int exponent) {
  constexpr std::array kRaised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = "10";
  for (char digit : std::to_string(exponent)) text += digit == '-' ? "⁻" : kRaised[digit - '0'];
  return text;
}

std::string with_true_minus(std::string text) {
  return text.starts_with('-') ? text.replace(0, 1, "−") : text;
}

/// The multiples of digit × 10^decade.
Ticks even_ticks(const Axis& axis, int digit, int decade) {
  const double step = digit * std::pow(10.0, decade);
  Ticks ticks{.label = axis.label};
  double offset = 0;
  if (std::max(std::abs(axis.low), std::abs(axis.high)) > 1e5 * std::pow(10.0, decade)) {
    const double unit = std::pow(10.0, decade + 2);
    offset = std::trunc(axis.low / unit) * unit;
    ticks.label = fmt::format("{} {} {}", axis.label, offset > 0 ? "−" : "+",
                              number_text(std::abs(offset), 14));
  }
  const double low = axis.low - offset, high = axis.high - offset;
  const double size = std::max(std::abs(low), std::abs(high));
  int exponent = 0;
  if (size >= 1e5 || (decade < -3 && size < 0.01) || decade < -5) {
    exponent = static_cast<int>(std::floor(std::log10(size)));
    if (offset != 0) ticks.label = "(" + ticks.label + ")";
    ticks.label += " / " + power_text(exponent);
  }
  const auto last = static_cast<long>(std::floor(high / step + 1e-9));
  for (auto multiple = static_cast<long>(std::ceil(low / step - 1e-9)); multiple <= last;
       ++multiple) {
    ticks.values.push_back(offset + multiple * step);
    const double shown = multiple * digit * std::pow(10.0, decade - exponent);
    const int decimals = multiple == 0 ? 0 : std::max(0, exponent - decade);
    ticks.texts.push_back(with_true_minus(fmt::format("{:.{}f}", shown, decimals)));
  }
  return ticks;
}

/// Each of `digits` times every `stride`-th power of ten.
Ticks decade_ticks(const Axis& axis, std::initializer_list<int> digits, int stride) {
  const bool plain = axis.low > 2e-5 && axis.high < 9e4;
  Ticks ticks{.label = axis.label};
  const int first = static_cast<int>(std::floor(std::log10(axis.low) / stride)) * stride;
  for (int decade = first; decade <= std::log10(axis.high) + 1e-9; decade += stride) {
    for (int digit : digits) {
      const double value = digit * std::pow(10.0, decade);
      if (value < axis.low * (1 - 1e-9) || value > axis.high * (1 + 1e-9)) continue;
      ticks.values.push_back(value);
      ticks.texts.push_back(plain || decade == 0 ? number_text(value, 1)
                            : digit == 1         ? power_text(decade)
                                                 : fmt::format("{}×{}", digit, power_text(decade)));
    }
  }
  return ticks;
}

bool have_room(const Ticks& ticks, const Axis& axis, double pixels, bool horizontal) {
  const double scale = pixels / (axis.straighten(axis.high) - axis.straighten(axis.low));
  const double least_gap = std::clamp(pixels / 9, 20.0, horizontal ? 70.0 : 34.0);
  for (size_t i = 1; i < ticks.values.size(); ++i) {
    const double gap =
        scale * (axis.straighten(ticks.values[i]) - axis.straighten(ticks.values[i - 1]));
    const double texts =
        text_width(ticks.texts[i - 1], kTickFontSize) + text_width(ticks.texts[i], kTickFontSize);
    if (gap < least_gap || (horizontal && gap < texts / 2 + 9)) return false;
  }
  return true;
}

/// The closest two of `crowded` that have room, their labels reaching little beyond the axis.
std::optional<Ticks> roomy_pair(const Ticks& crowded, const Axis& axis, double pixels,
                                bool horizontal) {
  constexpr double kOverhang = 8;
  const double low = axis.straighten(axis.low), high = axis.straighten(axis.high);
  const auto inside = [&](size_t i) {
    const double at = pixels * (axis.straighten(crowded.values[i]) - low) / (high - low);
    const double half = text_width(crowded.texts[i], kTickFontSize) / 2;
    return !horizontal || std::min(at, pixels - at) >= half - kOverhang;
  };
  for (size_t apart = 1; apart < crowded.values.size(); ++apart) {
    for (size_t i = 0, j = apart; j < crowded.values.size(); ++i, ++j) {
      Ticks pair{.values = {crowded.values[i], crowded.values[j]},
                 .texts = {crowded.texts[i], crowded.texts[j]},
                 .label = crowded.label};
      if (inside(i) && inside(j) && have_room(pair, axis, pixels, horizontal)) return pair;
    }
  }
  return std::nullopt;
}

Ticks category_ticks(const Axis& axis) {
  Ticks ticks{.texts = axis.categories, .label = axis.label};
  for (size_t i = 0; i < axis.categories.size(); ++i) ticks.values.push_back(i + 1.0);
  return ticks;
}

}  // namespace

double Axis::straighten(double value) const { return logarithmic ? std::log(value) : value; }
double Axis::restore(double straight) const { return logarithmic ? std::exp(straight) : straight; }

Axis& Axis::cover(double value) {
  constexpr double kLargest = 1e290;  // leaves room to pad
  if (!(std::abs(value) < kLargest) || (logarithmic && value < 1 / kLargest)) return *this;
  low = std::min(low, value);
  high = std::max(high, value);
  return *this;
}

Axis& Axis::cover(std::span<const double> values) {
  for (double value : values) cover(value);
  return *this;
}

Axis& Axis::pad(double share) {
  if (low > high) low = high = 1;
  const double from = straighten(low), to = straighten(high);
  double margin = share * (to - from);
  if (to - from <= 1e-13 * std::abs(to) + 1e-290) {
    margin = logarithmic || std::abs(to) < 1e-280 ? 1 : 0.1 * std::abs(to);
  }
  return cover(restore(from - margin)).cover(restore(to + margin));
}

Ticks ticks_of(const Axis& axis, double pixels, bool horizontal) {
  if (!axis.categories.empty()) return category_ticks(axis);
  if (!(axis.low < axis.high)) return {.label = axis.label};
  const auto fit = [&](const Ticks& ticks) { return have_room(ticks, axis, pixels, horizontal); };
  if (axis.logarithmic && axis.high > 8 * axis.low) {
    if (Ticks ticks = decade_ticks(axis, {1, 2, 5}, 1); fit(ticks)) return ticks;
    if (Ticks ticks = decade_ticks(axis, {1, 3}, 1); fit(ticks) && axis.high < 300 * axis.low) {
      return ticks;
    }
    for (int stride = 1;; stride += 1 + stride / 5) {
      if (Ticks ticks = decade_ticks(axis, {1}, stride); fit(ticks)) return ticks;
    }
  }
  const double finest = std::max((axis.high - axis.low) / 12, axis.whole ? 1.0 : 0.0);
  std::optional<Ticks> pair;  // a lone tick would give no scale
  for (int decade = static_cast<int>(std::floor(std::log10(finest)));; ++decade) {
    for (int digit : {1, 2, 5}) {
      if (digit * std::pow(10.0, decade) < finest) continue;
      Ticks ticks = even_ticks(axis, digit, decade);
      if (fit(ticks)) return ticks.values.size() < 2 && pair ? *pair : ticks;
      if (auto rounder = roomy_pair(ticks, axis, pixels, horizontal)) pair = std::move(rounder);
    }
  }
}

bool suits_logarithm(Vector values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.size() < 3 || std::ranges::min(values) <= 0) return false;
  std::ranges::sort(values);
  const size_t trimmed = values.size() / 50;
  const double low = values[trimmed], high = values[values.size() - 1 - trimmed];
  const double middle = (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
  return high > 20 * low && middle - low < 0.13 * (high - low);
}

}  // namespace retrodict::impl
