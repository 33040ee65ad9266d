#include "reductions/groups/sparse_model.h"

#include <algorithm>
#include <numeric>

#include "formula/derivatives.h"
#include "reductions/groups/dependence.h"

namespace retrodict::impl::groups {
namespace {

/// Each colour, and each pair of them, costs a pass over the model.
constexpr size_t kMostColours = 2 * kMostCoupled;

/// Greedy, in the order of the effects, so that each vector usually takes one colour.
Indices colour_effects(Dependence& dependence, const std::vector<Addend>& addends) {
  std::vector<std::vector<Dependence::Set>> terms(dependence.effects());
  for (const Addend& addend : addends) {
    for (const Dependence::Set set : dependence.of(addend.values)) {
      if (set == Dependence::kMany) return {};
      for (const size_t effect : dependence.members(set)) terms[effect].push_back(set);
    }
  }
  Indices colours;
  for (size_t effect = 0; effect < terms.size(); ++effect) {
    std::uint32_t taken = 0;
    for (const Dependence::Set set : terms[effect]) {
      for (const size_t other : dependence.members(set))
        taken |= other < effect ? 1U << colours[other] : 0;
    }
    colours.push_back(std::countr_one(taken));
    if (colours.back() == kMostColours) return {};
  }
  return colours;
}

/// The commonest colour first. Its effects have no term in common, so they fill in nothing among
/// themselves, which the order of minimum degree may fail to keep.
Indices order_by_colour(const Indices& colours) {
  Indices counts(kMostColours), order(colours.size());
  for (const size_t colour : colours) ++counts[colour];
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return std::pair(counts[colours[i]], colours[i]); });
  return order;
}

/// The entries of −∇²: the diagonal first, and then one for each term and pair of its effects.
class HessianBuilder {
 public:
  HessianBuilder(Node point, Dependence& dependence, Indices colours)
      : point_(point),
        dependence_(dependence),
        colours_(std::move(colours)),
        parts_{spread(point.graph().constant(0), point.size())} {
    for (size_t colour = 0; colour <= std::ranges::max(colours_); ++colour) {
      Vector direction;
      for (const size_t own : colours_) direction.push_back(own == colour ? 1 : 0);
      directions_.push_back(point.graph().constant(std::move(direction)));
    }
    for (size_t i = 0; i < point.size(); ++i) entries.emplace_back(i, i);
  }

  void add(const Addend& addend) {
    for (size_t a = 0; a < directions_.size(); ++a) {
      const Node slope = along(addend.values, a);
      for (size_t b = 0; b <= a; ++b) add_pair(addend, slope, a, b);
    }
  }

  Node values() const { return concatenate(parts_); }
  CholeskyPattern::Entries entries;

 private:
  Node along(Node node, size_t colour) const {
    return spread(push_forward({node}, {point_}, {directions_[colour]})[0], node.size());
  }

  void add_pair(const Addend& addend, Node slope, size_t a, size_t b) {
    const std::vector<Dependence::Set>& sets = dependence_.of(addend.values);
    Indices terms;
    Vector rows;
    for (size_t e = 0; e < sets.size(); ++e) {
      const std::vector<std::uint32_t>& members = dependence_.members(sets[e]);
      const auto colour_of = [&](size_t effect) { return colours_[effect]; };
      const auto first = std::ranges::find(members, a, colour_of);
      const auto second = std::ranges::find(members, b, colour_of);
      if (first == members.end() || second == members.end()) continue;
      terms.push_back(e);
      rows.push_back(*first);
      if (a != b) entries.emplace_back(*first, *second);
    }
    if (terms.empty()) return;
    const Node bends = -addend.factor * gather(along(slope, b), terms);
    if (a != b) return parts_.push_back(bends);
    parts_[0] = parts_[0] + scatter(bends, point_.graph().constant(rows), point_.size());
  }

  Node point_;
  Dependence& dependence_;
  Indices colours_;
  std::vector<Node> directions_, parts_;
};

}  // namespace

SparseModel::SparseModel(const EffectGraph& graph, RunMeter& meter)
    : meter_(meter), size_(graph.point.size()) {
  Dependence dependence({graph.point}, nullptr);
  Node common;
  std::vector<Addend> addends;
  // Addends over the same terms share their entries.
  for (const auto& [factor, values] : dependence.addends(graph.log_joint, common)) {
    const auto twin = std::ranges::find_if(addends, [&, &own = values](const Addend& other) {
      return dependence.of(other.values) == dependence.of(own);
    });
    if (twin == addends.end()) {
      addends.push_back({factor, values});
    } else {
      *twin = {factor.graph().constant(1), twin->factor * twin->values + factor * values};
    }
  }
  Indices colours = colour_effects(dependence, addends);
  if (colours.empty()) return;
  HessianBuilder hessian(graph.point, dependence, colours);
  for (const Addend& addend : addends) hessian.add(addend);
  pattern_ =
      CholeskyPattern::analyse(size_, hessian.entries, kMostFactorValues, order_by_colour(colours));
  if (!pattern_) return;
  const std::vector inputs{graph.shared, graph.point};
  gradient_.emplace(inputs,
                    std::vector{graph.log_joint, gradient(graph.log_joint, {graph.point})[0]});
  curvature_.emplace(inputs, std::vector{hessian.values()});
  lift_.emplace(inputs, std::vector{graph.values, graph.log_likelihood});
  from_normal_.emplace(inputs, std::vector{graph.from_normal});
}

std::vector<Matrix> SparseModel::run(const Tape& tape, const Vector& shared,
                                     const Matrix& points) const {
  const Matrix columns = shared_columns(shared, points.cols());
  return tape({&columns, &points});
}

std::vector<Matrix> SparseModel::slopes(const Vector& shared, const Matrix& points) const {
  meter_.charge({.model = points.cols(), .gradient = points.cols()});
  return run(*gradient_, shared, points);
}

std::optional<SparseCholesky> SparseModel::factor(const Vector& shared, const Matrix& point,
                                                  double damping) const {
  meter_.clock().require(0);
  Vector values = std::move(run(*curvature_, shared, point)[0].values());
  for (size_t i = 0; i < size_; ++i) values[i] += damping;
  return SparseCholesky::factorise(pattern_, values);
}

std::vector<Matrix> SparseModel::lift(const Vector& shared, const Matrix& points) const {
  return run(*lift_, shared, points);
}

Matrix SparseModel::from_normal(const Vector& shared, const Matrix& scores) const {
  return std::move(run(*from_normal_, shared, scores)[0]);
}

}  // namespace retrodict::impl::groups
