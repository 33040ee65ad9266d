#include "report/svg.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>

#include "report/text.h"

namespace retrodict::impl {
namespace {

/// To a tenth of a pixel. What lies far off the page is pulled in, since viewers overflow on it.
void put_pixels(std::string& text, double pixels) {
  constexpr double kFarthest = 20'000;
  const double near = std::isnan(pixels) ? 0 : std::clamp(pixels, -kFarthest, kFarthest);
  const int tenths = static_cast<int>(std::lround(std::abs(near) * 10));
  char digits[16];
  char* out = digits;
  if (near < 0) *out++ = '-';
  out = std::to_chars(out, digits + 12, tenths / 10).ptr;
  if (tenths % 10 != 0) {
    *out++ = '.';
    *out++ = static_cast<char>('0' + tenths % 10);
  }
  text.append(digits, out);
}

void put_length(std::string& text, std::string_view name, double pixels) {
  text.append(" ").append(name).append("=\"");
  put_pixels(text, pixels);
  text += '"';
}

void put_attribute(std::string& text, std::string_view name, std::string_view value) {
  text.append(" ").append(name).append("=\"").append(value) += '"';
}

std::string fitted_text(std::string_view text, const Lettering& lettering) {
  const double size = lettering.bold ? 1.08 * lettering.size : lettering.size;
  std::string shown = shortened(printable_line(text), 200);
  const std::string whole = shown;
  while (text_width(shown, size) > lettering.room && text_columns(shown) > 3) {
    shown = shortened(whole, text_columns(shown) - 1);
  }
  return shown;
}

}  // namespace

std::string_view colour_of(size_t rank) { return rank < kPalette.size() ? kPalette[rank] : kMuted; }

Path& Path::step(char command, double x, double y) {
  steps_ += command;
  put_pixels(steps_, x);
  steps_ += ' ';
  put_pixels(steps_, y);
  return *this;
}

Path& Path::close() {
  steps_ += 'Z';
  return *this;
}

Path& Path::box(const Box& box) {
  move(box.left, box.top).line(box.right(), box.top).line(box.right(), box.bottom());
  return line(box.left, box.bottom()).close();
}

Path& Path::dot(double x, double y) {
  move(x, y).steps_ += "h.01";
  return *this;
}

double text_width(std::string_view text, double size) {
  double ems = 0;
  for (unsigned char byte : text) {
    if (byte >= 0x80) {
      ems += byte < 0xC0 ? 0 : byte >= 0xE3 ? 1.0 : 0.7;
    } else if (std::string_view("mwMW%@").find(static_cast<char>(byte)) != std::string_view::npos) {
      ems += 0.92;
    } else if (std::string_view("ijlftr .,()[]").find(static_cast<char>(byte)) !=
               std::string_view::npos) {
      ems += 0.31;
    } else {
      ems += byte >= 'A' && byte <= 'Z' ? 0.72 : 0.57;
    }
  }
  return ems * size;
}

std::string markup_text(std::string_view text) {
  std::string safe;
  for (char byte : printable(text)) {
    switch (byte) {
      case '<':
        safe += "&lt;";
        break;
      case '>':
        safe += "&gt;";
        break;
      case '&':
        safe += "&amp;";
        break;
      case '"':
        safe += "&quot;";
        break;
      default:
        safe += byte;
    }
  }
  return safe;
}

void Canvas::draw(const Path& path, const Pen& pen, std::string_view clip) {
  if (path.steps().empty()) return;
  body_ += "<path";
  put_attribute(body_, "fill", pen.fill);
  if (pen.stroke != "none") {
    put_attribute(body_, "stroke", pen.stroke);
    put_length(body_, "stroke-width", pen.width);
  }
  if (pen.dashed) put_attribute(body_, "stroke-dasharray", "4 4");
  if (pen.opacity < 1) fmt::format_to(std::back_inserter(body_), " opacity=\"{}\"", pen.opacity);
  if (!clip.empty()) put_attribute(body_, "clip-path", clip);
  put_attribute(body_, "d", path.steps());
  body_ += "/>\n";
}

void Canvas::write(double x, double y, std::string_view text, const Lettering& lettering) {
  constexpr std::array kAnchors{"start", "middle", "end"};
  if (text.empty()) return;
  const double drop = 0.35 * lettering.size;  // to the baseline
  body_ += "<text";
  put_length(body_, "x", lettering.upright ? -y : x);
  put_length(body_, "y", (lettering.upright ? x : y) + drop);
  if (lettering.upright) put_attribute(body_, "transform", "rotate(-90)");
  put_attribute(body_, "text-anchor", kAnchors[static_cast<size_t>(lettering.anchor)]);
  put_attribute(body_, "fill", lettering.colour);
  if (lettering.size != kFontSize) put_length(body_, "font-size", lettering.size);
  if (lettering.bold) put_attribute(body_, "font-weight", "bold");
  body_.append(">").append(markup_text(fitted_text(text, lettering))).append("</text>\n");
}

void Canvas::image(const Box& box, std::string_view url) {
  body_ += "<image";
  put_length(body_, "x", box.left);
  put_length(body_, "y", box.top);
  put_length(body_, "width", box.width);
  put_length(body_, "height", box.height);
  put_attribute(body_, "preserveAspectRatio", "none");
  put_attribute(body_, "style", "image-rendering:pixelated");
  put_attribute(body_, "href", url);
  body_ += "/>\n";
}

std::string Canvas::add_clip(const Box& box) {
  const std::string id = fmt::format("{}-clip{}", name_, ++clips_);
  body_ +=
      fmt::format("<clipPath id=\"{}\"><path d=\"{}\"/></clipPath>\n", id, Path().box(box).steps());
  return "url(#" + id + ")";
}

double Canvas::legend(const std::vector<LegendKey>& keys, double left) {
  constexpr double kLine = 20, kSwatch = 22, kLongestLabel = 260;
  if (keys.empty()) return 0;
  double x = left, y = kLine / 2 + 2;
  for (const LegendKey& key : keys) {
    const double width = kSwatch + 6 + std::min(text_width(key.label, 12), kLongestLabel);
    if (x > left && x + width > width_) {
      x = left;
      y += kLine;
    }
    Path mark;
    if (key.mark == LegendKey::Mark::line) mark.move(x, y).line(x + kSwatch, y);
    if (key.mark == LegendKey::Mark::patch) mark.box({x, y - 5, kSwatch, 10});
    if (key.mark == LegendKey::Mark::dot) mark.dot(x + kSwatch - 4, y);
    draw(mark, key.pen);
    write(x + kSwatch + 6, y, key.label,
          {.anchor = Lettering::Anchor::start, .size = 12, .room = kLongestLabel});
    x += width + 16;
  }
  return y + kLine / 2 + 4;
}

Figure Canvas::finish(double height, std::string caption) const {
  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" "
      "viewBox=\"0 0 {0:.0f} {1:.0f}\" role=\"img\" aria-label=\"{2}\" "
      "font-family=\"Helvetica,Arial,sans-serif\" font-size=\"{3}\" stroke-linecap=\"round\" "
      "stroke-linejoin=\"round\" fill-rule=\"evenodd\">\n<path fill=\"{4}\" "
      "d=\"M0 0H{0:.0f}V{1:.0f}H0Z\"/>\n",
      width_, height, markup_text(caption), kFontSize, kPaper);
  svg.append(body_).append("</svg>");
  return {name_, std::move(caption), std::move(svg)};
}

}  // namespace retrodict::impl
