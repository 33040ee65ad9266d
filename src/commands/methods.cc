#include "commands/methods.h"

namespace retrodict::impl {

const std::vector<Method>& methods() {
  static const std::vector<Method> kMethods{
      // Optimisation

      // Transport

      // Markov chains

      // Kalman and variational
  };
  return kMethods;
}

}  // namespace retrodict::impl
