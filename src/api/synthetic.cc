#include "retrodict/synthetic.h"

#include "api/run_options.h"
#include "commands/asymptotics.h"
#include "commands/simulate.h"
#include "report/report.h"

namespace retrodict {

Simulation simulate(const Problem& problem, const Options& options, const Scenario& scenario,
                    std::size_t count) {
  const impl::Simulation made = impl::simulate_problem(
      problem.description(), impl::run_options(options), {scenario.candidate, scenario.at}, count);
  return {impl::simulation_csv(made), impl::simulation_json(made), impl::simulation_text(made)};
}

Asymptotics asymptotics(const Problem& problem, const Options& options, const Scenario& scenario,
                        const std::vector<std::string>& routes, bool colour) {
  if (!options.store.empty()) impl::check_results_folder(options.store);
  const impl::Asymptotics study = impl::study_asymptotics(
      problem.description(), impl::run_options(options), {scenario.candidate, scenario.at}, routes);
  if (!options.store.empty()) impl::write_asymptotics(options.store, study);
  return {impl::asymptotics_text(study, colour), impl::asymptotics_json(study),
          study.warnings.empty()};
}

}  // namespace retrodict
