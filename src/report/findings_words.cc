#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/findings.h"
#include "report/text.h"
#include "report/vector_findings.h"

namespace retrodict::impl {
namespace {

constexpr size_t kNamedEstimates = 3;
constexpr double kWeakFactor = 3.2;

std::string in_quotes(const std::string& name) { return "“" + shortened(name, 60) + "”"; }

std::string assignments(const NamedValues& values, size_t most) {
  std::vector<std::string> items;
  for (const auto& [name, value] : values) items.push_back(name + " = " + number_text(value, 4));
  return listed(items, most);
}

/// Jeffreys' grades, for a Bayes factor of at least 1.
const char* strength_of(double log_factor) {
  if (log_factor < std::log(kWeakFactor)) return "weak";
  if (log_factor < std::log(10.0)) return "substantial";
  return log_factor < std::log(100.0) ? "strong" : "decisive";
}

/// A flagged result gets its figures, but no grade.
std::string against_rival(const CandidateResult& rival, bool reliable) {
  const double log_factor = -rival.log_bayes_factor.value;
  const std::string name = in_quotes(rival.name);
  if (std::isnan(log_factor)) return "";
  if (std::isinf(log_factor)) return "The data are impossible under every other candidate.";
  if (log_factor < 0) {
    return fmt::format(
        "Your prior beliefs decide this: the data alone are {0} times as probable under {1}, which "
        "would be chosen if your prior odds against it were below {0} to 1.",
        exponential_text(-log_factor), name);
  }
  return fmt::format(
      "The data are {0} times as probable under it as under the next best, {1}{2}. The "
      "choice flips if your prior odds on {1} against it exceed {0} to 1.",
      exponential_text(log_factor), name,
      reliable ? fmt::format(": {} evidence", strength_of(log_factor)) : "");
}

Answer ranking_answer(const Result& result) {
  const CandidateResult& best = result.candidates[*result.selected];
  if (!result.tied_with.empty()) {
    std::vector<std::string> names{in_quotes(best.name)};
    for (size_t index : result.tied_with) names.push_back(in_quotes(result.candidates[index].name));
    return {fmt::format("It is a tie between {}.", listed(names)),
            fmt::format("The leader's posterior belief is {}, and its lead is within the numerical "
                        "error. A smaller --tolerance may separate them.",
                        percent_text(best.posterior_belief.value))};
  }
  const Indices order = by_belief(result);
  const CandidateResult& runner_up = result.candidates[order[order[0] == *result.selected]];
  // Unequal prior beliefs can choose a candidate that the data like less than another.
  const CandidateResult* likeliest = &runner_up;
  for (const CandidateResult& other : result.candidates) {
    const bool likelier = other.log_bayes_factor.value > likeliest->log_bayes_factor.value;
    if (likelier && &other != &best) likeliest = &other;
  }
  const double lead = -likeliest->log_bayes_factor.value;
  const char* opening = !result.reliable() ? "If these figures hold, the best choice is"
                        : lead >= std::log(kWeakFactor) ? "The data favour"
                        : lead > 0 && best.prior_belief <= runner_up.prior_belief
                            ? "The data slightly favour"
                            : "The best choice is";
  return {fmt::format("{} {}: belief in it goes from {} to {}.", opening, in_quotes(best.name),
                      percent_text(best.prior_belief), percent_text(best.posterior_belief.value)),
          against_rival(*likeliest, result.reliable())};
}

Answer unranked_answer(const Result& result) {
  if (!result.favoured) return {"The candidates could not be ranked.", ""};
  return {"The candidates could not be ranked, since not all have an evidence with a known error.",
          fmt::format("Approximate figures, which may be far out, favour {}.",
                      in_quotes(result.candidates[*result.favoured].name))};
}

Answer estimate_answer(const CandidateResult& only) {
  const size_t count = std::min(only.parameters.size(), only.posterior.size());
  Answer answer;
  if (only.log_evidence.value > -kInfinity) {
    answer.detail = fmt::format("The log evidence is {}.", estimate_text(only.log_evidence));
  } else if (!std::isnan(only.approximate_log_evidence)) {
    answer.detail = fmt::format("The log evidence is roughly {}, with an unknown error.",
                                number_text_at(only.approximate_log_evidence, 1));
  }
  if (only.parameters.empty() && (!only.vectors.empty() || !only.route.starts_with("exact"))) {
    answer.headline = only.vectors.empty() ? "The run ended before it had a posterior."
                      : only.approximate_posterior
                          ? fmt::format("An approximation, unchecked, gives the posterior of {}.",
                                        field_phrase(only))
                          : fmt::format("The data give the posterior of {}.", field_phrase(only));
  } else if (only.parameters.empty()) {
    answer.headline = "No parameter is random, so the evidence is the likelihood.";
  } else if (only.log_evidence.value == -kInfinity) {
    answer.headline = "The data are impossible under this prior, so there is no posterior.";
  } else if (count == 0) {
    answer.headline = "The run ended before it had a posterior.";
  } else {
    std::vector<std::string> items;
    for (size_t i = 0; i < count; ++i) {
      const Quantity& quantity = only.posterior[i];
      items.push_back(fmt::format("{} = {} ± {}", quantity.name,
                                  number_text_at(quantity.mean, quantity.sd),
                                  number_text_at(quantity.sd, quantity.sd)));
    }
    answer.headline = fmt::format(
        "{} {} (posterior mean ± sd).",
        only.approximate_posterior ? "An approximation, unchecked, gives" : "The data give",
        listed(items, kNamedEstimates + 1));
  }
  return answer;
}

Answer optimum_answer(const Result& result) {
  const char* kind = result.method == "mle" ? "likelihood" : "posterior density";
  if (result.candidates.size() > 1) {
    return {fmt::format("The {} was maximised for each of {} candidates.", kind,
                        result.candidates.size()),
            "An optimum does not rank priors: for that, use --method auto."};
  }
  const CandidateResult& only = result.candidates.front();
  const Optimum& best = only.optima.front();
  std::vector<std::string> items;
  for (size_t i = 0; i < best.values.size(); ++i) {
    const double error = i < best.errors.size() ? best.errors[i] : kNaN;
    items.push_back(only.parameters[i] + " = " + estimate_text({best.values[i], error}));
  }
  if (items.empty() && !only.vectors.empty())
    return {fmt::format("The {} was maximised over {}.", kind, field_phrase(only)), ""};
  if (items.empty()) return {"No parameter is random, so there is nothing to maximise.", ""};
  return {fmt::format("The {} {} at {}.", kind,
                      result.reliable() ? "is greatest" : "was greatest, among the points tried,",
                      listed(items, kNamedEstimates + 1)),
          ""};
}

}  // namespace

Answer answer_of(const Result& result) {
  if (is_optimisation(result)) return optimum_answer(result);
  const bool alone = result.candidates.size() == 1;
  if (!alone && !result.selected) return unranked_answer(result);
  const CandidateResult& best = result.candidates[result.selected.value_or(0)];
  Answer answer = alone ? estimate_answer(best) : ranking_answer(result);
  if (!best.tuned.empty()) {
    answer.detail +=
        fmt::format("{}{} was tuned to these same data, at {}, which flatters its evidence.",
                    answer.detail.empty() ? "" : " ", alone ? "The prior" : in_quotes(best.name),
                    assignments(best.tuned, 6));
  }
  return answer;
}

std::string verdict_of(const Result& result) {
  const size_t flags = std::ranges::count_if(result.warnings, &Warning::flags);
  if (flags > 0)
    return fmt::format("Do not rely on this result: {} failed.", counted(flags, "check"));
  if (result.warnings.empty()) return "The result passed its checks.";
  return fmt::format("The result passed its checks, with {}.",
                     counted(result.warnings.size(), "note"));
}

std::string cost_of(const Result& result) {
  const Evaluations& spent = result.evaluations;
  std::string runs = counted(spent.model, "model run");
  const auto is_emulated = [](const CandidateResult& one) {
    return one.route.starts_with("emulator");
  };
  if (std::ranges::any_of(result.candidates, is_emulated))
    runs += " in " + counted(spent.rounds, "round");
  if (spent.failed > 0) runs += fmt::format(" ({} failed)", count_text(spent.failed));
  if (spent.reused > 0) runs += fmt::format(", {} reused", count_text(spent.reused));
  return fmt::format("Method {}, seed {}, {}, {} s.", result.method, result.seed, runs,
                     number_text(result.seconds, 2));
}

std::string coverage_of(const Result& result) {
  double unsearched = 0;
  for (const CandidateResult& candidate : result.candidates)
    unsearched = std::fmax(unsearched, candidate.unsearched);
  if (unsearched == 0) return "";
  return fmt::format("About {}% of a prior may lead to modes that the search has not seen.",
                     number_text(100 * unsearched, unsearched < 0.095 ? 1 : 2));
}

std::string failure_text(const Failure& failure) {
  std::string text = fmt::format("{}: {}", counted(failure.count, "point"), failure.cause);
  if (!failure.example.empty())
    text += fmt::format(" (such as {})", assignments(failure.example, 8));
  return text;
}

bool is_optimisation(const Result& result) {
  bool optima = false;
  for (const CandidateResult& candidate : result.candidates) {
    if (!candidate.posterior.empty()) return false;
    optima = optima || !candidate.optima.empty();
  }
  return optima;
}

bool is_ranking(const Result& result) {
  const auto known = [](const CandidateResult& one) {
    return !std::isnan(one.log_evidence.value) || !std::isnan(one.approximate_log_evidence);
  };
  return result.candidates.size() > 1 && std::ranges::any_of(result.candidates, known);
}

std::string averaging_of(const Result& result) {
  const bool approximate =
      result.favoured && result.candidates[*result.favoured].approximate_posterior;
  std::string source = approximate ? ", from an approximation that nothing has checked" : "";
  if (result.candidates.size() == 1 || !result.favoured) return source;
  if (result.selected) return ", averaged over the candidates by posterior belief" + source;
  return " under " + in_quotes(result.candidates[*result.favoured].name) + source;
}

}  // namespace retrodict::impl
