#include <fmt/core.h>

#include "actions.h"
#include "retrodict/retrodict.h"
#include "terminal.h"

namespace retrodict::cli {

int simulate_action(const Arguments& arguments) {
  const Problem problem = read_problem(arguments);
  Options options = arguments.options;
  const Simulation made = [&] {
    const RunWatcher watcher(options);
    return simulate(problem, options, arguments.scenario, arguments.count);
  }();
  const bool json = arguments.json.value_or(problem.prefers_json());
  if (!json && made.csv.empty()) {
    throw InputError("the observed names differ in length, so they make no table; use --json");
  }
  print(json ? made.json : made.csv);
  if (!json) tell(made.text);
  return kSuccess;
}

int asymptotics_action(const Arguments& arguments) {
  const Problem problem = read_problem(arguments);
  Options options = arguments.options;
  options.store = arguments.out.value_or(problem.results_folder());
  if (options.store.empty()) throw InputError("--out needs the name of a folder");
  const Asymptotics study = [&] {
    const RunWatcher watcher(options);
    return asymptotics(problem, options, arguments.scenario, arguments.routes, wants_colour());
  }();
  const bool json = arguments.json.value_or(problem.prefers_json());
  print(json ? study.json : study.text);
  if (!json) tell(fmt::format("\nPicture: {}", (options.store / "asymptotics.html").string()));
  return study.reliable ? kSuccess : kUnreliable;
}

}  // namespace retrodict::cli
