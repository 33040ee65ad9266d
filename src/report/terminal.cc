#include <fmt/core.h>

#include "report/findings.h"
#include "report/loo_findings.h"
#include "report/report.h"
#include "report/screen.h"
#include "report/vector_findings.h"

namespace retrodict::impl {
namespace {

constexpr size_t kTerminalRows = 30;

void show_optima(Screen& screen, const Result& result) {
  for (const CandidateResult& candidate : result.candidates) {
    if (candidate.optima.empty()) continue;
    std::string heading = result.candidates.size() > 1 ? candidate.name : "Optimum";
    heading += ": log-likelihood " + number_text(candidate.optima.front().log_likelihood, 7);
    if (candidate.optima.size() > 1) {
      heading += fmt::format(" (summary.json lists {} more)", candidate.optima.size() - 1);
    }
    screen.table(heading, optimum_table(candidate, kTerminalRows));
  }
}

void show_audit(Screen& screen, const Result& result) {
  const CandidateResult& best = result.candidates[result.selected.value_or(0)];
  if (!best.audit) return;
  screen.table("Audit of the approximation (distance: 0 is exact, 1 shares nothing)",
               route_table(result, kTerminalRows));
  screen.table(fmt::format("Posterior{}, as corrected by the audit",
                           result.candidates.size() > 1 ? " under " + best.name : ""),
               quantity_table(best.audit_posterior, kTerminalRows));
}

}  // namespace

std::string result_text(const Result& result, bool colour) {
  Screen screen(colour);
  screen.line(shortened(result.title, 300), Ink::faint);
  if (!result.reliable()) screen.line("UNRELIABLE: the reasons are at the end.", Ink::bad);
  const Answer answer = answer_of(result);
  screen.line(answer.headline, Ink::bold);
  screen.line(answer.detail);

  if (is_optimisation(result)) {
    show_optima(screen, result);
  } else if (is_ranking(result)) {
    screen.table("", belief_table(result, kTerminalRows));
  }
  screen.table(
      fmt::format(
          "Leave-one-out: how well each {} is predicted from all the others (higher is better)",
          loo_fold_text(result)),
      loo_table(result, kTerminalRows));
  if (const std::string comparison = loo_against_evidence(result); !comparison.empty()) {
    screen.gap();
    screen.line(comparison);
  }
  screen.table("Posterior" + averaging_of(result), quantity_table(result.posterior, kTerminalRows));
  screen.table(kVectorCaption, vector_table(result));
  if (!result.candidates.empty()) show_audit(screen, result);
  screen.table("Predictions, noise included", prediction_table(result, kTerminalRows));

  screen.warnings(result.warnings);
  screen.gap();
  screen.line(verdict_of(result), result.reliable() ? Ink::good : Ink::bad);
  screen.line(coverage_of(result), Ink::faint);
  screen.line(cost_of(result), Ink::faint);
  return screen.text();
}

}  // namespace retrodict::impl
