#include "methods/variational/variational.h"

namespace retrodict::impl {

Approximation fit_laplace(const TargetPtr& target, const Context& context) {
  method_options(context, {});
  Approximation answer{target};
  if (!search_first(answer, context)) return answer;
  const Mode& heaviest = answer.search->modes.front();
  answer.set_mixture({{1, heaviest.point, heaviest.covariance}}, context);
  answer.notes.diagnostics.emplace_back("modes", answer.search->modes.size());
  if (target->traits().proper) {
    answer.notes.diagnostics.emplace_back("laplace_log_evidence", heaviest.log_mass);
  }
  return answer;
}

}  // namespace retrodict::impl
