#include "importance/sobol.h"

#include <bit>
#include <boost/random/sobol.hpp>

namespace retrodict::impl {

Matrix scrambled_sobol(size_t dimension, size_t count, size_t most, const Random& random) {
  assert(std::has_single_bit(most) && count <= most);
  Matrix points(dimension, count);
  if (dimension == 0) return points;
  const int digits = std::countr_zero(most);
  boost::random::sobol_engine<std::uint32_t, 32> engine(dimension);
  for (size_t c = 1; c < count; ++c) {  // the engine leaves out the origin
    for (size_t i = 0; i < dimension; ++i) points(i, c) = std::uint64_t{engine()} >> (32 - digits);
  }
  for (size_t i = 0; i < dimension; ++i) {
    Random own = random.child(i);
    std::vector<std::uint64_t> flips(most / 64 + 1);  // a bit for each node of the digits' tree
    for (std::uint64_t& word : flips) word = own.bits();
    for (double& point : points.row(i)) {
      const auto cell = static_cast<size_t>(point);
      size_t scrambled = cell;
      for (int digit = 0; digit < digits; ++digit) {
        const size_t node = (cell | most) >> (digit + 1);
        scrambled ^= (flips[node / 64] >> (node % 64) & 1) << digit;
      }
      point = std::min((scrambled + own.uniform()) / most, 1 - 0x1p-53);
    }
  }
  return points;
}

}  // namespace retrodict::impl
