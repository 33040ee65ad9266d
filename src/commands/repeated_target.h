#pragma once

#include "contract/target.h"

namespace retrodict::impl {

/// The posterior from several experiments: the prior once, times each one's likelihood to the
/// given power. The targets must differ in their data alone.
TargetPtr repeated_target(std::vector<TargetPtr> experiments, double power);

}  // namespace retrodict::impl
