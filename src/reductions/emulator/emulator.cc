#include "reductions/emulator/emulator.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/linalg.h"
#include "core/parallel.h"

namespace retrodict::impl {

Matrix Emulator::features_of(const Matrix& inputs) const {
  return parts_.features * parts_.input_chart->coordinates(inputs);
}

/// By a vote of the three nearest runs, so that a lone crash leaves no hole.
bool Emulator::fails_at(const Vector& features) const {
  constexpr size_t kVoters = 3;
  const Matrix& neighbours = parts_.neighbours;
  Vector distances = -2.0 * (neighbours * features);
  for (size_t r = 0; r < distances.size(); ++r)
    distances[r] += dot(neighbours.row(r), neighbours.row(r));
  size_t votes = 0;
  for (size_t voter = 0; voter < kVoters; ++voter) {
    const auto nearest = std::ranges::min_element(distances);
    votes += parts_.failed[nearest - distances.begin()] ? 1 : 0;
    *nearest = kInfinity;
  }
  return 2 * votes > kVoters;
}

Matrix Emulator::outputs(const Matrix& inputs) const {
  constexpr size_t kBlock = 32;  // of points, whose kernel then stays in the cache
  Matrix outputs(parts_.traits.outputs, inputs.cols());
  const size_t blocks = (inputs.cols() + kBlock - 1) / kBlock;
  parallel_for(blocks, kBlock * parts_.traits.nanoseconds, [&](size_t b) {
    const Matrix features =
        features_of(inputs.columns(b * kBlock, std::min(kBlock, inputs.cols() - b * kBlock)));
    Matrix block = parts_.output_chart->outputs(parts_.kriging.predict(features));
    for (size_t c = 0; !parts_.neighbours.empty() && c < block.cols(); ++c) {
      if (fails_at(features.column(c))) block.set_column(c, Vector(block.rows(), kNaN));
    }
    outputs.set_columns(b * kBlock, block);
  });
  return outputs;
}

ForwardAnswer Emulator::run(const Matrix& inputs, bool /*jacobians*/, Budget& /*budget*/) {
  return {outputs(inputs)};
}

std::vector<Emulator::Doubt> Emulator::doubts(const Matrix& inputs) const {
  const Vector sds = parts_.kriging.sds(features_of(inputs));
  const std::vector<bool> held = parts_.input_chart->holds(inputs);
  std::vector<Doubt> found;
  for (size_t p = 0; p < sds.size(); ++p)
    found.push_back(held[p] ? Doubt{sds[p] * parts_.error_per_sd, sds[p] <= parts_.tested_sd}
                            : Doubt{kInfinity, false});
  return found;
}

}  // namespace retrodict::impl
