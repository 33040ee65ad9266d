#include "methods/population/walkers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/linalg.h"
#include "diagnostics/weights.h"

namespace retrodict::impl::population {
namespace {

struct Move {
  enum class Kind {
    /// About a component of the fit, drawn by its responsibility. It is reversible for the fit.
    crank_nicolson,
    jump,  ///< a fresh draw from the fit
    /// Along the difference of two earlier states, which lies along a straight valley (ter Braak
    /// and
    /// Vrugt 2008).
    difference,
    axis  ///< one coordinate of such a difference, which crosses a plateau
  };
  Kind kind;
  double size = 1;
};
using enum Move::Kind;
constexpr std::array<Move, 10> kMoves{{{jump},
                                       {crank_nicolson, 0.7},
                                       {crank_nicolson, 0.35},
                                       {crank_nicolson, 0.15},
                                       {crank_nicolson, 0.04},
                                       {difference, 0.3},
                                       {difference, 0.08},
                                       {difference, 0.02},
                                       {axis, 1},
                                       {axis, 0.2}}};
/// Of the steps, spread evenly over the moves: a walker where the fit is poor needs the short ones.
constexpr double kEvenShare = 0.2;
constexpr double kLongestJump = 10;  // that is counted: one stray walker must not set the shares
constexpr double kTailShare = 0.2;   // of the jumps

size_t draw_index(const Vector& shares, Random& random) {
  size_t k = 0;
  for (double u = random.uniform(); k + 1 < shares.size() && (u -= shares[k]) > 0;) ++k;
  return k;
}

Vector row_variances(const Matrix& points) {
  Vector variances;
  for (size_t i = 0; i < points.rows(); ++i) {
    const double mean = sum(points.row(i)) / points.cols();
    double squares = 0;
    for (const double value : points.row(i)) squares += (value - mean) * (value - mean);
    variances.push_back(std::max(squares / points.cols(), std::numeric_limits<double>::min()));
  }
  return variances;
}

}  // namespace

States States::at(const Target& target, Matrix points) {
  Evaluation found = target.evaluate(points);
  return {std::move(points), std::move(found.log_likelihood), std::move(found.log_prior)};
}

States States::joined(const std::vector<States>& parts) {
  States whole;
  for (const States& part : parts) {
    append(whole.log_likelihood, part.log_likelihood);
    append(whole.log_prior, part.log_prior);
  }
  whole.points = Matrix(parts.front().points.rows(), whole.size());
  size_t first = 0;
  for (const States& part : parts) {
    whole.points.set_columns(first, part.points);
    first += part.size();
  }
  return whole;
}

States States::select(const Indices& indices) const {
  return {points.columns(indices), pick(log_likelihood, indices), pick(log_prior, indices)};
}

std::shared_ptr<const Density> Guide::density(double tail_share) const {
  Mixture base(fit.components(), tail_share);
  if (flow) return std::make_shared<Flow>(flow->with_base(std::move(base)));
  return std::make_shared<Mixture>(std::move(base));
}

Walkers::Walkers(const Target& target, States start, Random random)
    : states(std::move(start)),
      target_(&target),
      random_(random),
      shares_(kMoves.size(), 1.0 / kMoves.size()),
      distances_(kMoves.size()),
      tries_(kMoves.size()) {}

Matrix Walkers::proposals(const Guide& guide, const Indices& moves) {
  const Mixture wide(guide.fit.components(), kTailShare);
  Matrix points = guide.flow ? guide.flow->to_base(states.points) : states.points;
  const Matrix responsibilities = guide.fit.responsibilities(points);
  const size_t dimension = points.rows();
  for (size_t c = 0; c < points.cols(); ++c) {
    const auto [kind, size] = kMoves[moves[c]];
    if (kind == jump) points.set_column(c, wide.draw(1, random_).values());
    if (kind != crank_nicolson) continue;
    const Component& own = guide.fit.components()[draw_index(responsibilities.column(c), random_)];
    points.set_column(c, own.mean + std::sqrt(1 - size * size) * (points.column(c) - own.mean) +
                             size * own.covariance.colour(random_.normals(dimension)));
  }
  if (guide.flow) points = guide.flow->from_base(points);
  for (size_t c = 0; c < points.cols(); ++c) {
    const auto [kind, size] = kMoves[moves[c]];
    if (kind != difference && kind != axis) continue;
    points.set_column(c, states.points.column(c));
    const size_t from = random_.below(guide.archive.cols());
    const size_t to = random_.below(guide.archive.cols());
    const size_t first = kind == axis ? random_.below(dimension) : 0;
    const double length = 2 * size * random_.uniform();
    for (size_t i = first; i < (kind == axis ? first + 1 : dimension); ++i)
      points(i, c) += length * (guide.archive(i, to) - guide.archive(i, from));
  }
  return points;
}

double Walkers::sweep(const Guide& guide, double power) {
  Indices moves(states.size());
  for (size_t& move : moves) {
    do move = draw_index(shares_, random_);
    while (kMoves[move].kind == jump && !guide.jumps);
  }
  const States trials = States::at(*target_, proposals(guide, moves));
  const auto gains_of = [&](const std::shared_ptr<const Density>& fit) {
    return fit->log_density(trials.points) - fit->log_density(states.points);
  };
  const Vector fit_gains = gains_of(guide.density(0)),
               wide_gains = gains_of(guide.density(kTailShare));
  const Vector variances = row_variances(states.points);
  double moved = 0;
  for (size_t c = 0; c < states.size(); ++c) {
    const Move::Kind kind = kMoves[moves[c]].kind;
    const double gain = power * (trials.log_likelihood[c] - states.log_likelihood[c]) +
                        trials.log_prior[c] - states.log_prior[c] -
                        (kind == jump             ? wide_gains[c]
                         : kind == crank_nicolson ? fit_gains[c]
                                                  : 0);
    ++tries_[moves[c]];
    if (!(gain > std::log(random_.uniform()))) continue;
    double distance = 0;
    for (size_t i = 0; i < variances.size(); ++i) {
      const double change = trials.points(i, c) - states.points(i, c);
      distance += std::min(change * change / (2 * variances[i]), kLongestJump) / variances.size();
      states.points(i, c) = trials.points(i, c);
    }
    states.log_likelihood[c] = trials.log_likelihood[c];
    states.log_prior[c] = trials.log_prior[c];
    distances_[moves[c]] += distance;
    moved += distance;
  }
  return moved / states.size();
}

void Walkers::retune() {
  Vector speeds;
  for (size_t k = 0; k < kMoves.size(); ++k)
    speeds.push_back(std::sqrt(distances_[k] / std::max(tries_[k], 1.0)));
  const double total = sum(speeds);
  for (size_t k = 0; k < kMoves.size() && total > 0; ++k)
    shares_[k] = std::lerp(speeds[k] / total, 1.0 / kMoves.size(), kEvenShare);
  distances_ = tries_ = Vector(kMoves.size());
}

}  // namespace retrodict::impl::population
