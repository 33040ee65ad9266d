#include "checks/angles.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "diagnostics/weights.h"
#include "formula/loops/loop.h"
#include "problem/model.h"

namespace retrodict::impl {
namespace {

constexpr double kFullTurn = 2 * std::numbers::pi;

/// For each element of the parameters, whether it reaches a sine, a cosine, a tangent or `floor`,
/// of which a remainder is made.
std::vector<bool> periodic_parameters(const Model& model) {
  const std::scoped_lock lock(model.graph().mutex);
  std::vector<Node> periodic = ancestors(model.likelihood_identity());
  std::erase_if(periodic,
                [](Node node) { return !performs(node, {Op::sin, Op::cos, Op::tan, Op::floor}); });
  const std::vector<Node> reaching = ancestors(periodic);
  std::vector<bool> found;
  for (const Node node : model.parameter_nodes())
    found.insert(found.end(), node.size(),
                 std::binary_search(reaching.begin(), reaching.end(), node));
  return found;
}

/// A whole or a half turn, in radians or degrees, as people round them. A simulator shows no more.
bool spans_a_turn(double width) {
  return std::ranges::any_of(Vector{kFullTurn, kFullTurn / 2, 360, 180},
                             [&](double turn) { return std::abs(width / turn - 1) < 0.01; });
}

/// A period passes through a sine too, but the fit differs at the two ends of its range.
bool ends_fit_alike(const Candidate& candidate, const Matrix& draws, size_t index) {
  constexpr double kInside = 1e-9, kMostGap = 1;
  const TargetTraits& traits = candidate.target()->traits();
  Matrix ends = Matrix::repeat(draws.column(0), 2);
  ends(index, 0) = std::lerp(traits.lower[index], traits.upper[index], kInside);
  ends(index, 1) = std::lerp(traits.upper[index], traits.lower[index], kInside);
  const Vector fits = candidate.stored_log_likelihood(ends);
  return !(std::abs(fits[0] - fits[1]) > kMostGap);
}

double spread_of_row(const Vector& values) {
  return std::sqrt(weighted_moments(Matrix(1, values.size(), values), {}).covariance(0, 0));
}

/// For draws scaled to run from 0 to 1: their circular mean, if joining the ends of the range makes
/// one peak of them.
std::optional<double> peak_across_ends(const Vector& turns) {
  // A von Mises law centred on the ends reaches this ratio of spreads at a concentration of 0.8.
  constexpr double kMostSpreadRatio = 0.7;
  constexpr double kWidestGap = 0.25;  // between the two piles, in the joined peak's spread
  Vector joined = turns;
  for (double& turn : joined) turn -= turn > 0.5 ? 1 : 0;
  const double spread = spread_of_row(joined);
  const auto [lowest, highest] = std::ranges::minmax(turns);
  if (!(spread < kMostSpreadRatio * spread_of_row(turns)) ||
      lowest + 1 - highest > kWidestGap * spread)
    return std::nullopt;
  double sines = 0;
  double cosines = 0;
  for (const double turn : turns) {
    sines += std::sin(kFullTurn * turn);
    cosines += std::cos(kFullTurn * turn);
  }
  return std::atan2(sines, cosines) / kFullTurn;
}

}  // namespace

std::vector<Diagnostic> wrapped_angles(const Candidate& candidate, const CandidateResult& found) {
  constexpr size_t kMostNotes = 3;
  if (found.draws.values.empty()) return {};
  const Matrix draws = free_rows(found, found.draws.values);
  const TargetTraits& traits = candidate.target()->traits();
  std::vector<bool> periodic;
  std::vector<Diagnostic> notes;
  for (size_t i = 0; i < traits.names.size() && notes.size() < kMostNotes; ++i) {
    const double width = traits.upper[i] - traits.lower[i];
    if (!std::isfinite(width)) continue;
    Vector turns(draws.row(i).begin(), draws.row(i).end());
    for (double& turn : turns) turn = (turn - traits.lower[i]) / width;
    const std::optional<double> peak = peak_across_ends(turns);
    if (!peak) continue;
    if (periodic.empty()) periodic = periodic_parameters(*candidate.model());
    if (!spans_a_turn(width) && !(periodic[i] && ends_fit_alike(candidate, draws, i))) continue;
    notes.push_back(note("angle-may-wrap", {{"name", traits.names[i]},
                                            {"centre", traits.lower[i] + width * *peak},
                                            {"lower", traits.lower[i] - width / 2},
                                            {"upper", traits.lower[i] + width / 2}}));
  }
  return notes;
}

}  // namespace retrodict::impl
