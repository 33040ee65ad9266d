#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/matrix.h"

namespace retrodict::impl {

/// Arrays that a method keeps between runs, beside the simulator's answers and only for as long
/// as those hold.
class Archive {
 public:
  virtual ~Archive() = default;
  /// Everything kept under `topic`, oldest first.
  virtual std::vector<Matrix> recall(std::string_view topic) const = 0;
  /// Commits one more array, unless the topic holds an identical one.
  virtual void keep(std::string_view topic, const Matrix& array) = 0;
};

}  // namespace retrodict::impl
