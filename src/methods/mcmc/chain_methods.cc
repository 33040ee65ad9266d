#include "methods/mcmc/chain_methods.h"

#include "core/linalg.h"
#include "methods/mcmc/run_chains.h"
#include "modes/heavy_modes.h"

namespace retrodict::impl {
namespace {

using namespace mcmc;

constexpr size_t kMostDenseDimension = 200;

size_t chain_count(const Context& context) { return context.options.count_or("chains", 8, 2, 256); }

double wanted_acceptance(const Context& context, double otherwise) {
  return context.options.number_or("acceptance", otherwise, 0.05, 0.999);
}

Metric chosen_metric(const Context& context, size_t dimension) {
  const Metric suited = dimension <= kMostDenseDimension ? Metric::dense : Metric::low_rank;
  const std::array metrics{suited, Metric::dense, Metric::low_rank, Metric::diagonal};
  return metrics.at(
      context.options.choice_or_first("metric", {"auto", "dense", "low-rank", "diagonal"}));
}

/// The prior where it is normal, and otherwise a Gaussian with its centre and spread.
AffineMap prior_frame(const Target& target) {
  const TargetTraits& traits = target.traits();
  if (traits.normal_prior) {
    const Vector mean = target.from_normal(Matrix(target.dimension(), 1)).values();
    const Matrix root = shifted(target.from_normal(Matrix::identity(mean.size())), -1.0 * mean);
    if (auto factor = cholesky(root * transpose(root))) return {mean, std::move(*factor)};
  }
  return {traits.centre, traits.scale, {}, {}};
}

// The step sizes and acceptance rates are those that are best for a standard normal.
ChainPlan nuts_plan(size_t dimension, const Context& context) {
  context.options.allow_only({"chains", "acceptance", "metric", "max_depth"});
  return {.route = "nuts",
          .kernel = make_nuts_kernel(context.options.count_or("max_depth", 10, 1, 20)),
          .step = {1.2 * std::pow(dimension, -0.25), 10, wanted_acceptance(context, 0.85)},
          .chains = chain_count(context),
          .metric = chosen_metric(context, dimension),
          .may_shorten_steps = context.options.find("acceptance") == nullptr};
}

Inference search_and_run(const TargetPtr& target, const ChainPlan& plan, const Context& context) {
  try {
    const SearchOptions options{.policy = search_policy(context.thrifty),
                                .scans = Scans::on_trouble,
                                .recentre = !plan.fixed_frame,
                                .for_chains = plan.kernel->uses_gradient()};
    return run_chains(search_before_sampling(target, options, context), plan, context);
  } catch (const Stopped& stop) {
    return {.route = plan.route, .warnings = {stopped_flag(stop)}};
  }
}

}  // namespace

Inference run_metropolis(const TargetPtr& target, const Context& context) {
  context.options.allow_only({"chains", "acceptance"});
  const size_t dimension = target->dimension();
  const double acceptance = wanted_acceptance(context, 0.234 + 0.206 / dimension);
  return search_and_run(target,
                        {.route = "metropolis",
                         .kernel = make_metropolis_kernel(Proposal::random_walk),
                         .step = {2.38 / std::sqrt(dimension), 100, acceptance},
                         .chains = chain_count(context),
                         .pace = 2 + 3 * dimension},
                        context);
}

Inference run_pcn(const TargetPtr& target, const Context& context) {
  context.options.allow_only({"chains", "acceptance", "reference"});
  const bool plain = context.options.choice_or_first("reference", {"laplace", "prior"}) == 1;
  return search_and_run(target,
                        {.route = "pcn",
                         .kernel = make_metropolis_kernel(plain ? Proposal::crank_nicolson
                                                                : Proposal::guarded_crank_nicolson),
                         .step = {0.5, 1, wanted_acceptance(context, 0.35)},
                         .chains = chain_count(context),
                         .pace = 3,
                         .fixed_frame = plain ? std::optional(prior_frame(*target)) : std::nullopt},
                        context);
}

Inference run_mala(const TargetPtr& target, const Context& context) {
  context.options.allow_only({"chains", "acceptance", "metric"});
  const size_t dimension = target->dimension();
  return search_and_run(
      target,
      {.route = "mala",
       .kernel = make_metropolis_kernel(Proposal::langevin),
       .step = {1.65 * std::pow(dimension, -1.0 / 6), 10, wanted_acceptance(context, 0.65)},
       .chains = chain_count(context),
       .pace = static_cast<size_t>(1 + 2 * std::cbrt(dimension)),
       .metric = chosen_metric(context, dimension)},
      context);
}

Inference run_nuts(const TargetPtr& target, const Context& context) {
  return search_and_run(target, nuts_plan(target->dimension(), context), context);
}

Inference run_nuts_from(const Search& search, const Context& context) {
  return run_chains(search, nuts_plan(search.target->dimension(), context), context);
}

}  // namespace retrodict::impl
