#pragma once

#include "reductions/groups/group_model.h"
#include "reductions/groups/marginal.h"
#include "reductions/groups/random_rule.h"

namespace retrodict::impl::groups {

/// A fit to each mode of each group. A group with fewer modes repeats its first.
struct GroupLayers final : Conditional {
  explicit GroupLayers(std::vector<GroupFits> given) : layers(std::move(given)) {}
  std::vector<GroupFits> layers;
  /// Where known: the φ of the fits, and for each layer the slopes of its means.
  Vector shared;
  std::vector<Matrix> responses;
};

/// What takes an ODE's place, at the nodes of a rule.
struct StandIn {
  Solver solver;
  double nanoseconds = 0;
};

/// A product of small integrals, one for each group.
class IndependentMarginal final : public Marginal {
 public:
  /// With a sample of the groups for its model, it can only approximate.
  IndependentMarginal(std::shared_ptr<const GroupModel> model, bool gaussian,
                      std::optional<StandIn> stand_in = {});

  Approximation approximate(const Vector& shared, const Matrix& nudged,
                            const Conditional* near) const override;
  ModeSurvey survey(const Vector& shared, const Conditional& near, Random random) const override;
  ConditionalPtr with_responses(const Matrix& shared, const Conditional& near) const override;
  Integral integrate(const Vector& shared, const Conditional& near, const RuleChoice& rule,
                     Random random) const override;
  Vector centre(const Vector& shared, const Conditional& fitted) const override;
  double nanoseconds(const RuleChoice& rule) const override;
  double step_nanoseconds(size_t nudges) const override;
  double survey_nanoseconds() const override;
  std::string describe(const RuleChoice& rule) const override;

 private:
  double point_nanoseconds() const;
  double solve_nanoseconds() const;
  GroupDensity density_at(const Vector& shared, const Solver& solver) const;
  /// About these normal scores, and as wide as the prior is within `reach` of them.
  GroupFits prior_fits(const Vector& shared, const Vector& scores, double reach = 1) const;
  /// A group that its start leads nowhere begins again from its prior.
  GroupFits refitted(const Vector& shared, GroupFits fits, double move, const Solver& solver) const;
  /// From the better of a nearby fit and the prior, for each group.
  GroupFits start_for(const Vector& shared, const Conditional* near) const;
  Vector changes(const Vector& shared, const Matrix& nudged, const GroupFits& fits) const;
  /// These two fill the integral's parts, and give the coordinates of its draws.
  Matrix by_closed_form(const GroupFits& fits, size_t draws, Random& random,
                        Integral& result) const;
  Matrix by_rule(const Vector& shared, const std::vector<GroupFits>& layers, const RuleChoice& rule,
                 Random& random, Integral& result) const;
  /// Adds to the integral what true runs at one draw say of the stand-in.
  void correct(const Vector& shared, const Matrix& draw, double share, Integral& result) const;

  std::shared_ptr<const GroupModel> model_;
  bool gaussian_;
  std::optional<StandIn> stand_in_;
  Solver true_solver_, rough_solver_, solver_;
};

}  // namespace retrodict::impl::groups
