#include "methods/heavy_modes.h"

#include <fmt/core.h>

#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

// Far below what could matter, since a Laplace estimate of a mass can be out by a large factor.
constexpr double kLeastModeShare = 1e-6;
constexpr double kMostShareLeftOut = 0.002;

}  // namespace

Search search_before_sampling(const TargetPtr& target, const Context& context, bool recentre) {
  return find_modes(target, {.thrifty = context.thrifty, .effort = 4, .recentre = recentre},
                    context.budget, context.random.child("search"));
}

HeavyModes heavy_modes(const Search& search, size_t most) {
  HeavyModes heavy;
  if (search.modes.empty()) {
    heavy.warnings.push_back({"no-mode-found",
                              "the search found no point with a positive posterior density; check "
                              "the model, or give such a point in [start]",
                              true});
    return heavy;
  }
  Vector log_masses;
  for (const Mode& mode : search.modes) log_masses.push_back(mode.log_mass);
  const Vector shares = normalised_weights(log_masses);
  double left_out = 0;
  for (size_t i = 0; i < shares.size(); ++i) {
    if (i == 0 || (i < most && shares[i] >= kLeastModeShare)) {
      heavy.components.push_back(
          {std::max(shares[i], kLeastModeShare), search.modes[i].point, search.modes[i].factor});
    } else {
      left_out += shares[i];
    }
  }
  if (!search.saturated || left_out > kMostShareLeftOut) {
    heavy.warnings.push_back(
        {"too-many-modes",
         fmt::format("the search found {} modes, and there may be mass beyond the {} that were "
                     "used; try --method smc",
                     search.modes.size(), heavy.components.size()),
         true});
  }
  return heavy;
}

}  // namespace retrodict::impl
