#include "modes/scans.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/linalg.h"
#include "core/vector_math.h"
#include "modes/line_scan.h"
#include "modes/starts.h"

namespace retrodict::impl {
namespace {

class Scanner {
 public:
  Scanner(LocalRuns& runs, size_t most)
      : runs_(runs),
        objective_(runs.objective()),
        policy_(runs.rules().policy),
        axes_(scanned_axes(objective_.traits(), policy_)),
        limit_(objective_.spent() + most),
        line_limit_(most / kLeastLines) {}

  ScanOutcome run(const Random& random) {
    ScanOutcome outcome;
    for (size_t generation = 0, quiet = 0; !outcome.saturated && !exhausted(); ++generation) {
      const std::vector<Mode> before = runs_.modes();
      run_generation(random.child(generation));
      outcome.chains += policy_.scan_chains;
      const bool found = heaviest_new_share(runs_.modes(), before) > policy_.new_mode_share;
      quiet = found ? 0 : quiet + 1;
      // A generation that the allowance cut short proves nothing; one whole quiet one must do.
      outcome.saturated =
          exhausted() ? quiet > 1 : quiet >= policy_.quiet_generations || is_plain();
    }
    outcome.unresolved = unresolved_;
    outcome.forked_axes = forked_.size();
    return outcome;
  }

 private:
  static constexpr size_t kLeastLines = 8;    // that the allowance must stretch to
  static constexpr size_t kRuggedFactor = 4;  // more points where the graph shows steps or periods
  static constexpr size_t kLoneFactor = 32;   // and where one line is the whole space
  static constexpr size_t kModesScanned = 2;  // in each generation

  bool exhausted() const { return objective_.spent() >= limit_ || runs_.exhausted(); }

  /// Every run has led to one mode, and no line has had a second peak.
  bool is_plain() const {
    return runs_.modes().size() == 1 && runs_.modes()[0].converged && most_peaks_ == 1 &&
           objective_.traits().structure.rugged.empty();
  }

  void run_generation(Random random) {
    const bool lone = objective_.dimension() == 1;
    Matrix chains = objective_.from_normal(
        random.normals(objective_.dimension(), lone ? 1 : policy_.scan_chains));
    lines_.clear();
    // A second sweep sees each line with the other coordinates near their best.
    for (size_t sweep = 0; sweep < (lone ? 1 : 2) && !exhausted(); ++sweep) {
      for (size_t c = 0; c < chains.cols(); ++c)
        chains.set_column(c, sweep_from(chains.column(c), true, random));
      chains = runs_.run_from(chains);
      if (is_plain()) break;
    }
    for (size_t k = 0, done = 0; !lone && k < runs_.modes().size() && done < kModesScanned; ++k) {
      const Mode& mode = runs_.modes()[k];
      if (runs_.worth(mode) < runs_.worth(runs_.modes()[0]) - policy_.weighty) break;
      if (std::ranges::any_of(scanned_,
                              [&](const Vector& point) { return mode.distance(point) < 1; }))
        continue;
      sweep_from(scanned_.emplace_back(mode.point), false, random);
      ++done;
    }
    climb_peaks();
  }

  /// Scans along each axis, in random order. A chain `moves` to the highest place of each line.
  Vector sweep_from(Vector point, bool moves, Random& random) {
    const Indices& rugged = objective_.traits().structure.rugged;
    for (const size_t axis : pick(axes_, random.permutation(axes_.size()))) {
      if (exhausted()) break;
      const size_t factor = objective_.dimension() == 1            ? kLoneFactor
                            : std::ranges::count(rugged, axis) > 0 ? kRuggedFactor
                                                                   : 1;
      Line line = scan_line(objective_, point, axis, factor * policy_.scan_points, line_limit_,
                            Random(random.bits()));
      unresolved_ = std::max(unresolved_, line.unresolved);
      most_peaks_ = std::max(most_peaks_, line.peaks.size());
      const auto top = std::ranges::max_element(line.log_densities);
      if (top == line.log_densities.end() || *top == -kInfinity) continue;
      const size_t highest = top - line.log_densities.begin();
      if (moves) point = line.point(highest);
      if (!moves && line.peaks.size() > 1 &&
          line.log_densities[line.peaks[1]] > *top - policy_.weighty)
        forked_.insert(axis);
      if (std::ranges::any_of(
              line.peaks, [&](size_t peak) { return !line.brackets(peak, line.places[highest]); }))
        lines_.push_back(std::move(line));
    }
    return point;
  }

  /// From ever lower peaks of each line, for as long as they lead to mass.
  void climb_peaks() {
    std::vector<Vector> tried(objective_.dimension());
    for (size_t first = 0, last = policy_.first_peaks; !exhausted(); first = last, last *= 2) {
      Matrix starts;
      for (const Line& line : lines_) {
        for (size_t k = first; k < std::min(last, line.peaks.size()); ++k) {
          if (is_untried(line, line.peaks[k], tried[line.axis]))
            starts.append_columns(Matrix::repeat(line.point(line.peaks[k])));
        }
      }
      const std::vector<Mode> before = runs_.modes();
      runs_.run_from(starts);
      if (heaviest_new_share(runs_.modes(), before) < policy_.new_mode_share / 10) return;
    }
  }

  /// Many lines pass the same peak, and one run from it is enough.
  static bool is_untried(const Line& line, size_t peak, Vector& tried) {
    if (std::ranges::any_of(tried, [&](double place) { return line.brackets(peak, place); }))
      return false;
    tried.push_back(line.places[peak]);
    return true;
  }

  LocalRuns& runs_;
  ScaledObjective& objective_;
  const SearchPolicy& policy_;
  Indices axes_;
  size_t limit_, line_limit_;
  std::vector<Line> lines_;      ///< of this generation, with a peak away from their top
  std::vector<Vector> scanned_;  ///< the modes that lines have gone through
  std::set<size_t> forked_;
  double unresolved_ = 0;
  size_t most_peaks_ = 0;  ///< of any line
};

}  // namespace

bool misfits(ScaledObjective& objective, const Vector& point, double score) {
  if (!objective.traits().fixed_noise) return false;
  const Vector residuals =
      objective.evaluate(Matrix::repeat(point), Target::Extra::residuals).residuals.values();
  // The root of a χ² on n degrees of freedom is near normal(√n, 1/√2).
  return norm(residuals) > std::sqrt(residuals.size()) + score / std::sqrt(2.0);
}

Indices scanned_axes(const TargetTraits& traits, const SearchPolicy& policy) {
  Indices axes(traits.names.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (axes.size() > policy.most_scanned_axes) axes = traits.structure.rugged;
  return axes.size() > policy.most_scanned_axes ? Indices() : axes;
}

std::string sign_of_trouble(LocalRuns& runs, const Random& random) {
  ScaledObjective& objective = runs.objective();
  const SearchPolicy& policy = runs.rules().policy;
  if (!objective.traits().structure.rugged.empty())
    return "a parameter passes through a step or a period";
  if (runs.modes().empty()) return "no start had a density";
  constexpr size_t kConvincingArrivals = 3;
  constexpr size_t kPointsPerPeak = 7;  // fewer, and the line may have passed over some
  constexpr size_t kMostClimbs = 4;
  const Mode best = runs.modes().front();
  if (runs.modes().size() > 1 && best.arrivals < kConvincingArrivals)
    return "few starts reached the best optimum";
  if (!best.converged) return "the best point lies on a kink or an edge";
  const Vector scores = objective.to_normal(best.point);
  const auto far_out = [&](double score) { return std::abs(score) > policy.conflict_score; };
  if ((objective.traits().proper && std::ranges::any_of(scores, far_out)) ||
      misfits(objective, best.point, policy.conflict_score))
    return "the data conflict with the best mode so far";

  const std::vector<Mode> before = runs.modes();
  std::vector<std::pair<double, Vector>> peaks;
  for (const size_t axis :
       policy.probe_points > 0 ? scanned_axes(objective.traits(), policy) : Indices()) {
    const Line line =
        scan_line(objective, best.point, axis, policy.probe_points, 0, random.child(axis));
    if (line.peaks.size() * kPointsPerPeak > line.places.size())
      return "the likelihood has many peaks along one parameter";
    for (const size_t peak : line.peaks) {
      if (!line.brackets(peak, best.point[axis]))
        peaks.emplace_back(line.log_densities[peak], line.point(peak));
    }
  }
  std::erase_if(peaks, [&](const auto& peak) { return best.distance(peak.second) < 3; });
  std::ranges::sort(peaks, std::greater());
  for (size_t k = 0; k < std::min(peaks.size(), kMostClimbs); ++k) runs.add_start(peaks[k].second);
  runs.run_from({});
  return heaviest_new_share(runs.modes(), before) > 0 ? "the starts missed a mode" : "";
}

ScanOutcome scan_for_modes(LocalRuns& runs, size_t most, const Random& random) {
  return Scanner(runs, most).run(random);
}

}  // namespace retrodict::impl
