#include "linalg/field/kernel.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_set>

#include "linalg/sparse_matrix.h"

namespace retrodict::impl {
namespace {

/// Of the spacing: how far a coordinate that was rounded in a file may lie from its grid.
constexpr double kGridTolerance = 1e-4;
/// A grid that is emptier than this costs more than it saves.
constexpr double kMostCellsPerPoint = 16, kMostCells = 8e6;

struct GridAxis {
  double origin = 0, spacing = 1;
  size_t count = 1;
};

std::optional<GridAxis> axis_through(std::span<const double> coordinates, double most) {
  std::unordered_set<double> seen;
  for (size_t i = 0; i < coordinates.size(); ++i) {
    if (i == 0 || coordinates[i] != coordinates[i - 1]) seen.insert(coordinates[i]);
  }
  Vector levels(seen.begin(), seen.end());
  std::ranges::sort(levels);
  if (levels.size() == 1) return GridAxis{levels[0]};
  const double width = levels.back() - levels[0];
  double least = width;
  for (size_t i = 1; i < levels.size(); ++i) {
    const double gap = levels[i] - levels[i - 1];
    if (gap > kGridTolerance * width / most) least = std::min(least, gap);
  }
  // Gap by gap, so that the rounding of the least is not multiplied.
  double steps = 0;
  for (size_t i = 1; i < levels.size(); ++i)
    steps += std::round((levels[i] - levels[i - 1]) / least);
  if (!(steps >= 1 && steps < most)) return std::nullopt;
  const GridAxis axis{levels[0], width / steps, static_cast<size_t>(steps) + 1};
  for (const double level : levels) {
    const double place = (level - axis.origin) / axis.spacing;
    if (std::abs(place - std::round(place)) > kGridTolerance) return std::nullopt;
  }
  return axis;
}

}  // namespace

double Kernel::variance() const {
  double total = nugget;
  for (const KernelTerm& term : terms) total += term.variance;
  return total;
}

bool Kernel::is_valid() const {
  const auto valid = [](const KernelTerm& term) {
    return term.variance >= 0 && std::ranges::all_of(term.lengths, [](double length) {
             return length > 0 && std::isnormal(length);
           });
  };
  return nugget >= 0 && std::isnormal(variance()) && std::ranges::all_of(terms, valid);
}

std::uint64_t Kernel::digest() const {
  Vector numbers{nugget};
  for (const KernelTerm& term : terms) {
    append(numbers, {static_cast<double>(term.shape), term.variance});
    append(numbers, term.lengths);
  }
  return digest_of(numbers);
}

void Kernel::add_covariances(const Vector& point, const Matrix& points, double factor,
                             std::span<double> out) const {
  constexpr size_t kPiece = 512;
  const FieldKernels& kernels = field_kernels();
  double squares[kPiece];
  for (size_t first = 0; first < out.size(); first += kPiece) {
    const size_t count = std::min(kPiece, out.size() - first);
    for (const KernelTerm& term : terms) {
      std::fill_n(squares, count, 0.0);
      for (size_t d = 0; d < point.size(); ++d)
        kernels.add_squares(&points.row(d)[first], point[d], 1 / term.lengths[d], squares, count);
      kernels.add_covariances(term.shape, factor * term.variance, squares, &out[first], count);
    }
  }
}

FieldLayout lay_out(Matrix points) {
  FieldLayout layout{std::move(points)};
  if (layout.dimensions() > 3) return layout;
  const double most = std::min(kMostCellsPerPoint * layout.size(), kMostCells);
  std::vector<GridAxis> axes;
  double cells = 1;
  for (size_t d = 0; d < layout.dimensions(); ++d) {
    const std::optional<GridAxis> axis = axis_through(layout.points.row(d), most);
    if (!axis || cells * axis->count > most) return layout;
    cells *= axis->count;
    axes.push_back(*axis);
  }
  layout.cells.resize(layout.size());
  size_t stride = 1;
  for (size_t d = 0; d < axes.size(); stride *= axes[d++].count) {
    const auto [origin, spacing, count] = axes[d];
    layout.grid.push_back(count);
    layout.spacing.push_back(spacing);
    for (size_t i = 0; i < layout.size(); ++i) {
      const auto place = static_cast<size_t>(std::lround((layout.points(d, i) - origin) / spacing));
      layout.points(d, i) = origin + place * spacing;
      layout.cells[i] += place * stride;
    }
  }
  return layout;
}

}  // namespace retrodict::impl
