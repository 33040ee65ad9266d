#include "core/random.h"

#include <Random123/philox.h>

#include <cmath>
#include <numeric>

#include "core/vector_math.h"

namespace retrodict::impl {
namespace {

enum Purpose : std::uint64_t { kDraws, kNumberedChild, kNamedChild };

std::array<std::uint64_t, 4> philox_block(const std::array<std::uint64_t, 2>& key,
                                          std::uint64_t counter, Purpose purpose) {
  const auto block = r123::Philox4x64()({{counter, purpose, 0, 0}}, {{key[0], key[1]}});
  return {block[0], block[1], block[2], block[3]};
}

}  // namespace

Random Random::child(std::uint64_t index) const {
  const auto block = philox_block(key_, index, kNumberedChild);
  Random stream(block[0]);
  stream.key_[1] = block[1];
  return stream;
}

Random Random::child(std::string_view name) const {
  Random stream = child(name.size());
  for (const unsigned char letter : name) {
    const auto block = philox_block(stream.key_, letter, kNamedChild);
    stream.key_ = {block[0], block[1]};
  }
  return stream;
}

std::uint64_t Random::bits() {
  if (drawn_ % 4 == 0) block_ = philox_block(key_, drawn_ / 4, kDraws);
  return block_[drawn_++ % 4];
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * M_PI * uniform());
}

// Marsaglia and Tsang's rejection method, with their boost for shapes below 1.
double Random::gamma(double shape) {
  if (shape < 1) {
    const double boosted = gamma(shape + 1);
    return boosted * std::pow(uniform(), 1 / shape);
  }
  if (!std::isfinite(shape)) return shape;
  const double d = shape - 1.0 / 3;
  while (true) {
    const double z = normal();
    const double root = 1 + z / std::sqrt(9 * d);
    const double v = root * root * root;
    if (v > 0 && std::log(uniform()) < z * z / 2 + d * (1 - v + std::log(v))) return d * v;
  }
}

Vector Random::uniforms(size_t count) {
  Vector values(count);
  for (double& value : values) value = uniform();
  return values;
}

Vector Random::normals(size_t count) {
  const size_t pairs = (count + 1) / 2;
  Vector values = uniforms(2 * pairs);
  vector_kernels().normal_pairs(values.data(), values.data() + pairs, pairs);
  values.resize(count);
  return values;
}

Indices Random::permutation(size_t count) {
  Indices order(count);
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = count; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
  return order;
}

}  // namespace retrodict::impl
