#include "report/loo_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/linalg.h"
#include "report/findings.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

/// A gap in elpd is clear beyond two standard errors. Those are unreliable for candidates that
/// predict alike, so it must pass a floor too.
constexpr double kClearErrors = 2, kLeastClearGap = 4;
constexpr double kStrongLead = std::numbers::ln10;  // Jeffreys' grade for a Bayes factor

std::string named(const CandidateResult& candidate) {
  return "“" + shortened(candidate.name, 60) + "”";
}

bool is_scored(const CandidateResult& candidate) {
  return candidate.loo && std::isfinite(candidate.loo->elpd);
}

std::vector<const CandidateResult*> by_score(const Result& result) {
  std::vector<const CandidateResult*> order;
  for (const CandidateResult& candidate : result.candidates) {
    if (candidate.loo) order.push_back(&candidate);
  }
  std::ranges::stable_sort(order, std::greater(), [](const CandidateResult* one) {
    return is_scored(*one) ? one->loo->elpd : -kInfinity;
  });
  return order;
}

/// The first's elpd less the second's. Paired by observation, its error is far less than theirs.
Estimate score_gap(const CandidateResult& a, const CandidateResult& b) {
  const Vector gaps = a.loo->pointwise - b.loo->pointwise;
  const double count = gaps.size(), total = sum(gaps);
  return {total, norm(gaps - Vector(gaps.size(), total / count)) * std::sqrt(count / (count - 1))};
}

bool is_clearly_better(const CandidateResult& a, const CandidateResult& b) {
  const Estimate gap = score_gap(a, b);
  return gap.value > kLeastClearGap &&
         gap.value > kClearErrors * std::hypot(gap.error, a.loo->mcse, b.loo->mcse);
}

/// The posterior's divergence from the prior: log evidence = mean log-likelihood − this.
double information_gained(const CandidateResult& candidate) {
  const Vector& values = candidate.draws.log_likelihood;
  return sum(values) / values.size() - candidate.log_evidence.value;
}

std::string cause_of_disagreement(const CandidateResult& favoured, const CandidateResult& rival) {
  const double lead = favoured.log_evidence.value - rival.log_evidence.value;
  const char* difference =
      "The evidence scores what a prior predicts before any data, and leave-one-out what it "
      "predicts after all but one observation.";
  const double waste = information_gained(rival) - information_gained(favoured);
  if (!(waste > std::max(lead / 2, std::numbers::ln2))) return difference;
  return fmt::format(
      "{} {} puts about {} times less of its prior where its posterior ends up, as a very wide or "
      "misplaced prior does, and only the evidence charges for that. Follow the evidence if you "
      "believe that prior as it is written, and leave-one-out if it was only meant to be vague.",
      difference, named(rival), exponential_text(waste));
}

}  // namespace

std::string loo_fold_text(const Result& result) {
  return result.loo_by ? fmt::format("group of '{}'", shortened(*result.loo_by, 40))
                       : "observation";
}

TextTable loo_table(const Result& result, size_t most) {
  TextTable table{{"candidate", "elpd ± se", "gap to best", "numerical error", "refits"}};
  const std::vector<const CandidateResult*> order = by_score(result);
  for (const CandidateResult* candidate : order) {
    const Loo& loo = *candidate->loo;
    const bool rough = is_scored(*candidate) && std::isnan(loo.mcse);
    table.rows.push_back({candidate->name, (rough ? "≈ " : "") + estimate_text({loo.elpd, loo.se}),
                          candidate != order[0] && is_scored(*candidate)
                              ? estimate_text(score_gap(*candidate, *order[0]))
                              : "",
                          number_text(loo.mcse, 1), count_text(loo.refits)});
  }
  if (order.size() == 1) {
    table.header.erase(table.header.begin() + 2);
    table.rows[0].erase(table.rows[0].begin() + 2);
  }
  abridge(table, most);
  return table;
}

std::string loo_against_evidence(const Result& result) {
  std::vector<const CandidateResult*> order = by_score(result);
  std::erase_if(order, [](const auto* one) { return one->log_evidence.value == -kInfinity; });
  const auto is_known = [](const CandidateResult* one) {
    return is_scored(*one) && !std::isnan(one->loo->mcse) && !std::isnan(one->log_evidence.value);
  };
  if (order.size() < 2 || !std::ranges::all_of(order, is_known)) return "";
  const CandidateResult& best = *order[0];
  const CandidateResult& favoured =
      *std::ranges::max(order, {}, [](const auto* one) { return one->log_evidence.value; });
  if (is_clearly_better(best, favoured)) {
    return fmt::format(
        "The two measures disagree: the evidence favours {}, but {} predicts left-out "
        "observations better, by {}. {}",
        named(favoured), named(best), estimate_text(score_gap(best, favoured)),
        cause_of_disagreement(favoured, best));
  }
  for (const CandidateResult* rival : order) {
    const double lead = favoured.log_evidence.value - rival->log_evidence.value;
    const double unmatched = lead - std::max(0.0, favoured.loo->elpd - rival->loo->elpd);
    if (unmatched < kStrongLead || is_clearly_better(favoured, *rival)) continue;
    return fmt::format(
        "The two measures disagree: the evidence favours {} over {} by {} to 1, but leave-one-out "
        "cannot tell them apart. {}",
        named(favoured), named(*rival), exponential_text(lead),
        cause_of_disagreement(favoured, *rival));
  }
  if (&best != &favoured) {
    return fmt::format(
        "Leave-one-out leans to {} and the evidence to {}, but the gap in elpd is too small to "
        "tell them apart.",
        named(best), named(favoured));
  }
  return fmt::format(
      "Leave-one-out agrees with the evidence in favouring {}{}.", named(best),
      is_clearly_better(best, *order[1]) ? "" : ", though its own lead is too small to be clear");
}

}  // namespace retrodict::impl
