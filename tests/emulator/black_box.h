#pragma once

#include "forward/forward_model.h"
#include "support/problems.h"

namespace retrodict::impl {

/// A costly model with one function for its outputs. It fails where they are NaN.
class BlackBox final : public ForwardModel {
 public:
  using Function = std::function<Vector(const Vector& inputs)>;
  BlackBox(Function function, ForwardTraits traits)
      : function_(std::move(function)), traits_(traits) {}

  ForwardTraits traits() const override { return traits_; }
  ForwardAnswer run(const Matrix& inputs, bool jacobians, Budget& budget) override;

 private:
  Function function_;
  ForwardTraits traits_;
};

/// A problem whose [simulator] is that function.
Result black_box_result(const std::string& toml, const BlackBox::Function& function,
                        const RunOptions& options = {}, bool has_jacobian = false);

}  // namespace retrodict::impl
