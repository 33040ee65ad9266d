#include "modes/line_scan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

/// Normal scores of the stretches' ends: sixteenths of the prior, then its tails, as far as a
/// double holds their mass.
constexpr std::array kKnots{0.0, 0.157, 0.319, 0.489, 0.674, 0.887, 1.15, 1.53, 2.0, 2.5,
                            3.2, 4.2,   6.0,   8.0,   11.0,  15.0,  21.0, 28.0, 36.0};
/// A stretch beyond this score is scanned only where the likelihood rises towards it.
constexpr double kRemoteScore = 5;
/// Of the log-likelihood, between two peaks: above a solver's noise, and below any that matters.
constexpr double kLeastDip = 0.1;
/// Unresolved peaks look like noise, which has one in every three points.
constexpr double kPointsPerPeak = 5.5;
/// A stretch is not refined beyond this much prior mass between points.
constexpr double kFinestMass = 2e-7;

struct Stretch {
  double from = 0, to = 0, mass = 0;
  bool remote = false;
  Vector log_likelihood, log_density;
  bool rough = false;

  size_t size() const { return log_density.size(); }
  double place(size_t index, size_t count) const { return from + (to - from) * index / count; }
};

std::vector<Stretch> stretches_of(const ScaledObjective& objective, const Vector& anchor,
                                  size_t axis, Random& random) {
  Vector scores(kKnots.rbegin(), kKnots.rend() - 1);
  scores = -1.0 * std::move(scores);
  scores.insert(scores.end(), kKnots.begin(), kKnots.end());
  // Shifted at random, so that no two lines share their gaps.
  scores = scores + Vector(scores.size(), (random.uniform() - 0.5) * kKnots[1]);
  Matrix normals = Matrix::repeat(objective.to_normal(anchor), scores.size());
  std::ranges::replace_if(normals.values(), [](double x) { return !std::isfinite(x); }, 0.0);
  std::ranges::copy(scores, normals.row(axis).begin());
  const Matrix knots = objective.from_normal(normals);
  std::vector<Stretch> stretches;
  for (size_t k = 0; k + 1 < scores.size(); ++k) {
    const auto [from, to] = std::minmax({knots(axis, k), knots(axis, k + 1)});
    const auto tail = [](double score) { return 0.5 * std::erfc(score / std::numbers::sqrt2); };
    const double mass = scores[k] > 0 ? tail(scores[k]) - tail(scores[k + 1])
                                      : tail(-scores[k + 1]) - tail(-scores[k]);
    if (from < to && std::isfinite(to - from))
      stretches.push_back({from, to, mass, std::max(-scores[k], scores[k + 1]) > kRemoteScore});
  }
  std::ranges::sort(stretches, {}, &Stretch::from);
  return stretches;
}

/// Gives each chosen stretch `points` places if it has none, or else as many again, in one batch.
void refine(std::vector<Stretch>& stretches, const Indices& chosen, size_t points, const Line& line,
            ScaledObjective& objective) {
  Vector places;
  for (const size_t s : chosen) {
    const size_t had = stretches[s].size();
    for (size_t i = 0; i < std::max(had, points); ++i)
      places.push_back(had > 0 ? stretches[s].place(2 * i + 1, 2 * had)
                               : stretches[s].place(i, points));
  }
  Matrix batch = Matrix::repeat(line.anchor, places.size());
  std::ranges::copy(places, batch.row(line.axis).begin());
  const Evaluation found = objective.evaluate(batch);
  size_t next = 0;
  for (const size_t s : chosen) {
    const Stretch old = stretches[s];
    Stretch& stretch = stretches[s];
    stretch.log_likelihood.clear();
    stretch.log_density.clear();
    for (size_t i = 0; i < std::max(old.size(), points); ++i, ++next) {
      if (i < old.size()) {
        stretch.log_likelihood.push_back(old.log_likelihood[i]);
        stretch.log_density.push_back(old.log_density[i]);
      }
      stretch.log_likelihood.push_back(found.log_likelihood[next]);
      stretch.log_density.push_back(found.log_likelihood[next] + found.log_prior[next]);
    }
  }
}

/// Finds the line's peaks, and the stretches that have too many for their points.
Indices mark_rough(std::vector<Stretch>& stretches) {
  Vector log_likelihood;
  Indices owners;
  for (size_t s = 0; s < stretches.size(); ++s) {
    append(log_likelihood, stretches[s].log_likelihood);
    owners.resize(log_likelihood.size(), s);
  }
  const Indices peaks = separate_peaks(log_likelihood, kLeastDip);
  Indices counts(stretches.size());
  for (const size_t p : peaks) ++counts[owners[p]];
  for (size_t s = 0; s < stretches.size(); ++s)
    stretches[s].rough = peaks.size() > 2 && counts[s] * kPointsPerPeak > stretches[s].size();
  return peaks;
}

/// The next stretch outwards, at each end where the likelihood is still rising.
Indices to_extend(const std::vector<Stretch>& stretches) {
  const auto is_scanned = [](const Stretch& stretch) { return stretch.size() > 0; };
  const size_t first = std::ranges::find_if(stretches, is_scanned) - stretches.begin();
  const size_t end = first + std::ranges::count_if(stretches, is_scanned);
  const auto rises = [&](size_t outer, size_t inner) {
    return largest(stretches[outer].log_likelihood) >
           largest(stretches[inner].log_likelihood) + kLeastDip;
  };
  Indices chosen;
  if (end < first + 2) return chosen;
  if (first > 0 && rises(first, first + 1)) chosen.push_back(first - 1);
  if (end < stretches.size() && rises(end - 1, end - 2)) chosen.push_back(end);
  return chosen;
}

/// A few points can look smooth by chance, so a rough stretch takes its neighbours with it.
Indices to_refine(const std::vector<Stretch>& stretches) {
  Indices chosen = to_extend(stretches);
  for (size_t s = 0; s < stretches.size(); ++s) {
    const auto demands = [&](size_t other) {
      return other < stretches.size() && stretches[other].rough &&
             stretches[other].size() >= stretches[s].size();
    };
    if ((demands(s) || demands(s - 1) || demands(s + 1)) && stretches[s].size() > 0 &&
        stretches[s].mass > kFinestMass * stretches[s].size())
      chosen.push_back(s);
  }
  return chosen;
}

}  // namespace

Indices separate_peaks(const Vector& values, double dip) {
  const auto clearly_above = [&](double a, double b) { return a - dip - 1e-6 * std::abs(a) > b; };
  Indices peaks;
  bool rising = true;
  size_t turn = 0;  // the highest point of this rise, or the lowest of this fall
  for (size_t k = 1; k < values.size(); ++k) {
    const double here = values[k];
    if (rising ? clearly_above(values[turn], here) : clearly_above(here, values[turn])) {
      if (rising) peaks.push_back(turn);
      rising = !rising;
      turn = k;
    } else if (rising ? here > values[turn] : here < values[turn]) {
      turn = k;
    }
  }
  if (rising && !values.empty() && std::isfinite(values[turn])) peaks.push_back(turn);
  std::ranges::stable_sort(peaks, std::greater(), [&](size_t k) { return values[k]; });
  return peaks;
}

Vector Line::point(size_t index) const {
  Vector point = anchor;
  point[axis] = places[index];
  return point;
}

bool Line::brackets(size_t index, double place) const {
  return place >= places[index - (index > 0 ? 1 : 0)] &&
         place <= places[std::min(index + 1, places.size() - 1)];
}

Line scan_line(ScaledObjective& objective, const Vector& anchor, size_t axis, size_t points,
               size_t most, Random random) {
  Line line{axis, anchor};
  std::vector<Stretch> stretches = stretches_of(objective, anchor, axis, random);
  Indices chosen;
  for (size_t s = 0; s < stretches.size(); ++s) {
    if (!stretches[s].remote) chosen.push_back(s);
  }
  for (size_t spent = 0; !chosen.empty(); chosen = to_refine(stretches)) {
    // Where the runs do not reach to all, the stretches with the most mass between points go first.
    std::ranges::stable_sort(chosen, {},
                             [&](size_t s) { return stretches[s].size() / stretches[s].mass; });
    std::erase_if(chosen, [&](size_t s) {
      const size_t more = std::max(stretches[s].size(), points);
      if (stretches[s].size() > 0 && spent + more > most) return true;
      spent += more;
      return false;
    });
    if (chosen.empty()) break;
    refine(stretches, chosen, points, line, objective);
    line.peaks = mark_rough(stretches);
  }
  for (const Stretch& stretch : stretches) {
    for (size_t i = 0; i < stretch.size(); ++i)
      line.places.push_back(stretch.place(i, stretch.size()));
    append(line.log_densities, stretch.log_density);
    if (stretch.rough) line.unresolved += stretch.mass;
  }
  std::ranges::stable_sort(line.peaks, std::greater(),
                           [&](size_t p) { return line.log_densities[p]; });
  return line;
}

}  // namespace retrodict::impl
