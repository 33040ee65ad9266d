#pragma once

#include "problem/description.h"
#include "retrodict/value.h"

namespace retrodict {

struct Value::Content {
  impl::ConfigNode entry;
  std::map<std::string, impl::CustomDistribution> distributions;  ///< those that `entry` names
};

}  // namespace retrodict
