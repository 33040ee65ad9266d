#pragma once

// One candidate, from its graph to a target for its shared parameters.

#include <fmt/core.h>

#include "contract/inference.h"
#include "modes/search.h"
#include "reductions/groups/independent.h"
#include "reductions/groups/marginal_target.h"
#include "reductions/groups/solve_emulator.h"

namespace retrodict::impl::groups {

/// What the candidates before have found.
struct Precedent {
  std::vector<std::string> names;
  std::vector<Vector> modes;  ///< the best few, as parameters
  std::shared_ptr<const SolveEmulator> emulator;
};

class ReducedProblem {
 public:
  ReducedProblem(const Candidate& candidate, Hierarchy given, const Context& own);

  /// Finds the shared parameters' modes, the effects' own, and a rule. It gives the reason if the
  /// effects cannot be integrated out after all, or else nothing. Throws Stopped.
  std::optional<std::string> prepare(Precedent& precedent);
  /// The last two take one random stream throughout, so that differences have little noise.
  enum class Use { anywhere, near_mode, steady, smooth };
  /// With the chosen rule, or the search's approximation before there is one.
  std::shared_ptr<const MarginalTarget> target(Use use = Use::anywhere) const;
  /// As parameters.
  Vector mode(size_t rank) const;
  /// Surveys the effects' modes at these values of the shared parameters. Throws Stopped.
  ModeSurvey survey_at(const Matrix& shared) const;
  /// From now on that is done at every value; false if it would cost too much, or is so already.
  bool survey_everywhere();
  /// Whether the modes found at the anchors must stand for those elsewhere.
  bool surveys_once() const;
  bool has_anchor() const { return !setup_.anchors.empty(); }
  /// For a run that was stopped: the rough fits will do, and further runs of the model are free.
  void wind_up();

  template <class... Facts>
  void decide(std::string step, std::string choice, fmt::format_string<Facts...> reason,
              Facts&&... facts) {
    decisions.push_back(
        {std::move(step), std::move(choice), fmt::format(reason, std::forward<Facts>(facts)...)});
    context.budget.announce(decisions.back().line(name));
  }

  const std::string name;
  const Hierarchy hierarchy;
  const Context context;
  std::optional<Search> search;
  bool has_every_mode = true;  ///< of the effects, at the shared parameters' own
  double noise = 0;            ///< of the rule, and of any emulator
  std::vector<Decision> decisions;

 private:
  void build(const Candidate& candidate);
  void build_scout(const EffectGraph& graph);
  /// With any ODE solved loosely.
  std::shared_ptr<const Marginal> rough_marginal(
      const std::shared_ptr<const GroupModel>& model) const;
  Matrix starts_from(const Precedent& precedent) const;
  std::shared_ptr<const MarginalTarget> approximation(
      std::shared_ptr<const Marginal> marginal) const;
  /// A twin has the same shared parameters as the last candidate.
  size_t start_count(const Marginal& marginal, bool is_twin) const;
  void find_modes(Precedent& precedent);
  /// Sets `search`, and an anchor at each of its modes that matters. `warm` may be null.
  void take(Search found, const MarginalTarget* warm);
  void measure_responses();
  /// Puts an emulator in the ODE's place if one is good enough, over the modes widened so.
  void emulate(double widening, double most_noise, Precedent& precedent);
  std::shared_ptr<const SolveEmulator> train(size_t terms, double widening) const;
  double emulator_noise(const Marginal& emulated) const;
  void survey_anchors();
  /// Gives its noise.
  double choose_rule();
  double raise_level(RuleChoice& rule) const;
  double noise_of(const RuleChoice& rule) const;
  double wanted_noise() const;
  /// As parameters: draws from the Laplace fit of an anchor's mode.
  Matrix probes(size_t count, double widening = 1, size_t anchor = 0) const;

  RunMeter meter_;
  std::shared_ptr<const GroupModel> model_;  ///< null for crossed effects
  std::shared_ptr<const Marginal> scout_;  ///< a sample of the groups or rough solves, to save time
  size_t stride_ = 1;                      ///< of that sample
  MarginalTarget::Setup setup_;
  bool has_responses_ = false;
  double emulator_error_ = 0;  ///< in the log-likelihood
};

}  // namespace retrodict::impl::groups
