#include "forward/ode/band.h"

#include <algorithm>
#include <numeric>

#include "core/random.h"

namespace retrodict::impl {

Band find_band(const OdeFunction& rates, const Indices& state_sizes) {
  // Vector states lie on the same grid as a rule, so they are interleaved.
  Vector place;
  for (const size_t size : state_sizes) {
    for (size_t e = 0; e < size; ++e) place.push_back((e + 0.5) / size);
  }
  const size_t count = place.size();
  Band band{Indices(count), count};
  std::iota(band.order.begin(), band.order.end(), 0);
  std::ranges::stable_sort(band.order, {}, [&](size_t e) { return place[e]; });

  OdeFunction::Port port = rates.port(1, true);
  Random random(0);
  *port.time = random.uniform();
  for (std::vector<double*>* arguments : {&port.states, &port.inputs}) {
    for (size_t e = 0; e < arguments->size(); ++e) {
      *(*arguments)[e] = 2 * e < arguments->size() ? random.uniform() : 0;
    }
  }
  band.reach = 0;
  for (size_t c = 0; c < count; ++c) {
    *port.states[count + band.order[c]] = 1;
    port.block.run();
    for (size_t r = 0; r < count; ++r) {
      if (*port.results[count + band.order[r]] == 0) continue;
      band.reach = std::max(band.reach, std::max(r, c) - std::min(r, c));
    }
    *port.states[count + band.order[c]] = 0;
  }
  return band;
}

}  // namespace retrodict::impl
