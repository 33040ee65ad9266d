// What a ModelTarget shows of its ODE or simulator.

#include <cmath>

#include "problem/reporting.h"
#include "problem/target/model_target.h"

namespace retrodict::impl {

Matrix ModelTarget::inputs(const Matrix& points) const { return forward_->inputs(points); }

Matrix ModelTarget::outputs(const Matrix& points) const {
  budget_.require(points.cols());
  ForwardStage::Answer answer = forward_->run(points, Need::values, traits().scale);
  budget_.record({.failed = answer.failures.size()});
  return at_places(std::move(answer.outputs), answer.live, forward_->traits().outputs,
                   points.cols());
}

Vector ModelTarget::log_likelihood(const Matrix& points, const Matrix& outputs) const {
  assert(outputs.rows() == forward_->traits().outputs && outputs.cols() == points.cols());
  Vector values = std::move(posterior_[0]({&points, &outputs})[0].values());
  for (double& value : values) value = value < kInfinity ? value : -kInfinity;
  return values;
}

Vector ModelTarget::stored_log_likelihood(const Matrix& parameters) const {
  return report_log_likelihood(*model_, parameters);
}

Archive* ModelTarget::archive() const { return model_->forward->model->archive(); }

}  // namespace retrodict::impl
