#pragma once

#include <cstdint>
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

  struct Run {
    std::int64_t number = 0;  ///< later runs have higher ones
    Vector inputs, reply;     ///< the reply begins with the outputs
  };
  /// The number of the latest run; 0 if there is none.
  virtual std::int64_t last_run() const = 0;
  /// The `most` latest successful runs up to that number, oldest first.
  virtual std::vector<Run> runs_until(std::int64_t number, size_t most) const = 0;
};

}  // namespace retrodict::impl
