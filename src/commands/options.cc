#include <fmt/format.h>

#include <algorithm>

#include "commands/methods.h"
#include "commands/run.h"
#include "core/parallel.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostThreads = 4096;
constexpr size_t kLargestCount = size_t{1} << 63;

void require(bool holds, std::string_view message) {
  if (!holds) throw InputError(std::string(message));
}

}  // namespace

RunOptions complete_options(const Description& description, RunOptions options) {
  const ConfigNode& run = description.root.section("run");
  std::vector<std::string> names{"auto"};
  for (const Method& method : methods()) names.push_back(method.name);
  std::vector<std::string> keys{"method",      "tolerance", "ess",   "max_evaluations",
                                "max_seconds", "thrifty",   "seed",  "threads",
                                "out",         "json",      "set",   "data",
                                "round_size",  "loo",       "loo_by"};
  append(keys, names);
  run.allow_only(keys);
  for (const std::string& name : names) run.section(name);

  const bool simulated = description.root.find("simulator") != nullptr && !description.make_model;
  const auto fill = [&](auto& option, std::string_view key, const auto& read) {
    if (const ConfigNode* entry = run.find(key)) option = option.value_or(read(*entry));
  };
  const auto positive = [](const ConfigNode& entry) { return entry.number(1e-300, kInfinity); };
  fill(options.method, "method",
       [&](const ConfigNode& entry) { return names[entry.choice(names)]; });
  fill(options.tolerance, "tolerance", positive);
  fill(options.ess, "ess", positive);
  fill(options.max_seconds, "max_seconds", positive);
  fill(options.max_evaluations, "max_evaluations",
       [](const ConfigNode& entry) { return entry.count(1, kLargestCount); });
  fill(options.threads, "threads",
       [](const ConfigNode& entry) { return entry.count(1, kMostThreads); });
  fill(options.round_size, "round_size",
       [](const ConfigNode& entry) { return entry.count(1, kLargestCount); });
  fill(options.seed, "seed", [](const ConfigNode& entry) { return entry.count(0, kLargestCount); });
  fill(options.thrifty, "thrifty", [](const ConfigNode& entry) { return entry.flag(); });
  if (options.loo_by) options.loo = options.loo.value_or(true);
  fill(options.loo, "loo", [](const ConfigNode& entry) { return entry.flag(); });
  fill(options.loo_by, "loo_by", [](const ConfigNode& entry) { return entry.text(); });
  options.loo = options.loo.value_or(options.loo_by.has_value());
  options.method = options.method.value_or("auto");
  options.ess = options.ess.value_or(2000);
  options.max_evaluations = options.max_evaluations.value_or(simulated ? 100'000 : 20'000'000);
  options.threads = options.threads.value_or(core_count());
  options.round_size = options.round_size.value_or(kDefaultRoundSize);
  options.seed = options.seed.value_or(1);
  options.thrifty = options.thrifty.value_or(simulated || description.model_is_costly);

  const std::string hint = suggestion(*options.method, names);
  require(std::ranges::count(names, *options.method) > 0,
          fmt::format(
              "unknown method '{}'{}", *options.method,
              hint.empty() ? fmt::format("; the methods are {}", fmt::join(names, ", ")) : hint));
  require(options.tolerance.value_or(1) > 0, "the tolerance must be positive");
  require(*options.ess > 0 && *options.ess < 1e15,
          "the effective sample size must be a positive number");
  require(options.max_seconds.value_or(1) > 0, "the most seconds must be positive");
  require(*options.max_evaluations > 0, "the most evaluations must be positive");
  require(*options.round_size > 0, "the round size must be positive");
  require(*options.threads > 0 && *options.threads <= kMostThreads,
          fmt::format("the number of threads must be from 1 to {}", kMostThreads));
  return options;
}

}  // namespace retrodict::impl
