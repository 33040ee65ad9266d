// What a ModelTarget shows of its ODE or simulator.

#include <cmath>

#include "core/linalg.h"
#include "problem/reporting.h"
#include "problem/target/model_target.h"

namespace retrodict::impl {

Matrix ModelTarget::inputs(const Matrix& parameters) const { return forward_->inputs(parameters); }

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

Linearisation ModelTarget::linearise(const Vector& point, const Vector& outputs,
                                     const Matrix& slopes) const {
  const ForwardStage::Answer answer{.live = {0},
                                    .points = Matrix::repeat(point),
                                    .outputs = Matrix::repeat(outputs),
                                    .differences = slopes};
  const std::vector<Matrix> parts = posterior_[1]({&answer.points, &answer.outputs});
  const Vector gradient = (parts[2] + forward_->pull_back(answer, parts[3])).values();
  if (!std::isfinite(parts[0](0, 0) + parts[1](0, 0)) || !all_finite(gradient)) return {};
  std::vector<Linearisation> result{{parts[0](0, 0), parts[1](0, 0), gradient}};
  add_curvatures(answer.points, answer, 0, result);
  return std::move(result[0]);
}

double ModelTarget::precision(const Vector& point) const {
  return forward_->precision(point, traits().scale);
}

Vector ModelTarget::stored_log_likelihood(const Matrix& parameters) const {
  return report_log_likelihood(*model_, parameters);
}

Archive* ModelTarget::archive() const { return model_->forward->model->archive(); }

}  // namespace retrodict::impl
