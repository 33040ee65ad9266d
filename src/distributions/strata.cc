#include "distributions/strata.h"

#include <algorithm>
#include <cmath>

#include "distributions/scalar_functions.h"

namespace retrodict::impl {

Vector normal_strata(const Vector& offsets) {
  const size_t count = offsets.size();
  Vector scores(count);
  for (size_t i = 0; i < count; ++i) {
    const double below = i + offsets[i], above = count - i - offsets[i];
    const double left = scalar::normal_left_quantile(std::log(std::min(below, above) / count));
    scores[i] = below < above ? left : -left;
  }
  return scores;
}

}  // namespace retrodict::impl
