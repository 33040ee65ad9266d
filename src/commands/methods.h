#pragma once

#include "contract/inference.h"
#include "contract/target.h"

namespace retrodict::impl {

/// A method that takes one candidate at a time. It throws InputError for a target that it cannot
/// serve, naming a method that can.
struct Method {
  std::string name;
  Inference (*run)(const TargetPtr& target, const Context& context);
};

/// Every method but `auto`, which takes all the candidates together.
const std::vector<Method>& methods();

}  // namespace retrodict::impl
