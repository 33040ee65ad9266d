#include "forward/simulator/simulator.h"

#include <fmt/core.h>

#include "forward/simulator/file_patterns.h"
#include "forward/simulator/ranks.h"
#include "forward/simulator/stored_model.h"
#include "forward/simulator/text.h"
#include "forward/simulator/unwired_inputs.h"

namespace retrodict::impl {
namespace {

std::string describe_ports(const std::vector<Port>& ports) {
  std::string text;
  for (const Port& port : ports) {
    text +=
        port.scalar ? fmt::format(" {}", port.name) : fmt::format(" {}[{}]", port.name, port.size);
  }
  return text;
}

StoreRules store_rules(const SimulatorSetup& setup) {
  const ConfigNode& table = setup.table;
  StoreRules rules{.results = setup.results,
                   .timeout = timeout_of(table),
                   .retry_failed = table.flag_or("retry_failed", false)};
  rules.more.facts = {"'inputs':" + describe_ports(setup.inputs),
                      "'outputs':" + describe_ports(setup.outputs)};
  if (const ConfigNode* version = table.find("version")) {
    rules.more.facts.push_back("'version': " + json_text(*version));
  }
  if (const ConfigNode* ignored = table.find("ignore_files"))
    rules.ignored_files = ignored->texts();
  if (const ConfigNode* files = table.find("files")) {
    rules.more.files = files->texts();
    for (const std::string& name : rules.more.files) {
      std::error_code ignored;
      if (std::filesystem::exists(setup.folder / name, ignored)) continue;
      files->place.fail(fmt::format("cannot find '{}'", name));
    }
  }
  return rules;
}

}  // namespace

void allow_simulator_keys(const ConfigNode& table, std::vector<std::string> own) {
  append(own, {"inputs", "outputs", "timeout", "precision", "files", "ignore_files", "version",
               "retry_failed"});
  table.allow_only(own);
}

double timeout_of(const ConfigNode& table) {
  const ConfigNode* timeout = table.find("timeout");
  if (timeout && !(timeout->number() > 0)) {
    timeout->place.fail(
        "'timeout' must be a positive number of seconds; leave it out for no limit");
  }
  return timeout ? timeout->number() : kInfinity;
}

size_t total_size(const std::vector<Port>& ports) {
  size_t total = 0;
  for (const Port& port : ports) total += port.size;
  return total;
}

Abilities plain_abilities(const SimulatorSetup& setup, double precision) {
  return {.traits = {.inputs = total_size(setup.inputs),
                     .outputs = total_size(setup.outputs),
                     .costly = true,
                     .nanoseconds = 1e9,
                     .precision = setup.table.number_or("precision", precision, 1e-16, 0.1),
                     .precision_is_guess = setup.table.find("precision") == nullptr},
          .workers = std::max<size_t>(setup.workers, 1)};
}

std::unique_ptr<Solver> make_solver(const SimulatorSetup& setup) {
  const ConfigNode& table = setup.table;
  const auto has = [&](const char* key) { return table.find(key) != nullptr; };
  if (has("command") + has("url") + has("library") != 1) {
    for (const ConfigNode& entry : table.table()) {
      const std::string hint = suggestion(entry.key, {"command", "url", "library"});
      if (!hint.empty()) entry.key_place.fail(fmt::format("unknown key '{}'{}", entry.key, hint));
    }
    table.place.fail("[simulator] needs exactly one of 'command', 'url' and 'library'");
  }
  return has("command") ? make_command_solver(setup)
         : has("url")   ? make_umbridge_solver(setup)
                        : make_library_solver(setup);
}

std::shared_ptr<ForwardModel> make_simulator(const SimulatorSetup& setup) {
  SimulatorSetup anchored = setup;  // programs start in other folders, and ranks on other machines
  anchored.folder = std::filesystem::absolute(setup.folder.empty() ? "." : setup.folder);
  if (!setup.results.empty()) anchored.results = std::filesystem::absolute(setup.results);
  expand_file_patterns(anchored);
  StoreRules rules = store_rules(anchored);
  return warn_of_unwired_inputs(
      make_stored_model(spread_over_ranks(make_solver(anchored), anchored), std::move(rules)),
      setup.inputs);
}

}  // namespace retrodict::impl
