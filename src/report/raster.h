#pragma once

// Fields as pictures.

#include <string>

#include "contract/summaries.h"
#include "report/axis.h"

namespace retrodict::impl {

/// Numbers by rows, the top one first; NaN where there is none.
using Raster = Matrix;

/// A plane through a field, and the pixels that it is drawn with.
struct FieldPlane {
  std::string title;  ///< which slice it is, if the field has more dimensions
  Axis x, y;
  size_t width = 0, height = 0;
  /// Each pair is a pixel and an element. A pixel shows the mean of its elements.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> shown;
  Vector sensor_x, sensor_y;

  Raster raster(std::span<const double> values) const;
};

/// One for a matrix or a field over two coordinates, three through the middle of a field over
/// three, and otherwise none.
std::vector<FieldPlane> planes_of(const VectorSummary& vector);

enum class ColourScale { level, spread };
/// A PNG file as a data URL. Values beyond the range take the colours at its ends.
std::string image_url(const Raster& raster, const Axis& range, ColourScale scale);

}  // namespace retrodict::impl
