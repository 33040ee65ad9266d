#include "reductions/linear/linear.h"

namespace retrodict::impl {

const std::vector<const Reduction*>& reductions() {
  static const std::vector<const Reduction*> kReductions{&linear_reduction()};
  return kReductions;
}

}  // namespace retrodict::impl
