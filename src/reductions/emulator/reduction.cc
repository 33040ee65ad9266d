#include "reductions/emulator/reduction.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/linalg.h"
#include "problem/model.h"
#include "reductions/emulator/campaign.h"

namespace retrodict::impl {
namespace {

size_t forward_dimension(const Candidate& candidate) {
  return candidate.target()->traits().structure.forward.size();
}

bool is_linear_in_outputs(const Candidate& candidate) {
  constexpr double kRounding = 1e-12;
  const Target& target = *candidate.target();
  if (target.traits().has_information) return false;
  const Matrix ends = Random(0).normals(candidate.model()->forward->outputs.size(), 2);
  const Vector a = ends.column(0), b = ends.column(1);
  const Vector values = target.forward()->log_likelihood(
      Matrix::repeat(target.traits().centre, 3), Matrix::from_columns({a, b, 0.5 * (a + b)}));
  return values[0] != values[1] &&
         std::abs(values[0] + values[1] - 2 * values[2]) < kRounding * norm(values);
}

/// By input_map_key. Those with more freedom come first, since their runs may serve the others.
std::vector<Indices> groups_of(const std::vector<CandidatePtr>& candidates) {
  std::vector<Indices> groups;
  std::map<double, size_t> places;
  for (size_t k = 0; k < candidates.size(); ++k) {
    const auto [place, is_new] = places.emplace(input_map_key(*candidates[k]), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(k);
  }
  std::ranges::stable_sort(groups, std::greater(), [&](const Indices& group) {
    return forward_dimension(*candidates[group[0]]);
  });
  return groups;
}

class EmulatorReduction final : public Reduction {
 public:
  std::string name() const override { return "emulator"; }

  Suitability consider(const Candidate& candidate, size_t /*sharers*/,
                       const ReductionPolicy& policy) const override {
    const Target& target = *candidate.target();
    const size_t size = forward_dimension(candidate);
    if (!target.traits().costly || !policy.emulates || size == 0) return {};
    if (!target.traits().proper) return {false, "an emulator needs a proper prior to start from"};
    if (size > policy.emulator.most_dimension ||
        target.dimension() > policy.emulator.most_parameters)
      return {false, fmt::format("{} parameters are too many for an emulator", target.dimension())};
    if (is_linear_in_outputs(candidate))
      return {false, "the model gives a log-likelihood, and only outputs can be emulated well"};
    return {true, fmt::format("the model is costly, and {} parameter{} it", size,
                              size > 1 ? "s reach" : " reaches")};
  }

  Reduced solve(const std::vector<CandidatePtr>& candidates, const Context& context,
                const ReductionPolicy& policy, const RouteSolver& solver) const override {
    const std::shared_ptr<ForwardModel> model = candidates[0]->model()->forward->model;
    Workshop workshop{context, policy.emulator, solver, RunLog(model, context.budget),
                      History(candidates, *model, context, policy.emulator)};
    Reduced all(candidates.size());
    const std::vector<Indices> groups = groups_of(candidates);
    for (size_t g = 0; g < groups.size(); ++g) {
      // Each later group is given half as much: it may need no search of its own.
      const double share = 2.0 / (groups.size() - g + 1);
      const Indices& group = groups[g];
      Reduced own = run_campaign(
          pick(candidates, group), workshop,
          static_cast<size_t>(share * std::min<double>(context.budget.remaining(), 1e15)));
      for (size_t j = 0; j < group.size(); ++j) {
        all.findings.inferences[group[j]] = std::move(own.findings.inferences[j]);
        all.verdicts[group[j]] = std::move(own.verdicts[j]);
        all.starts[group[j]] = std::move(own.starts[j]);
        all.notes[group[j]] = std::move(own.notes[j]);
        all.stand_ins[group[j]] = std::move(own.stand_ins[j]);
        for (size_t i = 0; i < group.size(); ++i)
          all.findings.correlation(group[i], group[j]) = own.findings.correlation(i, j);
      }
    }
    return all;
  }
};

}  // namespace

const Reduction& emulator_reduction() {
  static const EmulatorReduction kReduction;
  return kReduction;
}

}  // namespace retrodict::impl
