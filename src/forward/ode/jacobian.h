#pragma once

#include <optional>

#include "forward/ode/detached_rates.h"
#include "forward/ode/elimination.h"

namespace retrodict::impl {

/// The derivatives of the rates: along each colour of the columns, and then by the time. Most
/// systems are never stiff, so it is compiled when first needed.
class RateJacobian {
 public:
  RateJacobian(const OdeArguments& arguments, const std::vector<Node>& rates,
               const std::vector<Indices>& pattern, Elimination plan);
  /// Safe to call from several threads.
  const OdeFunction& function();

  const Elimination& elimination() const { return elimination_; }
  /// The function's result for each entry of the factors, or kNoIndex for fill; then for each
  /// row's derivative by the time.
  const Indices& sources() const { return sources_; }

 private:
  DetachedRates own_;
  Elimination elimination_;
  Indices colours_, sources_;
  size_t colour_count_;
  std::optional<OdeFunction> function_;
};

}  // namespace retrodict::impl
