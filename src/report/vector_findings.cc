#include "report/vector_findings.h"

#include <fmt/core.h>

#include "report/axis.h"
#include "report/text.h"
#include "report/vector_files.h"

namespace retrodict::impl {
namespace {

std::string range_text(const Vector& values) {
  const Axis range = Axis{}.cover(values);
  if (!(range.low <= range.high)) return "";
  return fmt::format("{} to {}", number_text(range.low), number_text(range.high));
}

}  // namespace

TextTable vector_table(const Result& result) {
  const bool optima = is_optimisation(result);
  TextTable table{
      {"", "elements", optima ? "modes" : "means", "sds", "in the results folder"}, {}, {0, 4}};
  const auto add = [&](const VectorSummary& vector, std::optional<size_t> candidate) {
    const bool named = candidate && result.candidates.size() > 1;
    table.rows.push_back(
        {named ? vector.name + " under " + result.candidates[*candidate].name : vector.name,
         count_text(vector.mean.size()), range_text(vector.mean), range_text(vector.sd),
         paths_of(vector, candidate).statistics});
  };
  for (const VectorSummary& vector : result.vectors) add(vector, std::nullopt);
  for (size_t k = 0; optima && k < result.candidates.size(); ++k) {
    for (const VectorSummary& vector : result.candidates[k].vectors) add(vector, k);
  }
  constexpr size_t kMostRows = 20;
  abridge(table, kMostRows);
  return table;
}

std::string field_phrase(const CandidateResult& candidate) {
  if (candidate.vectors.empty()) return "";
  return fmt::format("{}, with {}", candidate.vectors.back().name,
                     counted(candidate.vectors.back().mean.size(), "element"));
}

}  // namespace retrodict::impl
