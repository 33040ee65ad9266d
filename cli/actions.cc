#include "actions.h"

#include <fmt/core.h>

#include "retrodict/retrodict.h"
#include "terminal.h"

namespace retrodict::cli {
namespace {

Result run_watched(const Problem& problem, Options options) {
  const RunWatcher watcher(options);
  return run(problem, options);
}

}  // namespace

Problem read_problem(const Arguments& arguments) {
  Problem problem = Problem::from_file(arguments.file);
  if (arguments.data) problem.replace_data_file(*arguments.data);
  for (const std::string& setting : arguments.settings) {
    const size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw InputError(fmt::format("--set takes NAME=VALUE, not '{}'", setting));
    }
    problem.replace(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return problem;
}

int run_action(const Arguments& arguments) {
  const Problem problem = read_problem(arguments);
  const bool json = arguments.json.value_or(problem.prefers_json());
  Options options = arguments.options;
  options.store = arguments.out.value_or(problem.results_folder());
  if (options.store.empty()) throw InputError("--out needs the name of a folder");
  if (arguments.verbose.value_or(false)) options.on_decision = tell;
  const Result result = run_watched(problem, options);

  // Neither a closed pipe nor a full disk may cost the result both of its ways out.
  const auto show = [&] { print(json ? result.summary_json() : result.text(wants_colour())); };
  try {
    result.save(options.store);
  } catch (const std::exception&) {
    show();
    throw;
  }
  show();
  if (json) {
    for (const Warning& warning : result.warnings()) tell("warning: " + warning.message);
  } else {
    tell(fmt::format("\nReport: {}", (options.store / "report.html").string()));
  }
  return result.reliable() ? kSuccess : kUnreliable;
}

int compare_action(const Arguments& arguments) {
  const Problem problem = read_problem(arguments);
  Options options = arguments.options;
  options.store = arguments.out.value_or(problem.results_folder());
  if (options.store.empty()) throw InputError("--out needs the name of a folder");
  const Comparison comparison = [&] {
    const RunWatcher watcher(options);
    return compare(problem, options, arguments.methods, wants_colour());
  }();
  if (arguments.json.value_or(problem.prefers_json())) {
    print(comparison.json);
  } else {
    print(comparison.text);
    tell(fmt::format("\nPicture: {}", (options.store / "compare.html").string()));
  }
  return comparison.reliable ? kSuccess : kUnreliable;
}

int init_action(const Arguments& arguments) {
  Table keys = arguments.data_keys;
  if (arguments.header) keys.emplace_back("header", *arguments.header);
  if (arguments.totals) keys.emplace_back("totals", *arguments.totals);
  if (arguments.midnight) keys.emplace_back("midnight", *arguments.midnight);
  std::vector<std::string> unsupported;
  const std::string written = init(arguments.file, arguments.out.value_or(""), keys, &unsupported);
  for (const std::string& part : unsupported) tell(fmt::format("Not supported: {}.", part));
  tell(fmt::format(
      "Wrote {}. Make the model and priors in it your own, then give it to 'retrodict run'.",
      written));
  return kSuccess;
}

int check_action(const Arguments& arguments) {
  print(check(read_problem(arguments), wants_colour()));
  return kSuccess;
}

}  // namespace retrodict::cli
