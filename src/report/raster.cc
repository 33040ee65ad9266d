#include "report/raster.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/crc.hpp>
#include <cmath>

#include "report/text.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostPixels = 256;  ///< along a side

/// One coordinate of a field, and the pixels along it.
struct Direction {
  std::span<const double> places;
  Axis axis;
  size_t pixels = 1;

  double position(size_t element) const {
    return (places[element] - axis.low) / (axis.high - axis.low) * pixels;
  }
  size_t pixel(size_t element) const {
    return std::min(static_cast<size_t>(position(element)), pixels - 1);
  }
};

Direction direction_of(const FieldLayout& layout, size_t d) {
  Direction direction{layout.points.row(d), {fmt::format("coordinate {}", d + 1)}, kMostPixels};
  direction.axis.cover(direction.places);
  if (layout.grid.empty()) {
    direction.axis.pad(0.01);
    return direction;
  }
  direction.axis.low -= layout.spacing[d] / 2;
  direction.axis.high += layout.spacing[d] / 2;
  direction.pixels = std::min(layout.grid[d], kMostPixels);
  return direction;
}

/// Each pixel shows its nearest element, unless that is several times the usual gap away.
void show_nearest(const Direction& x, const Direction& y, const Indices& elements,
                  FieldPlane& plane) {
  const double reach = std::max(1.5 * kMostPixels / std::sqrt(elements.size() + 1.0), 1.5);
  Vector nearest(plane.width * plane.height, reach * reach);
  std::vector<std::uint32_t> owners(nearest.size());
  for (const size_t element : elements) {
    const double across = x.position(element), down = plane.height - y.position(element);
    const auto from = [&](double at) { return static_cast<size_t>(std::max(at - reach, 0.0)); };
    for (size_t row = from(down); row < plane.height && row < down + reach; ++row) {
      for (size_t col = from(across); col < plane.width && col < across + reach; ++col) {
        const double square = std::pow(row + 0.5 - down, 2) + std::pow(col + 0.5 - across, 2);
        if (square >= nearest[row * plane.width + col]) continue;
        nearest[row * plane.width + col] = square;
        owners[row * plane.width + col] = element;
      }
    }
  }
  for (size_t pixel = 0; pixel < nearest.size(); ++pixel) {
    if (nearest[pixel] < reach * reach) plane.shown.emplace_back(pixel, owners[pixel]);
  }
}

/// `inside` says which elements lie in it, and `near` which sensors are marked.
template <class Inside, class Near>
FieldPlane plane_along(const VectorSummary& vector, size_t first, size_t second, Inside inside,
                       Near near) {
  const FieldLayout& layout = *vector.layout;
  const Direction x = direction_of(layout, first), y = direction_of(layout, second);
  FieldPlane plane{"", x.axis, y.axis, x.pixels, y.pixels};
  Indices elements;
  for (size_t i = 0; i < layout.size(); ++i) {
    if (inside(i)) elements.push_back(i);
  }
  if (layout.grid.empty()) show_nearest(x, y, elements, plane);
  for (size_t k = 0; !layout.grid.empty() && k < elements.size(); ++k) {
    plane.shown.emplace_back(
        (y.pixels - 1 - y.pixel(elements[k])) * x.pixels + x.pixel(elements[k]), elements[k]);
  }
  for (const size_t sensor : vector.sensors) {
    if (!near(sensor)) continue;
    plane.sensor_x.push_back(x.places[sensor]);
    plane.sensor_y.push_back(y.places[sensor]);
  }
  return plane;
}

FieldPlane slice_across(const VectorSummary& vector, size_t d) {
  constexpr double kNearShare = 0.025;  // of the width, to either side
  const FieldLayout& layout = *vector.layout;
  const Direction across = direction_of(layout, d);
  const double width = across.axis.high - across.axis.low;
  const double middle =
      layout.grid.empty()
          ? across.axis.low + width / 2
          : across.axis.low + (std::floor(layout.grid[d] / 2.0) + 0.5) * layout.spacing[d];
  const double half = layout.grid.empty() ? 2 * kNearShare * width : layout.spacing[d] / 2;
  const auto within = [&](double reach) {
    return [&, reach](size_t i) { return std::abs(across.places[i] - middle) < reach; };
  };
  FieldPlane plane = plane_along(vector, d == 0 ? 1 : 0, d == 2 ? 1 : 2, within(half),
                                 within(std::max(half, kNearShare * width)));
  plane.title = fmt::format("coordinate {} at {}", d + 1, number_text_at(middle, width));
  return plane;
}

FieldPlane matrix_plane(size_t rows, size_t cols) {
  FieldPlane plane{"",
                   {"column", false, true, 0.5, cols + 0.5},
                   {"row, up from the last", false, true, 0.5, rows + 0.5},
                   std::min(cols, kMostPixels),
                   std::min(rows, kMostPixels)};
  for (size_t i = 0; i < rows * cols; ++i) {
    plane.shown.emplace_back(
        i / cols * plane.height / rows * plane.width + i % cols * plane.width / cols, i);
  }
  return plane;
}

void put_word(std::string& bytes, std::uint32_t word) {
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(word >> shift);
}

void put_chunk(std::string& png, std::string_view type, std::string_view content) {
  put_word(png, content.size());
  const size_t first = png.size();
  png.append(type).append(content);
  boost::crc_32_type crc;
  crc.process_bytes(&png[first], png.size() - first);
  put_word(png, crc.checksum());
}

/// A zlib stream of stored blocks (RFC 1950 and 1951): noisy fields would hardly compress.
std::string stored_stream(std::string_view bytes) {
  constexpr size_t kBlock = 65'535, kAdlerModulus = 65'521;
  std::string stream("\x78\x01");
  for (size_t first = 0; first < bytes.size(); first += kBlock) {
    const std::string_view block = bytes.substr(first, kBlock);
    const size_t size = block.size();
    for (const size_t byte :
         {size_t{first + size == bytes.size()}, size, size >> 8, ~size, ~size >> 8})
      stream += static_cast<char>(byte);
    stream += block;
  }
  std::uint32_t low = 1, high = 0;
  for (const unsigned char byte : bytes)
    high = (high + (low = (low + byte) % kAdlerModulus)) % kAdlerModulus;
  put_word(stream, high << 16 | low);
  return stream;
}

/// Entry 0 is for no value. Both scales rise steadily in lightness, so they survive colour
/// blindness and printing in grey.
std::string palette_of(ColourScale scale) {
  using Stops = std::array<std::array<double, 3>, 5>;
  constexpr Stops kLevel{
      {{38, 24, 95}, {36, 92, 160}, {32, 154, 150}, {130, 204, 90}, {252, 240, 120}}};
  constexpr Stops kSpread{
      {{30, 18, 50}, {110, 36, 120}, {196, 70, 100}, {246, 148, 84}, {254, 240, 190}}};
  const Stops& stops = scale == ColourScale::level ? kLevel : kSpread;
  std::string palette(3, '\0');
  for (int entry = 0; entry < 255; ++entry) {
    const double place = entry * 4 / 254.0;
    const size_t stop = std::min<size_t>(entry * 4 / 254, 3);
    for (size_t c = 0; c < 3; ++c)
      palette += static_cast<char>(
          std::lround(std::lerp(stops[stop][c], stops[stop + 1][c], place - stop)));
  }
  return palette;
}

}  // namespace

Raster FieldPlane::raster(std::span<const double> values) const {
  Raster sums(height, width);
  Vector counts(width * height);
  for (const auto& [pixel, element] : shown) {
    sums.data()[pixel] += values[element];
    ++counts[pixel];
  }
  for (size_t pixel = 0; pixel < counts.size(); ++pixel) sums.data()[pixel] /= counts[pixel];
  return sums;
}

std::vector<FieldPlane> planes_of(const VectorSummary& vector) {
  constexpr size_t kLeastImageSide = 12;
  if (!vector.layout) {
    if (vector.shape.size() != 2 || std::ranges::min(vector.shape) < kLeastImageSide) return {};
    return {matrix_plane(vector.shape[0], vector.shape[1])};
  }
  const auto all = [](size_t) { return true; };
  if (vector.layout->dimensions() == 2) return {plane_along(vector, 0, 1, all, all)};
  if (vector.layout->dimensions() != 3) return {};
  return {slice_across(vector, 2), slice_across(vector, 1), slice_across(vector, 0)};
}

std::string image_url(const Raster& raster, const Axis& range, ColourScale scale) {
  std::string lines;
  for (size_t row = 0; row < raster.rows(); ++row) {
    lines += '\0';  // no filter
    for (const double value : raster.row(row)) {
      const double share = std::clamp((value - range.low) / (range.high - range.low), 0.0, 1.0);
      lines += static_cast<char>(std::isnan(share) ? 0 : 1 + std::lround(254 * share));
    }
  }
  std::string png("\x89PNG\r\n\x1a\n"), header;
  put_word(header, raster.cols());
  put_word(header, raster.rows());
  put_chunk(png, "IHDR", header.append("\x08\x03\0\0\0", 5));  // 8 bits, into a palette
  put_chunk(png, "PLTE", palette_of(scale));
  put_chunk(png, "tRNS", {"\0", 1});
  put_chunk(png, "IDAT", stored_stream(lines));
  put_chunk(png, "IEND", "");
  namespace base64 = boost::beast::detail::base64;
  std::string text(base64::encoded_size(png.size()), '\0');
  base64::encode(text.data(), png.data(), png.size());
  return "data:image/png;base64," + text;
}

}  // namespace retrodict::impl
