#pragma once

#include "contract/target.h"

namespace retrodict::impl {

/// A target whose model can also be solved roughly, for less. That serves to explore, and never to
/// give an answer.
class Coarsenable {
 public:
  virtual ~Coarsenable() = default;
  /// In the same coordinates; null if the model has no such form.
  virtual TargetPtr coarse() const = 0;
};

/// Null where there is none.
inline TargetPtr coarse_form(const Target& target) {
  const auto* able = dynamic_cast<const Coarsenable*>(&target);
  return able == nullptr ? nullptr : able->coarse();
}

}  // namespace retrodict::impl
