#pragma once

#include "contract/inference.h"
#include "density/mixture.h"
#include "modes/search.h"

namespace retrodict::impl {

/// A thorough search, with scans where there are signs of trouble. A broad base under a lone peak
/// is added as a mode of its own. Throws Stopped.
Search search_before_sampling(const TargetPtr& target, SearchOptions options,
                              const Context& context);
Search search_before_sampling(const TargetPtr& target, const Context& context,
                              bool recentre = true);

/// What a sampler takes from the search for modes.
struct HeavyModes {
  /// The Laplace fits that hold any mass, the heaviest first, weighted by their shares of it.
  std::vector<Component> components;
  /// Flags, where nothing was found or where mass may lie in modes that are not among these.
  std::vector<Diagnostic> warnings;
};

HeavyModes heavy_modes(const Search& search, size_t most);

}  // namespace retrodict::impl
