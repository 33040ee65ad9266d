#include "reductions/groups/random_rule.h"

#include <array>
#include <cmath>
#include <numbers>

#include "core/vector_math.h"
#include "reductions/groups/policy.h"

namespace retrodict::impl::groups {
namespace {

/// The scale of the t, in sds of the fit. It gives the least error with 8 to 16 nodes.
constexpr double kLineScale = 2;
/// Of the median radius over a Gaussian's, since a variational fit is a little narrow.
constexpr double kSphereScale = 1.15;

/// Turns rows of standard normals into a uniformly random orthogonal matrix.
void orthonormalise(double* rows, size_t width) {
  for (size_t i = 0; i < width; ++i) {
    double* row = rows + i * width;
    for (size_t j = 0; j <= i; ++j) {
      const double* other = rows + j * width;
      double product = 0;
      for (size_t k = 0; k < width; ++k) product += row[k] * other[k];
      const double scale = j < i ? product : 1 - 1 / std::sqrt(product);
      for (size_t k = 0; k < width; ++k) row[k] -= scale * other[k];
    }
  }
}

}  // namespace

size_t RandomRule::size(size_t width, size_t level) {
  const size_t frames = (level % 2 == 0 ? 2 : 3) << (level / 2);
  return width == 1 ? 4 * frames : 2 * width * frames;
}

RandomRule::RandomRule(size_t width, size_t level)
    : width_(width),
      size_(size(width, level)),
      radius_(kSphereScale * std::sqrt(width - 2.0 / 3)),
      ball_(std::pow(std::sqrt(std::numbers::pi) * radius_, width) / std::tgamma(width / 2.0 + 1)) {
  if (width == 1) return;
  Matrix frames = Random(width).normals(size_ / 2, width);
  for (size_t row = 0; row < frames.rows(); row += width)
    orthonormalise(frames.row(row).data(), width);
  directions_ = Matrix(width, frames.rows());
  for (size_t c = 0; c < frames.rows(); ++c)
    directions_.set_column(c, {frames.row(c).begin(), frames.row(c).end()});
}

double RandomRule::density(double squares) const {
  if (width_ == 1) return std::pow(2 + squares / (kLineScale * kLineScale), -1.5) / kLineScale;
  return 1 / (ball_ * std::pow(1 + std::pow(std::sqrt(squares) / radius_, width_), 2));
}

RandomRule::Nodes RandomRule::draw(const std::vector<GroupFits>& layers, Random& random) const {
  const size_t count = layers[0].count(), columns = size_ * layers.size();
  Nodes nodes{Matrix(count * width_, columns), Matrix(count, columns)};
  for (size_t l = 0; l < layers.size(); ++l) {
    width_ == 1 ? draw_line(layers[l], l * size_, random, nodes)
                : draw_sphere(layers[l], l * size_, random, nodes);
  }
  Vector scales(layers.size());
  for (size_t g = 0; g < count; ++g) {
    for (size_t l = 0; l < layers.size(); ++l) {
      scales[l] = 1;
      for (size_t i = 0; i < width_; ++i) scales[l] *= layers[l].root(g)[i * width_ + i];
    }
    for (size_t own = 0; own < layers.size(); ++own) {
      for (size_t c = own * size_; c < (own + 1) * size_; ++c) {
        double& volume = nodes.volumes(g, c);
        volume *= scales[own] / size_;
        for (size_t l = 0; l < layers.size(); ++l) {
          if (l == own) continue;
          const double squares =
              layers[l].squared_distance(g, &nodes.points(g * width_, c), columns);
          volume = 1 / (1 / volume + size_ * density(squares) / scales[l]);
        }
      }
    }
  }
  return nodes;
}

// x = (2t − 1) / √(2t (1 − t)) is the quantile of Student's t with 2 degrees of freedom.
void RandomRule::draw_line(const GroupFits& fits, size_t first, Random& random,
                           Nodes& nodes) const {
  const Vector shifts = random.uniforms(fits.count());
  Vector steps(size_);
  for (size_t c = 0; c < size_; ++c) steps[c] = static_cast<double>(c) / size_;
  for (size_t g = 0; g < fits.count(); ++g) {
    double* points = &nodes.points(g, first);
    double* volumes = &nodes.volumes(g, first);
    const double mean = fits.means[g], scale = kLineScale * fits.roots[g];
    const double shift = shifts[g] / size_;
    for (size_t c = 0; c < size_; ++c) {
      const double t = steps[c] + shift;
      const double stretch = 1 / std::sqrt(2 * t * (1 - t));
      points[c] = mean + scale * (2 * t - 1) * stretch;
      volumes[c] = kLineScale * stretch * stretch * stretch;
    }
  }
}

// rᵏ / radiusᵏ = t / (1 − t). Neighbouring strata have opposite shifts, which cancels the error of
// first order.
void RandomRule::draw_sphere(const GroupFits& fits, size_t first, Random& random,
                             Nodes& nodes) const {
  const size_t pairs = size_ / 2, count = fits.count();
  const Vector shifts = random.uniforms(count);
  Vector turns = random.normals(count * width_ * width_), radii(count * pairs);
  for (size_t g = 0; g < count; ++g) {
    for (size_t c = 0; c < pairs; ++c) {
      const double rest = 1 - (c + (c % 2 == 0 ? shifts[g] : 1 - shifts[g])) / pairs;
      radii[g * pairs + c] = 1 / rest - 1;
      nodes.volumes(g, first + c) = nodes.volumes(g, first + pairs + c) = ball_ / (rest * rest);
    }
  }
  radii = log_each(std::move(radii));
  for (double& radius : radii) radius /= width_;
  radii = exp_each(std::move(radii));
  for (size_t g = 0; g < count; ++g) {
    double* turn = &turns[g * width_ * width_];
    orthonormalise(turn, width_);
    for (size_t i = 0; i < width_; ++i) {
      double* points = &nodes.points(g * width_ + i, first);
      for (size_t k = 0; k < width_; ++k) {
        double entry = 0;
        for (size_t j = i; j < width_; ++j)
          entry += radius_ * fits.root(g)[i * width_ + j] * turn[j * width_ + k];
        const double* directions = directions_.row(k).data();
        for (size_t c = 0; c < pairs; ++c) points[c] += entry * directions[c];
      }
      const double mean = fits.mean(g)[i];
      for (size_t c = 0; c < pairs; ++c) {
        const double offset = points[c] * radii[g * pairs + c];
        points[c] = mean + offset;
        points[pairs + c] = mean - offset;
      }
    }
  }
}

}  // namespace retrodict::impl::groups
