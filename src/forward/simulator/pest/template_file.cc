#include "forward/simulator/pest/template_file.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "data/cell.h"
#include "forward/simulator/text.h"

namespace retrodict::impl::pest {
namespace {

/// From this width on, a number that every reader takes has six digits: -1.23456e-10.
constexpr size_t kRoomyWidth = 12;
constexpr int kMostDigits = std::numeric_limits<double>::max_digits10;

/// 1.5e-7 and 1.5e7, with nothing to spare in the exponent.
std::string exponent_form(double value, int digits) {
  const std::string text = fmt::format("{:#.{}e}", value, digits - 1);
  const size_t letter = text.find('e');
  return text.substr(0, letter + 1) + std::to_string(std::stoi(text.substr(letter + 1)));
}

std::string fixed_form(double value, int digits) {
  const int leading = static_cast<int>(std::floor(std::log10(std::abs(value)))) + 1;
  return fmt::format("{:#.{}f}", value, std::max(digits - leading, 0));
}

/// Fortran and C read ".5" and "5.", but JSON and TOML do not: only a tight space gets those.
std::string with_point_for(size_t width, std::string text) {
  const size_t point = text.find('.'), sign = text.starts_with('-') ? 1 : 0;
  if (width < kRoomyWidth) {
    if (text.size() > width && point == sign + 1 && text[sign] == '0') text.erase(sign, 1);
  } else if (point + 1 == text.size() || text[point + 1] == 'e') {
    text.insert(point + 1, "0");
  }
  return text;
}

}  // namespace

TemplateFile::TemplateFile(SourceLocation text) : file(std::move(text)) {
  const auto [delimiter, body] = read_header(file, "tf", "");
  const std::string ends = {delimiter, '\r', '\n'};
  rest = body;
  for (size_t open = rest.find(delimiter); open != rest.npos; open = rest.find(delimiter)) {
    const SourceLocation place = place_of(rest.substr(open), file);
    const size_t close = rest.find_first_of(ends, open + 1);
    if (close == rest.npos || rest[close] != delimiter) {
      place.fail("this parameter space is not closed on its line");
    }
    const std::string_view name = without_margins(rest.substr(open + 1, close - open - 1));
    if (name.empty() || name.find_first_of(" \t") != name.npos) {
      place.fail("a parameter space must hold one name");
    }
    spaces.push_back({rest.substr(0, open), rest.substr(open, close + 1 - open), fold_case(name)});
    rest.remove_prefix(close + 1);
  }
}

std::optional<std::string> number_in_width(double value, size_t width) {
  if (!std::isfinite(value)) return std::nullopt;
  if (std::string exact = real_text(value); exact.size() <= width) return exact;
  if (value == 0) return "0.";
  for (int digits = kMostDigits; digits > 0; --digits) {
    for (const auto form : {fixed_form, exponent_form}) {
      std::string text = with_point_for(width, form(value, digits));
      if (text.size() <= width) return text;
    }
  }
  return std::nullopt;
}

}  // namespace retrodict::impl::pest
