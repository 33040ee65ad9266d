#include "methods/mcmc/verdict.h"

#include "core/linalg.h"
#include "core/parallel.h"
#include "diagnostics/chains.h"

namespace retrodict::impl::mcmc {
namespace {

constexpr double kMostRhat = 1.01;
constexpr double kMostDivergentShare = 5e-4;
// The log posterior sees what single parameters miss, but mixes at about half their rate.
constexpr double kLogPosteriorAllowance = 4;

}  // namespace

Mixing judge_mixing(const Matrix& parameters, const ChainDraws& draws,
                    const std::vector<std::string>& names, double ess) {
  std::vector<ChainDiagnostics> found(names.size());
  parallel_for(names.size(), 50.0 * draws.size(),
               [&](size_t i) { found[i] = diagnose_chains(parameters.row(i), draws.chains); });

  Mixing mixing{.rhat = 0, .bulk_ess = kInfinity, .tail_ess = kInfinity, .shortfall = 0};
  const auto consider = [&](const std::string& name, double shortfall) {
    if (shortfall <= mixing.shortfall) return;
    mixing.shortfall = shortfall;
    mixing.slowest = name;
  };
  // R-hat − 1 falls as the inverse of the length.
  const auto rhat_shortfall = [](double rhat) { return (rhat - 1) / (kMostRhat - 1); };
  for (size_t i = 0; i < names.size(); ++i) {
    // A parameter that never moved is worth one draw.
    const ChainDiagnostics one =
        std::isnan(found[i].rhat) ? ChainDiagnostics{kInfinity, 1, 1} : found[i];
    mixing.rhat = std::max(mixing.rhat, one.rhat);
    mixing.bulk_ess = std::min(mixing.bulk_ess, one.bulk_ess);
    mixing.tail_ess = std::min(mixing.tail_ess, one.tail_ess);
    consider(names[i], std::max({ess / one.bulk_ess, ess / one.tail_ess,
                                 std::min(rhat_shortfall(one.rhat), ess)}));
  }
  const ChainDiagnostics density = diagnose_chains(draws.log_posterior, draws.chains);
  if (!std::isnan(density.rhat)) {
    consider("the log posterior", ess / (kLogPosteriorAllowance * density.bulk_ess));
  }
  return mixing;
}

Diagnostic mixing_warning(const Mixing& mixing, double ess) {
  return flag("chains-not-converged", {{"slowest", mixing.slowest},
                                       {"rhat", mixing.rhat},
                                       {"most_rhat", kMostRhat},
                                       {"ess", std::min(mixing.bulk_ess, mixing.tail_ess)},
                                       {"least_ess", ess}});
}

bool too_divergent(const ChainCounts& counts) {
  return counts.divergences > kMostDivergentShare * counts.transitions;
}

// Chains near such a region seldom try to enter it: on bent ridges it held some ten times the
// share of trajectories that diverged. Where longer steps did diverge, the chains may
// also have yet to come near it, which a longer run makes less likely.
double mass_behind_divergences(const ChainCounts& counts, bool steps_were_shortened) {
  return 12.0 * counts.divergences / counts.transitions +
         (steps_were_shortened ? 0.75 / std::sqrt(counts.transitions) : 0);
}

std::optional<Diagnostic> divergence_warning(const ChainCounts& counts) {
  if (counts.divergences == 0) return std::nullopt;
  const Diagnostic::Facts facts{{"diverged", 1.0 * counts.divergences},
                                {"trajectories", 1.0 * counts.transitions}};
  return too_divergent(counts) ? flag("divergences", facts) : note("divergences", facts, "few");
}

std::optional<Diagnostic> neglected_mode_warning(const std::vector<Component>& modes,
                                                 const ChainDraws& draws) {
  if (modes.size() < 2 || draws.size() == 0) return std::nullopt;
  const Matrix shares = Mixture(modes).responsibilities(draws.points);
  for (size_t k = 0; k < modes.size() && modes[k].weight >= 0.01; ++k) {
    const auto share = shares.row(k);
    const double visited = sum(share) / share.size();
    size_t entries = 0;
    for (size_t i = 1; i < share.size(); ++i) entries += share[i] > 0.5 && share[i - 1] <= 0.5;
    // Chains that come and go freely know a mode's mass better than the search does.
    if (visited > modes[k].weight / 3 || entries >= 20) continue;
    return flag("mode-not-weighed",
                {{"expected", 100 * modes[k].weight}, {"found", 100 * visited}});
  }
  return std::nullopt;
}

}  // namespace retrodict::impl::mcmc
