// For curved ridges, and spreads that depend on a noise parameter. It is fitted to the log density
// and not to the weights, so a part of a ridge shows it the whole.

#include "density/triangular_map.h"

#include <algorithm>
#include <cmath>

#include "auto/proposals/builder.h"
#include "core/linalg.h"
#include "core/vector_math.h"
#include "density/quadratic_map.h"

namespace retrodict::impl {
namespace {

/// A fit saves some thousands of draws, and its time grows as the cube of its unknowns.
bool repays_fit(const ProposalState& state) {
  constexpr double kDrawsSaved = 16'000, kNanosecondsPerCoordinate = 300, kNanosecondsPerCube = 8;
  constexpr size_t kMostQuickDimension = 7;  // tenths of a second; beyond, seconds
  const Policy& policy = state.policy;
  const size_t dimension = state.dimension();
  if (state.tempered.empty() || state.modes.size() != 1 ||
      dimension > policy.most_triangular_dimension)
    return false;
  const double saved =
      kDrawsSaved * (state.target().traits().nanoseconds + kNanosecondsPerCoordinate * dimension);
  if (policy.always_triangular ||
      kNanosecondsPerCube * std::pow(TriangularMap::unknowns(dimension), 3) < saved)
    return true;
  if (state.refits < 2) return false;
  return dimension <= kMostQuickDimension
             ? state.inefficiency > policy.tolerable_inefficiency
             : state.inefficiency > policy.training_inefficiency && curvature_of(state).bends > 1;
}

class TriangularMapBuilder final : public ProposalBuilder {
 public:
  void refit(ProposalState& state) override {
    constexpr size_t kBothOrdersDimension = 4;  // beyond it, a second fit is not worth its time
    const WeightedSample& tempered = state.tempered;
    const size_t unknowns = TriangularMap::unknowns(state.dimension());
    if (!repays_fit(state) || tempered.size() < 2 * unknowns) return;
    // The log density is exact, so even a point of little weight has much to tell.
    const double power =
        power_keeping(tempered.log_weights, std::min(3.0 * unknowns + 30, 0.4 * tempered.size()));
    const WeightedSample flat{tempered.points, tempered.log_likelihood,
                              tempered.log_posterior() - power * tempered.log_weights,
                              power * tempered.log_weights};
    const WeightedSample few = flat.thinned(200 + state.policy.triangular_points * unknowns,
                                            state.random.child("triangular"));
    const Vector weights = few.weights();
    const Vector log_density = (1 / state.power) * few.log_posterior();
    if (map_) map_ = map_->refitted(few.points, weights, log_density);
    const auto is_close = [&] { return map_ && map_->misfit() < state.policy.close_misfit; };
    if (!is_close()) {
      Indices order = QuadraticMap(few.points, weights, few.ess(), true).order();
      const Indices& noise = state.target().traits().structure.noise;
      std::ranges::stable_partition(order,
                                    [&](size_t i) { return std::ranges::count(noise, i) > 0; });
      const bool both = order.size() > 1 &&
                        (state.policy.always_triangular || order.size() <= kBothOrdersDimension);
      for (size_t i = 0; i < (both ? 2 : 1) && !is_close(); ++i) {
        const auto rival = TriangularMap::fit(few.points, weights, log_density, order);
        if (rival && (!map_ || rival->misfit() < map_->misfit())) map_ = rival;
        std::ranges::reverse(order);
      }
    }
    if (map_) state.misfit = map_->misfit();
  }

  std::vector<ProposalPart> parts(const ProposalState& state) const override {
    if (!map_) return {};
    const Policy& policy = state.policy;
    const double least = state.misfit < policy.close_misfit ? policy.close_share
                         : state.has_fair_fit()             ? policy.fair_share
                                                            : 0;
    return {{.fit =
                 [this](double tail) {
                   return std::make_shared<TriangularMap>(map_->with_tails(tail));
                 },
             .least_share = least}};
  }

 private:
  std::optional<TriangularMap> map_;
};

}  // namespace

std::unique_ptr<ProposalBuilder> triangular_map_builder() {
  return std::make_unique<TriangularMapBuilder>();
}

}  // namespace retrodict::impl
