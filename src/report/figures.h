#pragma once

// The report's figures. Each function gives none where the result has nothing for it to show.

#include "contract/plot_data.h"
#include "report/svg.h"

namespace retrodict::impl {

using Figures = std::vector<Figure>;

Figures belief_figures(const Result& result);
/// The evidence along the values of `each` and `tune`.
Figures evidence_figures(const Result& result);
/// Each scalar's prior and posterior, candidate by candidate.
Figures marginal_figures(const Result& result, const PlotData& plot_data);
/// Maps of fields and images. It adds their names to `drawn`.
Figures field_figures(const Result& result, std::vector<std::string>& drawn);
/// Those, and the other vectors along their indices.
Figures vector_figures(const Result& result, const PlotData& plot_data);
Figures corner_figures(const Result& result);
Figures fit_figures(const Result& result, const PlotData& plot_data);
/// The spread and the shrinkage of a hierarchy's effects.
Figures effect_figures(const Result& result, const PlotData& plot_data);
/// Markov chains, and what a method recorded by iteration.
Figures trace_figures(const Result& result);

/// A vector with more elements than this is drawn whole, and not element by element.
inline constexpr size_t kShortVector = 3;

/// A scalar, or the elements of one vector, among a list of quantities.
struct QuantityGroup {
  std::string_view stem;
  size_t first = 0, count = 0;
};
std::vector<QuantityGroup> groups_of(const std::vector<Quantity>& quantities);

/// By rank in belief. Where there are too many to tell apart, only the leader stands out.
std::string_view candidate_colour(size_t rank, size_t candidates);

/// " under “vague”", or nothing where there is only one candidate.
std::string under_candidate(const Result& result, size_t candidate);

}  // namespace retrodict::impl
