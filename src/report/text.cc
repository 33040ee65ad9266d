#include "report/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace retrodict::impl {
namespace {

constexpr size_t kLineColumns = 100;

/// The control character that `text` starts with, and its bytes; no bytes if there is none.
std::pair<unsigned, size_t> leading_control(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? text[i] & 0xFFu : 0; };
  if (byte(0) < 0x20 || byte(0) == 0x7F) return {byte(0), 1};
  if (byte(0) == 0xC2 && byte(1) >= 0x80 && byte(1) < 0xA0) return {byte(1), 2};
  if (byte(0) == 0xE2 && text.size() > 2) {
    const unsigned code = 0x2000 | (byte(1) & 0x3F) << 6 | (byte(2) & 0x3F);
    const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    if (reorders) return {code, 3};
  }
  return {0, 0};
}

std::string spell_controls(std::string_view text, bool keep_lines) {
  std::string safe;
  while (!text.empty()) {
    const auto [code, bytes] = leading_control(text);
    if (bytes == 0 || (code == '\n' && keep_lines)) {
      safe += text.front();
    } else if (code == '\n' || code == '\t') {
      safe += ' ';
    } else {
      safe += fmt::format("\\u{:04x}", code);
    }
    text.remove_prefix(std::max<size_t>(bytes, 1));
  }
  return safe;
}

int decade_of(double value) { return static_cast<int>(std::floor(std::log10(std::abs(value)))); }

/// With the exponent bare: 1.2e-9, 3e12.
std::string scientific(double value, int digits) {
  const std::string text = fmt::format("{:.{}e}", value, std::clamp(digits, 1, 17) - 1);
  const size_t mark = text.find('e');
  return fmt::format("{}e{}", text.substr(0, mark), std::stoi(text.substr(mark + 1)));
}

std::string without_trailing_zeros(std::string text) {
  if (text.find('.') == std::string::npos) return text;
  const size_t end = std::min(text.find('e'), text.size());
  size_t last = text.find_last_not_of('0', end - 1);
  if (text[last] == '.') --last;
  return text.erase(last + 1, end - last - 1);
}

}  // namespace

std::string printable(std::string_view text) { return spell_controls(text, true); }
std::string printable_line(std::string_view text) { return spell_controls(text, false); }

size_t text_columns(std::string_view text) {
  const size_t field = 2 * text.size() + 1;  // fmt pads by display width
  return field - (fmt::formatted_size("{:<{}}", text, field) - text.size());
}

std::string shortened(std::string_view text, size_t columns) {
  if (text.size() <= columns || text_columns(text) <= columns) return std::string(text);
  const auto inside = [&](size_t i) { return i < text.size() && (text[i] & 0xC0) == 0x80; };
  for (size_t half = std::min(2 * columns, text.size() / 2); half > 0; --half) {
    size_t head = half, tail = text.size() - half;
    while (head > 0 && inside(head)) --head;
    while (inside(tail)) ++tail;
    std::string cut = fmt::format("{}…{}", text.substr(0, head), text.substr(tail));
    if (text_columns(cut) <= columns) return cut;
  }
  return "…";
}

std::string wrapped(std::string_view text, size_t indent) {
  std::string lines;
  size_t column = indent;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(' ', start), text.size());
    const std::string_view word = text.substr(start, end - start);
    const size_t width = text_columns(word);
    if (start > 0 && column + 1 + width > kLineColumns) {
      lines += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (start > 0) {
      lines += ' ';
      ++column;
    }
    lines += word;
    column += width;
    start = end + 1;
  }
  return lines;
}

std::string inked(std::string_view text, Ink ink, bool colour) {
  constexpr std::array kCodes{"1", "2", "32", "33", "1;31"};
  if (!colour) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(ink)], text);
}

std::string number_text(double value, int digits) {
  if (std::isnan(value)) return std::string(kUnknownText);
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  if (value == 0) return "0";
  const int decade = decade_of(value);
  if (decade < -4 || decade >= std::max(6, digits)) {
    return without_trailing_zeros(scientific(value, digits));
  }
  const double unit = std::pow(10.0, decade - digits + 1);
  if (unit > 1) value = std::round(value / unit) * unit;
  return without_trailing_zeros(fmt::format("{:.{}f}", value, std::max(0, digits - 1 - decade)));
}

std::string number_text_at(double value, double scale, int digits) {
  if (!std::isfinite(value) || !std::isfinite(scale) || scale <= 0) return number_text(value, 6);
  const int place = decade_of(scale) - digits + 1;
  const bool vanishes = std::abs(value) <= 0.5 * std::pow(10.0, place);
  const double size = std::max(std::abs(value), scale);
  if (size >= 1e7 || (place < -6 && size < 1e-3)) {
    return vanishes ? "0" : scientific(value, decade_of(value) - place + 1);
  }
  return fmt::format("{:.{}f}", vanishes ? 0.0 : value, std::clamp(-place, 0, 15));
}

std::string estimate_text(const Estimate& estimate) {
  const auto [value, error] = estimate;
  if (!std::isfinite(value) || !std::isfinite(error) || error <= 1e-14 * std::abs(value))
    return number_text(value, 6);
  const int digits = error / std::pow(10.0, decade_of(error)) < 3 ? 2 : 1;
  if (error < 1e-7 * std::abs(value)) {
    return fmt::format("{} ± {}", number_text(value, 8), number_text(error, 1));
  }
  return fmt::format("{} ± {}", number_text_at(value, error, digits),
                     number_text_at(error, error, digits));
}

std::string exponential_text(double logarithm) {
  if (!std::isfinite(logarithm) || std::abs(logarithm) < 700) {
    return number_text(std::exp(logarithm));
  }
  return fmt::format("1e{:.0f}", logarithm / std::numbers::ln10);
}

std::string percent_text(double probability) {
  if (std::isnan(probability)) return std::string(kUnknownText);
  if (probability > 0.9999) return "over 99.99%";
  if (probability < 0.0001) return "under 0.01%";
  return number_text(100 * probability, probability > 0.999 ? 4 : probability < 0.1 ? 2 : 3) + "%";
}

std::string count_text(size_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string counted(size_t count, std::string_view noun, std::string_view plural) {
  if (count != 1 && !plural.empty()) return fmt::format("{} {}", count_text(count), plural);
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items, size_t most) {
  const size_t shown = items.size() > most ? most - 1 : items.size();
  std::string text;
  for (size_t i = 0; i < shown; ++i) {
    if (i > 0) text += i + 1 == items.size() ? " and " : ", ";
    text += items[i];
  }
  if (shown < items.size()) text += fmt::format(" and {} more", count_text(items.size() - shown));
  return text;
}

std::string_view stem_of(std::string_view name) { return name.substr(0, name.find('[')); }

std::string_view subscript_of(std::string_view name) {
  const size_t open = name.find('[');
  if (open == std::string_view::npos || !name.ends_with(']')) return {};
  return name.substr(open + 1, name.size() - open - 2);
}

}  // namespace retrodict::impl
