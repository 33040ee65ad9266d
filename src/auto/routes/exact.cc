#include <cmath>

#include "auto/routes/route.h"

namespace retrodict::impl {
namespace {

class ExactRoute final : public Route {
 public:
  std::string name() const override { return "exact"; }

  Suitability consider(const Task& task, const Policy& /*policy*/) const override {
    if (task.target->dimension() == 0) return {true, "there is nothing left to integrate"};
    const TargetTraits& traits = task.target->traits();
    if (traits.proper && traits.structure.most_log_likelihood == -kInfinity)
      return {true, "the data are impossible wherever the prior has mass"};
    return {};
  }

  void solve(const std::vector<Task*>& tasks, const Policy& /*policy*/,
             Matrix& /*correlation*/) const override {
    for (Task* task : tasks) {
      task->finished = true;
      task->inference = {.route = name()};
      try {
        if (task->target->dimension() == 0) {
          task->inference = at_fixed_point(*task->target);
        } else {
          task->inference.log_evidence = {-kInfinity, 0};
        }
        task->inference.unsearched = 0;
      } catch (const Stopped& stop) {
        task->inference.warnings.push_back(stopped_flag(stop));
      }
    }
  }
};

}  // namespace

const Route& exact_route() {
  static const ExactRoute kRoute;
  return kRoute;
}

Inference at_fixed_point(const Target& target) {
  const Vector likelihood = target.evaluate(Matrix(0, 1)).log_likelihood;
  Inference inference{.route = "exact", .log_evidence = Estimate{likelihood[0], 0}};
  if (std::isfinite(likelihood[0]))
    inference.sample = {Matrix(0, 1), {}, likelihood, Sample::Kind::quadrature};
  return inference;
}

}  // namespace retrodict::impl
