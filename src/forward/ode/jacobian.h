#pragma once

#include <optional>

#include "forward/ode/band.h"
#include "forward/ode/function.h"

namespace retrodict::impl {

/// The derivatives of the rates: along each of the band's `period` combs of elements, and then by
/// the time. Most systems are never stiff, so it is compiled when first needed, from its own copy
/// of the formulas.
class RateJacobian {
 public:
  RateJacobian(const OdeArguments& arguments, const std::vector<Node>& rates);
  /// Safe to call from several threads.
  const OdeFunction& function(const JacobianBand& band);

 private:
  Graph graph_;
  OdeArguments arguments_;
  std::vector<Node> rates_;
  std::optional<OdeFunction> function_;
};

}  // namespace retrodict::impl
