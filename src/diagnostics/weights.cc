#include "diagnostics/weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

struct Weighted {
  double value, weight;
};

/// The least value at which the running weight reaches `mass`. Reorders `items`, and moves
/// `first` and `below` past the ones that no higher quantile needs.
double select_by_weight(std::vector<Weighted>& items, size_t& first, double& below, double mass) {
  size_t last = items.size();
  while (last - first > 1) {
    const size_t middle = (first + last) / 2;
    std::nth_element(items.begin() + first, items.begin() + middle, items.begin() + last,
                     [](const Weighted& a, const Weighted& b) { return a.value < b.value; });
    double lower_half = 0;
    for (size_t i = first; i < middle; ++i) lower_half += items[i].weight;
    if (below + lower_half >= mass) {
      last = middle;
    } else {
      below += lower_half;
      first = middle;
    }
  }
  return items[first].value;
}

/// Drops the items that lie in no histogram bin with a quantile in it, keeping their weight.
/// Selection has unpredictable branches, so this pass over the many pays for itself.
void thin_for_quantiles(std::vector<Weighted>& items, const Vector& masses) {
  constexpr size_t kBins = 512;
  constexpr size_t kProbes = 64;
  if (items.size() < 2 * kBins) return;
  double low = kInfinity;
  double high = -kInfinity;
  for (size_t i = 0; i < items.size(); i += items.size() / kProbes) {
    low = std::min(low, items[i].value);
    high = std::max(high, items[i].value);
  }
  const double scale = (kBins - 2) / (high - low);
  if (!(scale > 0 && scale < kInfinity)) return;
  const auto bin = [&](double value) {
    return static_cast<int>(std::clamp(1 + (value - low) * scale, 0.0, kBins - 1.0));
  };
  std::vector<Weighted> bins(kBins, {0, 0});
  for (const Weighted& item : items) {
    Weighted& merged = bins[bin(item.value)];
    merged = {item.value, merged.weight + item.weight};
  }
  std::vector<char> wanted(kBins);
  double below = 0;
  for (size_t b = 0; b < kBins; below += bins[b++].weight) {
    for (const double mass : masses) wanted[b] |= below <= mass && mass <= below + bins[b].weight;
  }
  std::erase_if(items, [&](const Weighted& item) { return !wanted[bin(item.value)]; });
  for (size_t b = 0; b < kBins; ++b) {
    if (!wanted[b] && bins[b].weight > 0) items.push_back(bins[b]);
  }
}

struct ParetoTail {
  Indices positions;  ///< of the largest weights, rising
  double threshold = 0, shape = kNaN, scale = kNaN;
};

/// Zhang and Stephens's (2009) estimate, with the tail length and the weak prior on k of
/// Vehtari, Simpson, Gelman, Yao and Gabry (2024).
ParetoTail fit_tail(const Vector& weights) {
  const size_t count = weights.size();
  const auto length = static_cast<size_t>(std::min(0.2 * count, 3 * std::sqrt(count)));
  ParetoTail tail;
  if (length < 5) return tail;
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto lighter = [&](size_t a, size_t b) { return weights[a] < weights[b]; };
  const auto cut = order.end() - length - 1;
  std::nth_element(order.begin(), cut, order.end(), lighter);
  tail.threshold = weights[*cut];
  tail.positions.assign(cut + 1, order.end());
  std::ranges::sort(tail.positions, lighter);
  const double widest = weights[tail.positions.back()] - tail.threshold;
  if (widest <= 1e-9 * tail.threshold) return {.shape = -kInfinity};

  Vector excess = pick(weights, tail.positions);
  for (double& value : excess) value = (value - tail.threshold) / widest;
  const double quartile = std::max(excess[(length + 2) / 4 - 1], 1e-100);
  const auto shape_at = [&](double rate) {
    Vector terms = excess;
    for (double& term : terms) term = 1 - rate * term;
    return sum(log_each(std::move(terms))) / length;
  };
  const auto nodes = 30 + static_cast<size_t>(std::sqrt(length));
  Vector rates(nodes);
  Vector log_profile(nodes);
  for (size_t j = 0; j < nodes; ++j) {
    rates[j] = 1 + (1 - std::sqrt(nodes / (j + 0.5))) / (3 * quartile);
    const double shape = shape_at(rates[j]);
    log_profile[j] = shape == 0 ? -kInfinity : length * (std::log(-rates[j] / shape) - shape - 1);
  }
  const double rate = dot(normalised_weights(log_profile), rates);
  const double shape = shape_at(rate);
  tail.scale = -widest * shape / rate;
  tail.shape = (shape * length + 5) / (length + 10);
  return tail;
}

}  // namespace

double effective_size(const Vector& weights) {
  const double squares = dot(weights, weights);
  return squares > 0 ? std::pow(sum(weights), 2) / squares : 0;
}

Vector weights_of(const Sample& sample) {
  const size_t count = sample.parameters.cols();
  return sample.weights.empty() ? Vector(count, 1.0 / count) : sample.weights;
}

double worth_of(const Inference& inference) {
  const Sample& sample = inference.sample;
  return inference.ess.value_or(sample.weights.empty() ? sample.parameters.cols()
                                                       : effective_size(sample.weights));
}

double best_log_evidence(const Inference& inference) {
  return inference.log_evidence ? inference.log_evidence->value
                                : inference.approximate_log_evidence;
}

Moments weighted_moments(const Matrix& points, const Vector& given) {
  constexpr size_t kStrip = 256;
  const size_t size = points.rows();
  const Vector weights = given.empty() ? Vector(points.cols(), 1.0 / points.cols()) : given;
  Moments moments{points * weights, Matrix(size, size)};
  Matrix strip(size, kStrip);
  Vector roots(kStrip);
  for (size_t first = 0; first < points.cols(); first += kStrip) {
    const size_t count = std::min(kStrip, points.cols() - first);
    for (size_t p = 0; p < count; ++p) roots[p] = std::sqrt(weights[first + p]);
    for (size_t i = 0; i < size; ++i) {
      const double mean = moments.mean[i];
      const std::span<double> row = strip.row(i).first(count);
      for (size_t p = 0; p < count; ++p) row[p] = roots[p] * (points(i, first + p) - mean);
      for (size_t j = 0; j <= i; ++j) {
        moments.covariance(j, i) = moments.covariance(i, j) += dot(row, strip.row(j).first(count));
      }
    }
  }
  return moments;
}

Vector weighted_quantiles(std::span<const double> values, const Vector& weights,
                          const Vector& levels) {
  std::vector<Weighted> items;
  items.reserve(values.size());
  double total = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const double weight = weights.empty() ? 1 : weights[i];
    if (weight <= 0 || std::isnan(values[i])) continue;
    items.push_back({values[i], weight});
    total += weight;
  }
  Vector quantiles(levels.size(), kNaN);
  const Vector masses = total * levels;
  thin_for_quantiles(items, masses);
  size_t first = 0;
  double below = 0;
  for (size_t k = 0; k < levels.size() && !items.empty(); ++k) {
    quantiles[k] = select_by_weight(items, first, below, masses[k]);
  }
  return quantiles;
}

Indices resample(const Vector& weights, size_t count, Random& random) {
  Indices picked(count);
  const double offset = random.uniform();
  const double step = sum(weights) / count;
  size_t last = weights.size() - 1;
  while (last > 0 && weights[last] <= 0) --last;
  size_t at = 0;
  double reached = weights[0];
  for (size_t k = 0; k < count; ++k) {
    while (reached < (k + offset) * step && at < last) reached += weights[++at];
    picked[k] = at;
  }
  return picked;
}

double pareto_shape(const Vector& weights) { return fit_tail(weights).shape; }

Vector pareto_smoothed(Vector weights) {
  const ParetoTail tail = fit_tail(weights);
  if (!std::isfinite(tail.shape)) return weights;
  const double most = weights[tail.positions.back()];
  for (size_t i = 0; i < tail.positions.size(); ++i) {
    const double log_survival = std::log1p(-(i + 0.5) / tail.positions.size());
    weights[tail.positions[i]] = std::min(
        most, tail.threshold + tail.scale * std::expm1(-tail.shape * log_survival) / tail.shape);
  }
  const double total = sum(weights);
  return (1 / total) * std::move(weights);
}

double kolmogorov_distance(std::span<const double> a, std::span<const double> b) {
  double distance = 0;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    const double x = std::min(a[i], b[j]);
    while (i < a.size() && !(a[i] > x)) ++i;
    while (j < b.size() && !(b[j] > x)) ++j;
    distance = std::max(distance, std::abs(1.0 * i / a.size() - 1.0 * j / b.size()));
  }
  return distance;
}

}  // namespace retrodict::impl
