#include "retrodict/retrodict.h"

#include "api/run_options.h"
#include "commands/check.h"
#include "commands/compare.h"
#include "commands/init.h"
#include "commands/methods.h"
#include "forward/simulator/ranks.h"
#include "report/comparison.h"
#include "report/report.h"
#include "report/text.h"

namespace retrodict {

impl::RunOptions impl::run_options(const Options& options) {
  RunOptions converted{.method = options.method,
                       .tolerance = options.tolerance,
                       .ess = options.ess,
                       .max_seconds = options.max_seconds,
                       .max_evaluations = options.max_evaluations,
                       .threads = options.threads,
                       .seed = options.seed,
                       .thrifty = options.thrifty,
                       .results = options.store,
                       .interrupted = options.interrupted,
                       .on_decision = options.on_decision,
                       .round_size = options.round_size,
                       .loo = options.loo,
                       .loo_by = options.loo_by};
  if (options.on_progress) {
    converted.on_progress = [report = options.on_progress](const Progress& now) {
      report({now.stage, now.fraction, now.evaluations, now.seconds, now.rounds});
    };
  }
  return converted;
}

Result run(const Problem& problem, const Options& options) {
  if (!options.store.empty()) impl::check_results_folder(options.store);
  impl::RunOptions converted = impl::run_options(options);
  converted.plots = !options.store.empty();
  return Result(impl::run_problem(problem.description(), converted));
}

Comparison compare(const Problem& problem, const Options& options,
                   const std::vector<std::string>& methods, bool colour) {
  if (!options.store.empty()) impl::check_results_folder(options.store);
  const impl::Comparison found =
      impl::compare_methods(problem.description(), impl::run_options(options), methods);
  if (!options.store.empty()) impl::write_comparison(options.store, found);
  return {impl::comparison_text(found, colour), impl::comparison_json(found), found.reliable()};
}

std::string check(const Problem& problem, bool colour) {
  return impl::check_problem(problem.description(), colour);
}

std::filesystem::path init(const std::filesystem::path& data, const std::filesystem::path& problem,
                           const Table& keys, std::vector<std::string>* unsupported) {
  const Problem holder(Table{{"data", keys}});
  return impl::init_problem(data, problem, holder.description().root.at("data"), unsupported);
}

int with_mpi(const std::function<int()>& program) { return impl::run_with_ranks(program); }

std::vector<std::string> method_names() {
  std::vector<std::string> names = {"auto"};
  for (const impl::Method& method : impl::methods()) names.push_back(method.name);
  return names;
}

std::string version() { return RETRODICT_VERSION; }

std::string printable(std::string_view message) { return impl::printable(message); }

}  // namespace retrodict
