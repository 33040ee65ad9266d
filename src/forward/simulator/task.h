#pragma once

#include <cstdint>

namespace retrodict::impl {

/// What a simulator is asked for. The numbers are part of the store's format.
enum class SolverTask : std::int32_t {
  values = 0,    ///< inputs → outputs
  jacobian = 1,  ///< inputs → outputs, then the Jacobian by rows
  adjoint = 2    ///< inputs, then a weight for each output → Jᵀ·weights
};

}  // namespace retrodict::impl
