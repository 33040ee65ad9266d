#include "methods/transport/lattice.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "core/linalg.h"
#include "core/vector_math.h"

namespace retrodict::impl::transport {
namespace {

constexpr size_t kMostNodes = 4'000'000;
constexpr double kFaintestLogWeight = -16;  // against the heaviest node: a lattice ends there
/// A lattice coordinate u stands for kBend · sinh(u / kBend) standard deviations, so that even a
/// tail like Cauchy's falls off exponentially.
constexpr double kBend = 3;
constexpr double kReach = 40 * kBend;
/// Lattices grow by tiles with this many nodes a side, by dimension. All are even.
constexpr std::array<int, kMostLatticeDimension> kTileSide{128, 8, 4, 2};
/// Where a point takes longer than this, the nodes that a large tile wastes outweigh its batches.
constexpr double kCostlyNanoseconds = 1e5;
constexpr std::array<int, kMostLatticeDimension> kCostlyTileSide{8, 4, 2, 2};

using Tile = std::array<int, kMostLatticeDimension>;

Matrix random_rotation(size_t dimension, Random& random) {
  const Matrix normals = random.normals(dimension, dimension);
  return symmetric_spectrum(normals + transpose(normals)).vectors;
}

/// One mode's lattice. Turning it spreads each parameter over many values, for fine quantiles.
class Lattice {
 public:
  Lattice(const Component& mode, double spacing, bool costly, Random random)
      : mode_(mode),
        dimension_(mode.mean.size()),
        side_((costly ? kCostlyTileSide : kTileSide).at(dimension_ - 1)),
        axes_(spacing * random_rotation(dimension_, random)),
        shift_(random.uniforms(dimension_)),
        log_cell_(dimension_ * std::log(spacing) + mode.covariance.log_root_determinant()) {
    for (size_t i = 0; i < dimension_; ++i) tile_size_ *= side_;
  }

  size_t tile_size() const { return tile_size_; }

  struct Nodes {
    Matrix points;
    Vector log_volume;
    Indices parity;  ///< which of the coarser rules each belongs to
    std::vector<bool> beyond_reach;
  };
  Nodes nodes(const std::vector<Tile>& tiles) const {
    const size_t count = tiles.size() * tile_size_;
    Nodes nodes{{}, Vector(count, log_cell_), Indices(count), std::vector<bool>(count)};
    Matrix steps(dimension_, count);
    for (size_t c = 0; c < count; ++c) {
      int digits = static_cast<int>(c % tile_size_);
      for (size_t i = 0; i < dimension_; ++i, digits /= side_) {
        steps(i, c) = (tiles[c / tile_size_][i] - 0.5) * side_ + digits % side_ + shift_[i];
        nodes.parity[c] = 2 * nodes.parity[c] + digits % 2;
      }
    }
    Matrix whitened = axes_ * steps;
    for (size_t i = 0; i < dimension_; ++i) {
      const auto row = whitened.row(i);
      const Vector growth = exp_each(1 / kBend * Vector(row.begin(), row.end()));
      Vector slope(count);
      for (size_t c = 0; c < count; ++c) {
        if (std::abs(row[c]) > kReach) nodes.beyond_reach[c] = true;
        row[c] = kBend * (growth[c] - 1 / growth[c]) / 2;
        slope[c] = (growth[c] + 1 / growth[c]) / 2;
      }
      nodes.log_volume = std::move(nodes.log_volume) + log_each(std::move(slope));
    }
    nodes.points = shifted(mode_.covariance.colour(whitened), mode_.mean);
    return nodes;
  }

  /// The tiles of its own mode and of the heaviest others. Its share of the posterior may lie
  /// beyond a valley that it could not grow across.
  std::vector<Tile> seeds(const std::vector<Component>& modes) {
    constexpr size_t kMostOthers = 8;
    std::vector<Tile> tiles{Tile{}};
    for (size_t k = 0; k < std::min(modes.size(), kMostOthers); ++k) {
      Vector place = mode_.covariance.whiten(modes[k].mean - mode_.mean);
      for (double& u : place) u = std::clamp(kBend * std::asinh(u / kBend), -kReach, kReach);
      const Vector steps = (1 / dot(axes_.row(0), axes_.row(0))) * (transpose(axes_) * place);
      Tile tile{};
      for (size_t i = 0; i < dimension_; ++i)
        tile[i] = static_cast<int>(std::floor(steps[i] / side_ + 0.5));
      if (seen_.insert(tile).second) tiles.push_back(tile);
    }
    return tiles;
  }

  /// Adds the tile's neighbours that are new to `frontier`.
  void spread_from(const Tile& tile, std::vector<Tile>& frontier) {
    for (size_t i = 0; i < dimension_; ++i) {
      for (const int direction : {-1, 1}) {
        Tile neighbour = tile;
        neighbour[i] += direction;
        if (seen_.insert(neighbour).second) frontier.push_back(neighbour);
      }
    }
  }

 private:
  const Component& mode_;
  size_t dimension_;
  int side_;
  size_t tile_size_ = 1;
  Matrix axes_;
  Vector shift_;
  double log_cell_;
  std::set<Tile> seen_{Tile{}};
};

class LatticeIntegral {
 public:
  // Heavy tails leave a narrow mode's shoulders to its own lattice, which can resolve them.
  LatticeIntegral(const Target& target, const std::vector<Component>& modes)
      : target_(target), partition_(modes, 0.1) {}

  void cover(size_t mode, Lattice lattice) {
    for (std::vector<Tile> frontier = lattice.seeds(partition_.components());
         !frontier.empty() && rule_.complete;) {
      const std::vector<Tile> tiles = std::exchange(frontier, {});
      const Lattice::Nodes nodes = lattice.nodes(tiles);
      const auto [log_weights, unshared] = add_nodes(mode, nodes);
      for (size_t t = 0; t < tiles.size(); ++t) {
        const size_t first = t * lattice.tile_size();
        const auto tile = std::span(log_weights).subspan(first, lattice.tile_size());
        if (nodes.beyond_reach[first]) {
          log_edge_ = log_add_exp(log_edge_, log_sum_exp(tile));
        } else if (tiles[t] == Tile{} || largest(std::span(unshared).subspan(first, tile.size())) >
                                             heaviest_ + kFaintestLogWeight) {
          lattice.spread_from(tiles[t], frontier);
        }
      }
      rule_.complete = evaluated_ + frontier.size() * lattice.tile_size() <= kMostNodes;
    }
  }

  Quadrature finish() && {
    const size_t dimension = target_.dimension();
    rule_.points = transpose(Matrix(parity_.size(), dimension, std::move(coordinates_)));
    if (parity_.empty()) return std::move(rule_);
    const Vector weights = normalised_weights(rule_.log_weights);
    const size_t rules = size_t{1} << dimension;
    Vector gaps(rules, -1.0);
    for (size_t c = 0; c < weights.size(); ++c) gaps[parity_[c]] += rules * weights[c];
    rule_.coarse_spread = std::sqrt(dot(gaps, gaps) / (rules - 1));
    rule_.edge_share = std::exp(log_edge_ - log_sum_exp(rule_.log_weights));
    return std::move(rule_);
  }

 private:
  /// Gives every node's log weight, and that before it is shared among the modes: a lattice's share
  /// can rise again behind another mode. Keeps the nodes that have any weight to speak of.
  std::pair<Vector, Vector> add_nodes(size_t mode, const Lattice::Nodes& nodes) {
    const Evaluation evaluation = target_.evaluate(nodes.points);
    evaluated_ += nodes.points.cols();
    const Vector unshared = evaluation.log_likelihood + evaluation.log_prior + nodes.log_volume;
    Vector log_weights = unshared;
    if (partition_.components().size() > 1) {
      const Matrix share = partition_.responsibilities(nodes.points).row_block(mode, 1);
      log_weights = std::move(log_weights) + log_each(share.values());
    }
    heaviest_ = std::max(heaviest_, largest(log_weights));
    for (size_t c = 0; c < log_weights.size(); ++c) {
      if (!(log_weights[c] > heaviest_ + 1.5 * kFaintestLogWeight)) continue;
      for (size_t i = 0; i < nodes.points.rows(); ++i) coordinates_.push_back(nodes.points(i, c));
      rule_.log_likelihood.push_back(evaluation.log_likelihood[c]);
      rule_.log_weights.push_back(log_weights[c]);
      parity_.push_back(nodes.parity[c]);
    }
    return {std::move(log_weights), unshared};
  }

  const Target& target_;
  Mixture partition_;
  Quadrature rule_;
  Vector coordinates_;  ///< of the kept nodes, one after another
  Indices parity_;
  size_t evaluated_ = 0;
  double heaviest_ = -kInfinity, log_edge_ = -kInfinity;
};

}  // namespace

Quadrature integrate_on_lattices(const Target& target, const std::vector<Component>& modes,
                                 double spacing, Random random) {
  LatticeIntegral integral(target, modes);
  const bool costly = target.traits().nanoseconds > kCostlyNanoseconds;
  for (size_t k = 0; k < modes.size(); ++k)
    integral.cover(k, Lattice(modes[k], spacing, costly, random.child(k)));
  return std::move(integral).finish();
}

}  // namespace retrodict::impl::transport
