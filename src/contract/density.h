#pragma once

#include "core/matrix.h"
#include "core/random.h"

namespace retrodict::impl {

/// A normalised distribution that can be both drawn from and evaluated.
class Density {
 public:
  virtual ~Density() = default;
  virtual size_t dimension() const = 0;
  /// Independent draws, one per column.
  virtual Matrix draw(size_t count, Random& random) const = 0;
  virtual Vector log_density(const Matrix& points) const = 0;
};

}  // namespace retrodict::impl
