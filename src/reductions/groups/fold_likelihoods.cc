#include "reductions/groups/fold_likelihoods.h"

#include <algorithm>

#include "core/parallel.h"
#include "problem/leave_out.h"
#include "problem/model_candidate.h"
#include "problem/submodel.h"
#include "reductions/groups/dependence.h"
#include "reductions/groups/reduced_problem.h"

namespace retrodict::impl {
namespace groups {
namespace {

constexpr size_t kNowhere = SIZE_MAX, kSeveralFolds = SIZE_MAX - 1;
/// It sets the rule's noise to 0.06. Noise in a weight biases the score by its variance, 0.004.
constexpr double kFoldTolerance = 0.004;
/// Of the rule for the prior's masses: 64 nodes for one effect, and 500 for three that are tied.
constexpr size_t kPriorLevel = 6, kJointPriorLevel = 11;

/// A group's integral leaves out its prior's constant factors. Their inverse is the integral of the
/// prior alone.
class PriorMasses {
 public:
  /// The caller holds the graph's mutex. `groups` has each effect's.
  PriorMasses(const Model& full, const Hierarchy& hierarchy, const Indices& groups)
      : count_(hierarchy.groups) {
    const std::shared_ptr<Model> prior = model_without(full, {});
    prior->forward.reset();
    prior->log_likelihood = full.graph().constant(0);
    const EffectGraph graph(*prior, hierarchy);
    const auto model = std::make_shared<GroupModel>(graph, graph.log_joint, meter_);
    marginal_.emplace(model, hierarchy.gaussian);
    rule_.level = model->width() == 1 ? kPriorLevel : kJointPriorLevel;
    owners_.resize(model->count());
    for (size_t e = 0; e < groups.size(); ++e) owners_[model->groups()[e]] = groups[e];
    Dependence dependence({graph.point}, nullptr);
    Node common;
    varies = std::ranges::any_of(
        dependence.addends(graph.log_joint, common),
        [&](const Addend& one) { return depends_on(one.factor * one.values, {graph.shared}); });
  }

  /// The log of each group's.
  Vector at(const Vector& shared, const Random& random) const {
    const ConditionalPtr fits = marginal_->approximate(shared, {}, nullptr).conditional;
    const Vector parts = marginal_->integrate(shared, *fits, rule_, random).parts;
    Vector masses(count_);
    for (size_t k = 0; k < parts.size(); ++k) masses[owners_[k]] += parts[k];
    return masses;
  }

  bool varies = true;  ///< with the shared parameters

 private:
  Budget unlimited_;
  RunMeter meter_{unlimited_};
  std::optional<IndependentMarginal> marginal_;
  RuleChoice rule_;
  size_t count_;
  Indices owners_;  ///< the prior alone may fall into smaller groups
};

/// Which group each effect and each observation belongs to, and which fold each group.
struct Membership {
  /// The caller holds the graph's mutex.
  Membership(const Model& model, const Hierarchy& hierarchy, const Indices& owners)
      : folds(hierarchy.groups, kNowhere) {
    const EffectGraph graph(model, hierarchy);
    Dependence dependence({graph.point}, graph.forward());
    Node common;
    of_effects = connected_groups(dependence, dependence.addends(graph.log_joint, common));
    if (of_effects.empty() || std::ranges::max(of_effects) + 1 != hierarchy.groups) return;
    for (const Dependence::Set set : dependence.of(graph.at_inputs(conditional_terms(model)))) {
      const size_t fold = owners[of_observations.size()];
      of_observations.push_back(set == Dependence::kNone ? kNowhere
                                                         : of_effects[dependence.members(set)[0]]);
      if (set == Dependence::kNone) continue;
      size_t& own = folds[of_observations.back()];
      own = own == kNowhere || own == fold ? fold : kSeveralFolds;
    }
  }

  bool covers(size_t group) const { return group != kNowhere && folds[group] < kSeveralFolds; }

  Indices of_effects, of_observations, folds;
};

/// Draws come several to each value of the shared parameters.
std::vector<Vector> distinct_shared(const Matrix& parameters, const Hierarchy& hierarchy,
                                    Indices& places) {
  std::vector<Vector> distinct;
  for (size_t c = 0; c < parameters.cols(); ++c) {
    Vector shared;
    for (const size_t row : hierarchy.shared_elements) shared.push_back(parameters(row, c));
    if (distinct.empty() || shared != distinct.back()) distinct.push_back(std::move(shared));
    places.push_back(distinct.size() - 1);
  }
  return distinct;
}

}  // namespace
}  // namespace groups

FoldLikelihoods::FoldLikelihoods(const Candidate& candidate, Indices owners,
                                 const Matrix& parameters, const Context& context)
    : owners_(std::move(owners)) {
  if (parameters.rows() <= groups::kMostUnreduced || owners_.size() == 1) return;
  const groups::Hierarchy hierarchy = groups::find_hierarchy(candidate);
  if (hierarchy.kind != groups::Hierarchy::Kind::independent) return;
  const Model& full = *candidate.model();
  std::unique_lock lock(full.graph().mutex);
  // Summed term by term, each observation's constants stay with its group.
  const std::shared_ptr<Model> model = model_without(full, {});
  model->log_likelihood = sum(conditional_terms(full));
  const groups::Membership members(*model, hierarchy, owners_);
  if (std::ranges::none_of(members.of_observations, [&](size_t g) { return members.covers(g); }))
    return;
  const groups::PriorMasses prior(full, hierarchy, members.of_effects);
  const CandidatePtr by_terms = make_candidate(model);
  lock.unlock();

  Context own = context;
  own.tolerance = std::min(own.tolerance.value_or(kInfinity), groups::kFoldTolerance);
  groups::ReducedProblem problem(*by_terms, hierarchy, own);
  groups::Precedent precedent;
  if (problem.prepare(precedent) || !problem.has_every_mode) return;
  const auto target = problem.target();
  const std::vector<Vector> shared = groups::distinct_shared(parameters, hierarchy, places_);
  for (size_t i = 0; i < owners_.size(); ++i) {
    if (members.covers(members.of_observations[i]))
      by_fold_[std::exchange(owners_[i], groups::kNowhere)].resize(shared.size());
  }
  const Random random = context.random.child("prior");
  const Vector fixed = prior.varies ? Vector() : prior.at(shared[0], random);
  parallel_for(shared.size(), target->traits().nanoseconds, [&](size_t c) {
    const Vector parts = target->integrate(shared[c], 0).parts -
                         (prior.varies ? prior.at(shared[c], random.child(c)) : fixed);
    for (size_t g = 0; g < parts.size(); ++g) {
      if (members.covers(g)) by_fold_.at(members.folds[g])[c] += parts[g];
    }
  });
}

void FoldLikelihoods::add_to(Matrix& values, size_t first) const {
  const auto end = by_fold_.lower_bound(first + values.rows());
  for (auto fold = by_fold_.lower_bound(first); fold != end; ++fold) {
    for (size_t c = 0; c < places_.size(); ++c)
      values(fold->first - first, c) += fold->second[places_[c]];
  }
}

}  // namespace retrodict::impl
