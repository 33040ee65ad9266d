#include "synthetic/growing_data.h"

#include <cmath>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

Vector with_gaps(const Observed& like, Vector values) {
  for (size_t r = 0; r < values.size(); ++r)
    values[r] = std::isnan(like.data[r]) ? kNaN : values[r];
  return values;
}

}  // namespace

TargetPtr GrowingData::grow_to(size_t size) {
  if (kind_ == Kind::observations) {
    while (experiments_.size() < size) {
      std::map<std::string, Vector> data;
      for (const Observed& one : draw()) data[one.name] = with_gaps(one, one.replicate.values());
      experiments_.emplace_back(load_(data));
    }
    return repeated_target(experiments_, 1);
  }
  // With a known Gaussian noise, the mean of N experiments is all that matters. Its noise is γ
  // = 1/√N times one experiment's, and so its log-likelihood is N times as steep.
  const bool repeats = kind_ == Kind::repeats;
  if (repeats || size_ == 0) latest_ = draw();
  std::map<std::string, Vector> data;
  for (const Observed& one : latest_) {
    const Vector noise = one.replicate.values() - one.centre.values();
    Vector& total = noise_sums_.try_emplace(one.name, noise.size()).first->second;
    total = repeats ? total + std::sqrt(size - size_) * noise : std::sqrt(size) * noise;
    data[one.name] = with_gaps(one, one.centre.values() + (1.0 / size) * total);
  }
  size_ = size;
  return repeated_target({Experiment(load_(data))}, size);
}

std::vector<Observed> GrowingData::draw() {
  std::vector<Observed> observed = synthetic_observations(candidate_, truth_, 1, random_);
  if (observed.empty()) throw InputError("the model fails at the parameters taken as the truth");
  return observed;
}

}  // namespace retrodict::impl
