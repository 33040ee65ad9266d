// [simulator] library. Each worker loads it in a process of its own, so that a crash, a Fortran
// STOP or an endless loop costs one point, and a model with global variables runs in parallel.

#include <fmt/core.h>

#include <cstring>

#include "forward/simulator/library_wire.h"
#include "forward/simulator/plugins.h"
#include "forward/simulator/process.h"

namespace retrodict::impl {
namespace {

constexpr std::string_view kLibrarySubject = "the library";

Process::Complete has_bytes(size_t count) {
  return [count](std::string_view output) { return output.size() >= count; };
}

LibraryGreeting hear_greeting(Process& host, const Watch& watch) {
  constexpr double kSecondsToLoad = 600;
  LibraryGreeting greeting;
  const Process::Event event = host.exchange("", has_bytes(sizeof greeting), kSecondsToLoad, watch);
  if (event != Process::Event::answered) {
    throw InputError(host.failure("cannot load the library").failure);
  }
  std::memcpy(&greeting, host.output().data(), sizeof greeting);
  return greeting;
}

class LibraryWorker final : public Worker {
 public:
  LibraryWorker(Launch launch, const ForwardTraits& sizes, double timeout)
      : host_(std::move(launch), hear_greeting), sizes_(sizes), timeout_(timeout) {}

  std::vector<Reply> answer(SolverTask task, std::span<const Vector> requests,
                            const Watch& watch) override {
    std::vector<Reply> replies = call(task, requests, watch);
    if (replies.size() != requests.size()) {
      replies.clear();  // the batch failed as a whole: find the points that are to blame
      for (const Vector& request : requests) append(replies, call(task, {&request, 1}, watch));
    }
    for (size_t i = 0; task == SolverTask::jacobian && i < replies.size(); ++i) {
      if (!replies[i].failed()) continue;
      Reply plain = call(SolverTask::values, requests.subspan(i, 1), watch)[0];
      replies[i] = plain.failed()
                       ? plain
                       : without_jacobian(plain.values, sizes_.inputs, replies[i].failure);
    }
    return replies;
  }

 private:
  /// A reply for each request, or a single failure.
  std::vector<Reply> call(SolverTask task, std::span<const Vector> requests, const Watch& watch) {
    const LibraryCall header{task, static_cast<std::int32_t>(requests.size())};
    std::string message(reinterpret_cast<const char*>(&header), sizeof header);
    for (const Vector& request : requests) {
      message.append(reinterpret_cast<const char*>(request.data()),
                     request.size() * sizeof(double));
    }
    std::int32_t status = 0;
    const size_t size = reply_size(task, sizes_.inputs, sizes_.outputs);
    const size_t bytes = size * sizeof(double);
    const Process::Event event =
        host_.exchange(message, has_bytes(sizeof status + requests.size() * bytes),
                       timeout_ * requests.size(), watch);
    if (event != Process::Event::answered) {
      Reply reply = host_.process().failure(kLibrarySubject, event, timeout_);
      host_.stop();
      return {std::move(reply)};
    }
    const char* output = host_.process().output().data();
    std::memcpy(&status, output, sizeof status);
    if (status != 0) {
      return {host_.process().failure(fmt::format("{} returned {}", kLibrarySubject, status))};
    }
    std::vector<Reply> replies(requests.size(), Reply{Vector(size)});
    for (size_t i = 0; i < replies.size(); ++i) {
      std::memcpy(replies[i].values.data(), output + sizeof status + i * bytes, bytes);
    }
    return replies;
  }

  ResidentProcess host_;
  ForwardTraits sizes_;
  double timeout_;
};

class LibrarySolver final : public Solver {
 public:
  explicit LibrarySolver(const SimulatorSetup& setup)
      : setup_(setup), abilities_(plain_abilities(setup, 1e-14)) {
    allow_simulator_keys(setup.table, {"library", "derivatives"});
    uses_derivatives_ = setup.table.flag_or("derivatives", true);
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file(), ignored)) {
      entry().place.fail(fmt::format("cannot find the library '{}'", entry().text()));
    }
  }

  Identity identity() const override {
    return {.folder = setup_.folder, .files = {entry().text()}};
  }

  Abilities open() override {
    const std::filesystem::path host = find_plugin("library-host", "a model in a library");
    launch_ = {host, {host, file()}, setup_.folder, Reaper::shared()};
    Process trial(launch_);
    const LibraryGreeting greeting = hear_greeting(trial, [] {});
    ForwardTraits& traits = abilities_.traits;
    if (std::cmp_not_equal(greeting.inputs, traits.inputs) ||
        std::cmp_not_equal(greeting.outputs, traits.outputs)) {
      entry().place.fail(fmt::format(
          "the library takes {} numbers and gives {}, but 'inputs' has {} and 'outputs' has {}",
          greeting.inputs, greeting.outputs, traits.inputs, traits.outputs));
    }
    traits.has_jacobian = uses_derivatives_ && greeting.has_jacobian != 0;
    traits.has_adjoint = uses_derivatives_ && greeting.has_adjoint != 0;
    abilities_.batch = std::max(greeting.batch, 1);
    abilities_.files_per_worker = Process::kMostOpenFiles;
    return abilities_;
  }

  std::unique_ptr<Worker> hire(size_t) override {
    return std::make_unique<LibraryWorker>(launch_, abilities_.traits, timeout_of(setup_.table));
  }

 private:
  const ConfigNode& entry() const { return setup_.table.at("library"); }
  std::filesystem::path file() const { return setup_.folder / entry().text(); }

  SimulatorSetup setup_;
  Abilities abilities_;
  Launch launch_;
  bool uses_derivatives_ = true;
};

}  // namespace

std::unique_ptr<Solver> make_library_solver(const SimulatorSetup& setup) {
  return std::make_unique<LibrarySolver>(setup);
}

}  // namespace retrodict::impl
