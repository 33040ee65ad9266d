#include "forward/forward_model.h"

namespace retrodict::impl {

Matrix ForwardModel::pull_back(const Matrix&, const Matrix&, Budget&) {
  throw std::logic_error("pull_back was called on a model with no adjoint");
}

Matrix ForwardModel::recall(const Matrix& inputs) {
  if (traits().costly) return {traits().outputs, inputs.cols(), kNaN};
  Budget unlimited;
  return run(inputs, false, unlimited).outputs;
}

}  // namespace retrodict::impl
