#include "report/figures.h"

#include "report/text.h"

namespace retrodict::impl {

std::vector<QuantityGroup> groups_of(const std::vector<Quantity>& quantities) {
  std::vector<QuantityGroup> groups;
  for (size_t i = 0; i < quantities.size(); ++i) {
    const std::string_view stem = stem_of(quantities[i].name);
    if (groups.empty() || groups.back().stem != stem) groups.push_back({stem, i});
    ++groups.back().count;
  }
  return groups;
}

std::string_view candidate_colour(size_t rank, size_t candidates) {
  return candidates <= kPalette.size() || rank == 0 ? kPalette[rank] : kPalette.back();
}

std::string under_candidate(const Result& result, size_t candidate) {
  return result.candidates.size() > 1 ? " under “" + result.candidates[candidate].name + "”" : "";
}

}  // namespace retrodict::impl
