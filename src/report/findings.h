#pragma once

// A result in words and tables, shared by the terminal and the report. All of it is plain text.

#include "contract/result.h"
#include "report/text_table.h"

namespace retrodict::impl {

/// The answer in one sentence, and the sentences that qualify it.
struct Answer {
  std::string headline;
  std::string detail;
};
Answer answer_of(const Result& result);
/// Whether to trust it, in a sentence.
std::string verdict_of(const Result& result);
/// The method, the seed and the cost, on one line.
std::string cost_of(const Result& result);
/// How much the search for modes could have missed; empty where there was no search.
std::string coverage_of(const Result& result);
/// "412 points: the model gave NaN (such as k = 0.3)"
std::string failure_text(const Failure& failure);

/// Whether the run found optima in place of posteriors.
bool is_optimisation(const Result& result);
/// Whether there are several candidates, and an evidence is known for any.
bool is_ranking(const Result& result);
/// What the outer posterior is of: "averaged over …", or nothing for a lone candidate.
std::string averaging_of(const Result& result);

// Past `most` rows, long vectors lose their middles and then the table loses its end.
TextTable belief_table(const Result& result, size_t most);
TextTable quantity_table(const std::vector<Quantity>& quantities, size_t most);
TextTable prediction_table(const Result& result, size_t most);
TextTable optimum_table(const CandidateResult& candidate, size_t most);
/// The route, effective sample size and audit of each candidate.
TextTable route_table(const Result& result, size_t most);
/// Applies that rule to a table whose first column holds names.
void abridge(TextTable& table, size_t most);
/// Its first step alone.
void fold_vectors(TextTable& table);

/// The row of [predict] that a prediction's name points at, if any.
std::optional<size_t> prediction_row(const Result& result, std::string_view name);

}  // namespace retrodict::impl
