#pragma once

#include <stdexcept>

namespace retrodict {

/// The problem, its data or an option is at fault. The message names the place and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace retrodict
