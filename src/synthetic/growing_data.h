#pragma once

#include <map>

#include "contract/asymptotics.h"
#include "synthetic/data.h"
#include "synthetic/repeated_target.h"

namespace retrodict::impl {

/// Synthetic data that grow along one route. Each step's data include those of the step before.
class GrowingData {
 public:
  using Kind = Asymptotics::Route::Kind;
  /// `load` gives the target for other observations.
  using Loader = std::function<TargetPtr(const std::map<std::string, Vector>&)>;
  GrowingData(Kind kind, const Candidate& candidate, const Vector& truth, Loader load,
              Random random)
      : kind_(kind),
        candidate_(candidate),
        truth_(truth),
        load_(std::move(load)),
        random_(random) {}

  /// The posterior once the data hold `size` times the information of one experiment.
  TargetPtr grow_to(size_t size);

 private:
  std::vector<Observed> draw();

  Kind kind_;
  const Candidate& candidate_;
  const Vector& truth_;
  Loader load_;
  Random random_;
  std::vector<Experiment> experiments_;
  std::vector<Observed> latest_;
  std::map<std::string, Vector> noise_sums_;
  size_t size_ = 0;
};

}  // namespace retrodict::impl
