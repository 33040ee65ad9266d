// A draw, and a height taken evenly below its density, mark a slice (Neal 2003). A line from the
// draw leaves the slice either where the density falls below that height, or where the model fails.
// The share of lines that end in the second way goes with the mass that is cut off.

#include "checks/cliffs.h"

#include <cmath>

#include "core/linalg.h"
#include "core/random.h"

namespace retrodict::impl {
namespace {

constexpr size_t kLines = 2000;
/// They narrow a line to a millionth, which is well inside the thinnest valley that is sampled.
constexpr size_t kBisections = 20;
/// The share of the lines over that of the mass, for a Gaussian in 20 dimensions with a hundredth
/// cut off. With fewer dimensions it is larger, so a cliff is seen sooner.
constexpr double kLinesPerMass = 0.5;

Vector log_posterior(const Evaluation& found) { return found.log_likelihood + found.log_prior; }

}  // namespace

bool ends_at_a_cliff(const Target& target, const Matrix& draws, double share) {
  Random random(0);
  const auto some_draws = [&] {
    Indices chosen(kLines);
    for (size_t& column : chosen) column = random.below(draws.cols());
    return draws.columns(chosen);
  };
  Matrix inside = some_draws();
  const Matrix ahead = some_draws();
  Matrix outside = inside + ahead - some_draws();
  Vector heights = log_posterior(target.evaluate(inside));
  for (double& height : heights) height += std::log(random.uniform());

  // Only the lines whose outer end fails are kept.
  const auto narrow_to = [&](const Matrix& trials, bool are_outer_ends) {
    const Vector found = log_posterior(target.evaluate(trials));
    Indices kept;
    for (size_t c = 0; c < found.size(); ++c) {
      const bool fails = !std::isfinite(found[c]);
      if (!fails && (are_outer_ends || found[c] < heights[c])) continue;
      (fails ? outside : inside).set_column(c, trials.column(c));
      kept.push_back(c);
    }
    inside = inside.columns(kept);
    outside = outside.columns(kept);
    heights = pick(heights, kept);
  };
  const auto are_many = [&] { return heights.size() > share * kLinesPerMass * kLines; };
  narrow_to(Matrix(outside), true);
  for (size_t step = 0; step < kBisections && are_many(); ++step)
    narrow_to(0.5 * (inside + outside), false);
  return are_many();
}

}  // namespace retrodict::impl
