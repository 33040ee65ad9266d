#include "report/wordings.h"

namespace retrodict::impl {
namespace {

constexpr Wording kWordings[] = {
    // Any method
    {"interrupted", "", "the run was interrupted before it met its targets"},
    {"budget-spent", "", "the limit on evaluations was reached before the targets were met",
     "raise --max-evaluations, or ask for less with --tolerance and --ess"},
    {"budget-spent", "time", "the limit on time was reached before the targets were met",
     "raise --max-seconds, or ask for less with --tolerance and --ess"},
    {"budget-spent", "emulator",
     "the limit on evaluations was reached before the targets were met, which may take about "
     "{more:.0f} more model runs",
     "raise --max-evaluations, which keeps the runs so far, or ask for less with --tolerance and "
     "--ess"},
    {"budget-spent", "optimiser",
     "the limit on evaluations was reached, and this is only the best point so far",
     "raise --max-evaluations, or give a [start] nearer the optimum"},
    {"budget-spent", "optimiser time",
     "the limit on time was reached, and this is only the best point so far",
     "raise --max-seconds, or give a [start] nearer the optimum"},
    {"out-of-reach", "",
     "the targets are out of this method's reach, and it stopped at an effective sample size of "
     "{ess:.0f} and an evidence error of {error:.2g}",
     "try another --method, raise --max-evaluations, or ask for less with --tolerance and --ess"},
    {"out-of-reach", "no evidence",
     "the targets are out of this method's reach, and it stopped at an effective sample size of "
     "{ess:.0f}",
     "try another --method, raise --max-evaluations, or ask for less with --tolerance and --ess"},
    {"out-of-reach", "emulator", "the emulated posterior was too hard to sample to the targets",
     "ask for less with --tolerance and --ess, or set emulator = false in [run.auto]"},

    // The search for modes
    {"no-mode-found", "", "the search found no point with a positive posterior density",
     "check the model, or give such a point in [start]"},
    {"too-many-modes", "",
     "the search found {found} modes, and there may be mass beyond the {used} that were used", "",
     "smc"},
    {"too-many-modes", "unresolved",
     "over {share:.0f}% of a parameter's prior, the likelihood's peaks lie closer together than "
     "the search could afford to look",
     "narrow that prior, give a [start], or raise --max-evaluations"},
    {"too-many-modes", "tempered",
     "the search found {found} modes and more were still turning up, so the particles may have "
     "missed some",
     "if the modes are mirror images, order or bound the parameters so that one is left"},
    {"too-many-modes", "cut short",
     "the budget ended the search for modes early, so one may have been missed",
     "raise --max-evaluations"},
    {"too-many-modes", "starts",
     "the budget allowed too few starts to rule out another mode (starts: {starts:.0f}; places "
     "where they ended: {found:.0f}), which may take about {more:.0f} more model runs",
     "raise --max-evaluations, narrow the priors, or give a [start]"},
    {"too-many-modes", "oscillating",
     "the model's outputs oscillate as {name} varies, so there may be many modes, and the budget "
     "allows no scan for them",
     "narrow that prior, or raise --max-evaluations"},
    {"mode-not-weighed", "",
     "a mode that seems to hold {expected:.0f}% of the posterior has {found:.1f}% of the draws", "",
     "auto smc"},

    // Groups
    {"group-modes", "",
     "some groups have a second mode at some values of the shared parameters, which may add "
     "{missed:.2g} to the log evidence",
     "if the modes are mirror images, write the model so that one is left; or use lighter tails"},
    {"group-modes", "many", "a group has more than {most} modes, and only that many were used",
     "narrow the effects' prior, or write the model so that one mode is left"},

    // The emulator
    {"not-emulated", "",
     "the emulator gave way to plain sampling, which takes thousands of runs, since {reason}"},
    {"quantity-not-emulated", "",
     "the emulator's error in '{name}' is {error:.2g} of its posterior sd or more, so that "
     "quantity's summary may be wrong",
     "derive it from smooth outputs, raise --max-evaluations, or set emulator = false in "
     "[run.auto]"},

    // Samplers
    {"heavy-weights", "",
     "a few draws carry much of the weight (Pareto k is {pareto_k:.2f}), so the error bars may be "
     "too small",
     "", "auto smc nuts"},
    {"no-particles", "", "the model gave no density at any particle",
     "check the model, or narrow the prior to where it works"},
    {"posterior-does-not-decay", "",
     "the posterior still has mass at the grid's furthest reach, so it may be improper",
     "give the parameters proper priors"},
    {"chains-not-converged", "",
     "the chains mix too slowly to meet their targets within the limit on evaluations, worst in "
     "{slowest}: R-hat is {rhat:.3f} (at most {most_rhat} is wanted), and the effective sample "
     "size is {ess:.0f} (at least {least_ess:.0f})",
     "tighten the priors, or raise --max-evaluations", "auto smc"},
    {"divergences", "",
     "{diverged} of {trajectories} trajectories diverged, so the chains may miss a sharply curved "
     "part of the posterior",
     "write a hierarchy as mu + tau * eta", "smc"},
    {"divergences", "few",
     "{diverged} of {trajectories} trajectories diverged, which is too few to matter except far in "
     "the tails"},

    // Approximations and their audit
    {"no-starting-point", "", "the model failed at every point that the method tried",
     "give a [start] at which it works", "auto"},
    {"not-settled", "", "the fit was still moving after {iterations} iterations",
     "the option `iterations` allows more"},
    {"unaudited", "", "the fit was not audited, so nothing says how near the posterior it is"},
    {"poor-fit", "",
     "the fit is far from the posterior (total variation {distance:.2f}, limit {limit})",
     "see the audit's corrected posterior", "auto"},
    {"missed-mode", "", "the fit misses {share:.0f}% of the posterior's mass, in a mode at {mode}",
     "use a mixture (gmvi, gmki) with more components", "auto"},
    {"audit-inconclusive", "no draws",
     "the audit cannot tell whether the fit is right: it has no draw at which the model works",
     "raise audit_evaluations", "auto"},
    {"audit-inconclusive", "heavy tail",
     "the audit cannot tell whether the fit is right: a few draws carry its estimates (Pareto k "
     "{pareto_k:.2f})",
     "raise audit_evaluations", "auto"},
    {"audit-inconclusive", "error",
     "the audit cannot tell whether the fit is right: after {evaluations} evaluations its standard "
     "error is {error:.2g}, above the {tolerance} asked for",
     "raise audit_evaluations", "auto"},
    {"audit-inconclusive", "search",
     "the audit cannot tell whether the fit is right: its search had not finished finding modes",
     "raise audit_evaluations", "auto"},
    {"audit-inconclusive", "distances",
     "some distances could not be measured to their usual accuracy"},

    // Optimisers
    {"no-optimum", "", "the model failed at every start", "give values that work in [start]"},
    {"no-optimum", "unbounded",
     "the fit does not worsen however far {name} runs off, so it has no best value",
     "fix it, bound it or give it a prior"},
    {"no-start", "",
     "nothing says how large {names} should be, and starts of many sizes did not agree on this "
     "optimum, so a better one may exist",
     "give rough values in [start]"},
    {"equal-optima", "", "{count} optima fit equally well",
     "one is reported, the rest are in other_optima"},
    {"equal-optima", "start", "{count} optima fit equally well",
     "the one reached from [start] is reported, the rest are in other_optima"},
    {"more-optima", "", "some optima were reached from one start only, so a better one may exist",
     "raise `starts` in [run.{method}]"},
    {"optimum-at-bound", "", "{name} is at a bound, {value:.6g}, so it has no standard error"},
    {"optimum-at-bound", "joint",
     "{name} is at the limit that the other elements leave it, {value:.6g}, and the standard "
     "errors "
     "hold it there"},
    {"optimum-at-kink", "", "the density has a corner here, so the standard errors are rough"},
    {"not-identified", "", "the fit stays the same along the direction with the slopes {slopes}",
     "the values shown are one choice of many"},
    {"not-identified", "one", "{name} has no effect on the fit",
     "the values shown are one choice of many"},
    {"not-identified", "pair", "only {a} {operator} {b} is determined, not {a} and {b} apart",
     "the values shown are one choice of many"},
    {"not-converged", "",
     "the climb ended short of an optimum, and there may be none, as when a scale can shrink to 0",
     "try another [start], or raise `max_steps` in [run.{method}]"},
    {"not-converged", "field", "the climb to the field's mode ended short of it",
     "check the simulator's adjoint against differences of its outputs, if it gives one"},
    {"not-converged", "marginal",
     "the integral over the effects is too rough about the optimum to place it",
     "use --method auto, which averages that error away"},
    {"not-marginal", "",
     "there are no group effects to integrate out, so this is the ordinary optimum"},
    {"not-converged", "edge", "the best point borders on points where the model fails",
     "bound the parameters in [prior] to where it works"},

    // Fields
    {"field-unverified", "",
     "correcting the field's Laplace approximation would take more model runs than are allowed, so "
     "its evidence and its posterior are approximate",
     "raise --max-evaluations; a simulator that gives adjoints needs far fewer"},
    {"field-unverified", "no fit", "no Gaussian could be fitted to '{name}', because of {cause}",
     "check the model at the prior's mean, where the fit starts"},
    {"field-unverified", "poor fit",
     "the field's posterior is too far from its Laplace approximation for that to be corrected by "
     "weights alone, so the evidence and the posterior are approximate",
     "", "auto"},
    {"field-unverified", "other parameters",
     "at some likely values of the other parameters the field's Laplace approximation could not be "
     "corrected, so they may have too little weight",
     "narrow their priors, or compare a few values with 'each'"},
    {"field-unverified", "directions",
     "the simulator was differenced along {directions:.0f} directions of the field, and the data "
     "also see the others, so the mode may be off and the sds too large",
     "give the simulator an adjoint, or raise --max-evaluations"},
    {"field-unverified", "ensemble",
     "an ensemble of {members:.0f} members cannot be checked against the field's true posterior, "
     "and may be biased or too narrow",
     "", "auto"},
    {"field-modes", "",
     "the posterior of '{name}' has more than one mode, and the result may cover only one",
     "move the prior's mean so that it prefers one, or remove the model's symmetry"},
    {"field-rounding", "",
     "the noise is so small beside the field that rounding may move the log evidence by "
     "{error:.2g}",
     "allow more noise, or a rougher field"},
    {"field-determinant", "",
     "with so many observations a determinant is estimated, and its error of {error:.2g}, which "
     "the evidence includes, is above the tolerance",
     "ask for less with --tolerance"},
    {"few-field-draws", "map",
     "with so many observations the map of the sd comes from {draws:.0f} draws, and each value is "
     "good to about {percent:.0f}%"},
    {"few-field-draws", "",
     "the field is costly to draw, so what is derived from it comes from only {draws:.0f} draws"},

    // Penalties
    {"penalty-constant", "",
     "the constant that normalises the penalty could not be measured ({reason}), so there is no "
     "evidence to rely on, though the posterior does not need it",
     "check that the penalty has a floor, give a [start] that it allows, or raise any limit that "
     "was reached"},
    {"penalty-constant", "error",
     "the constant that normalises the penalty missed its target ({reason}), with an error of "
     "{error:.2g} that the evidence includes",
     "ask for less with --tolerance, or raise any limit that was reached"},

    // Leave-one-out
    {"loo-unfinished", "",
     "reweighting failed for {count:.0f} of the observations or groups that could not be refitted "
     "({reason}), such as {example}, so the leave-one-out score may be too high",
     "raise any limit that was reached, or use priors that are proper"},
    {"loo-unfinished", "no posterior",
     "there is no leave-one-out score, since that takes a posterior that passed its checks"},
    {"loo-unfinished", "stopped",
     "there is no leave-one-out score, since the run was stopped ({reason})"},
    {"loo-emulated", "",
     "the leave-one-out score uses the emulator's outputs, and its Monte Carlo error leaves out "
     "theirs",
     "set emulator = false in [run.auto] to use true runs alone"},
    {"loo-observed-input", "",
     "'{name}' is observed, and also enters the model as an input. Leave-one-out drops only each "
     "observation's own term, so if other rows use it, as in a time series, the score is too high",
     "the evidence has no such fault"},

    // Tuning
    {"tuning-several-peaks", "",
     "the evidence may have several peaks in '{name}', and the search may have missed the highest",
     "narrow its range, give it a prior, or raise --max-evaluations"},
    {"tuning-unsettled", "", "the search for the tuned values did not settle",
     "narrow their ranges, or compare a few values with 'each'"},
    {"tuned-at-bound", "", "'{name}' is tuned to the end of its range, {value:.4g}",
     "the evidence may be higher beyond it"},
    {"tuned-on-same-data", "",
     "the same data were used to fit {names}, which flatters the evidence and narrows the "
     "posterior"},

    // Checks after the run
    {"undefined-quantity", "", "'{name}' has no value at some of the draws, so it has no summary"},
    {"long-vector", "",
     "'{name}' is too long to keep in the draws; its summary comes from {draws:.0f} of them"},
    {"cut-short", "derived",
     "the run was stopped while it worked out the derived quantities, so they come from "
     "{draws:.0f} draws, and some are left out of the draws"},
    {"cut-short", "predictions",
     "the run was stopped while it worked out the predictions, so they come from {draws:.0f} "
     "draws"},
    {"cut-short", "conflict",
     "the run was stopped before it checked whether the data conflict with the prior"},
    {"cut-short", "improper",
     "the run was stopped before it checked that the posterior is proper, with flat() for {names}"},
    {"cut-short", "failures",
     "the model failed at {count} of the points, and the run was stopped before it checked whether "
     "they border on the posterior",
     "for example {example}"},
    {"cut-short", "plots", "the run was stopped before it drew the fit, so the report lacks it"},
    {"undefined-gradient", "",
     "the model has no finite derivative at {count} of the points, some of which fit the data "
     "well, so a search may have stalled",
     "look for sqrt, log or a power of 0, or for a model that fails close by. For example, by "
     "'{name}' at {example}"},
    {"undefined-gradient", "optimum",
     "the search ended where the model has no finite derivative, so that may be no optimum",
     "give another [start], and look for sqrt, log or a power of 0. For example, by '{name}' at "
     "{example}"},
    {"impossible-data", "", "the data are impossible wherever any prior has mass",
     "check the data, and the ranges of the likelihood and the priors"},
    {"angle-may-wrap", "",
     "the posterior of '{name}' piles up at both ends of its range. If it is an angle, that is one "
     "peak near {centre:.3g}, and its mean and spread mislead",
     "let its prior run from {lower:.6g} to {upper:.6g}"},
    {"failures-near-posterior", "",
     "the model failed at points that border on the posterior, which count as having no likelihood",
     "mend the model, or bound the prior to where it holds. For example {example}"},
    {"failures-near-posterior", "groups",
     "the model failed at {share:.2g}% of the likely values of the groups' effects, which count as "
     "having no likelihood",
     "mend the model, or bound the effects' prior to where it holds"},
    {"failures-near-posterior", "shelf",
     "the posterior of {name} stays level out to where the model gives no number",
     "narrow its prior"},
    {"failures-near-posterior", "emulator",
     "the model fails on the border of the posterior, which an emulator cannot follow and the "
     "budget cannot sample",
     "mend the model, bound the prior to where it holds, or raise --max-evaluations"},
    {"model-failures", "", "the model failed at {count} of the points, away from the posterior",
     "for example {example}"},
    {"solver-tolerance", "",
     "solving the ODE {factor:.0f} times more strictly changes the log-likelihood by {shift:.2g} ± "
     "{spread:.2g} over the posterior",
     "lower rtol in [ode]; where a state matters after it has fallen a millionfold, set a tiny "
     "atol, such as 1e-30"},
    {"solver-tolerance", "optimum",
     "solving the ODE {factor:.0f} times more strictly changes the log-likelihood by {shift:.2g} "
     "at "
     "the best point",
     "lower rtol in [ode]; where a state matters after it has fallen a millionfold, set a tiny "
     "atol, such as 1e-30"},
    {"improper-posterior", "",
     "the posterior appears to be improper: its mass does not fall off far out in {names}, so no "
     "method can summarise it",
     "use a proper prior in place of flat()"},
    {"possibly-improper", "",
     "with flat() for {names} the posterior may be improper, which would make a run fail",
     "a proper prior rules that out"},
    {"possibly-improper", "untested",
     "with flat() for {names} the posterior may be improper, which is not tested, since that takes "
     "model runs at extreme values",
     "a proper prior rules that out"},
    {"prior-data-conflict", "prior",
     "the data conflict with the prior and model: they pull {name} far into its prior's {side} "
     "tail",
     "check the units and the model, or try a prior with heavier tails"},
    {"prior-data-conflict", "noise",
     "the data conflict with the prior and model: {name} lies further from the fitted model than "
     "its noise allows",
     "check the units and the model, or try a noise law with heavier tails"},
    {"prior-data-conflict", "every prior",
     "the data conflict with every candidate, so the best may be the best of a bad lot. Even under "
     "'{candidate}', they pull {name} far into its prior's {side} tail",
     "check the units and the model, or try a prior with heavier tails"},
    {"prior-data-conflict", "every noise",
     "the data conflict with every candidate, so the best may be the best of a bad lot. Even under "
     "'{candidate}', {name} lies further from the fitted model than its noise allows",
     "check the units and the model, or try a noise law with heavier tails"},
};

}  // namespace

std::span<const Wording> wordings() { return kWordings; }

}  // namespace retrodict::impl
