#include "forward/simulator/ranks.h"

#include <fmt/core.h>

#include <mutex>

#include "core/scope_exit.h"
#include "forward/simulator/launcher.h"
#include "forward/simulator/plugins.h"
#include "forward/simulator/stopwatch.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

enum class Order : size_t { work, finish, cancel, quit };
/// Starts each result. Replies follow the first, and a message the others.
enum class Status : size_t { done, failed, crossed };

/// A message between ranks, read in the order in which it was written.
class Parcel {
 public:
  explicit Parcel(std::string bytes = {}) : bytes_(std::move(bytes)) {}
  const std::string& bytes() const { return bytes_; }

  Parcel& put(size_t count) { return put_bytes(&count, sizeof count); }
  Parcel& put(const std::string& text) {
    return put(text.size()).put_bytes(text.data(), text.size());
  }
  Parcel& put(const Vector& values) {
    return put(values.size()).put_bytes(values.data(), values.size() * sizeof(double));
  }

  size_t count() {
    size_t count = 0;
    take_bytes(&count, sizeof count);
    return count;
  }
  std::string text() { return take<std::string>(); }
  Vector numbers() { return take<Vector>(); }

 private:
  Parcel& put_bytes(const void* from, size_t size) {
    if (size > 0) bytes_.append(static_cast<const char*>(from), size);
    return *this;
  }
  void take_bytes(void* to, size_t size) {
    read_ += bytes_.copy(static_cast<char*>(to), size, read_);
  }
  template <class Sequence>
  Sequence take() {
    Sequence items(count(), 0);
    take_bytes(items.data(), items.size() * sizeof items[0]);
    return items;
  }

  std::string bytes_;
  size_t read_ = 0;
};

Parcel order_parcel(Order order) { return Parcel().put(static_cast<size_t>(order)); }

std::string pack_setup(const SimulatorSetup& setup) {
  ConfigNode table = setup.table;  // JSON has no infinity
  if (timeout_of(table) == kInfinity) {
    std::erase_if(table.children, [](const ConfigNode& entry) { return entry.key == "timeout"; });
  }
  Parcel parcel;
  parcel.put(json_text(table)).put(setup.folder.string()).put(setup.results.string());
  for (const std::vector<Port>* ports : {&setup.inputs, &setup.outputs}) {
    parcel.put(ports->size());
    for (const Port& port : *ports) parcel.put(port.name).put(port.size).put(size_t{port.scalar});
  }
  return parcel.bytes();
}

SimulatorSetup unpack_setup(Parcel parcel) {
  SimulatorSetup setup{.table = *parse_json(parcel.text())};
  setup.folder = parcel.text();
  setup.results = parcel.text();
  for (std::vector<Port>* ports : {&setup.inputs, &setup.outputs}) {
    ports->resize(parcel.count());
    for (Port& port : *ports) port = {parcel.text(), parcel.count(), parcel.count() != 0};
  }
  return setup;
}

/// MPI's own waits spin, and would take a core from the simulator.
Parcel await_parcel(Communicator& ranks, int from, const Watch& watch) {
  for (const Stopwatch clock;; clock.doze()) {
    if (std::optional<std::string> message = ranks.receive(from))
      return Parcel(std::move(*message));
    watch();
  }
}

/// A rank other than 0.
class ServingRank {
 public:
  explicit ServingRank(Communicator& ranks) : ranks_(ranks) {}

  void serve() {
    while (true) {
      Parcel parcel = await_parcel(ranks_, 0, [] {});
      const auto order = static_cast<Order>(parcel.count());
      if (order == Order::quit) return;
      if (order != Order::cancel) ranks_.send(0, obey(order, parcel).bytes());
    }
  }

 private:
  Parcel obey(Order order, Parcel& details) {
    const auto start = [](Status status) { return Parcel().put(static_cast<size_t>(status)); };
    const auto in_words = [&](const std::exception& error) {
      return fmt::format("on rank {}: {}", ranks_.rank(), error.what());
    };
    try {
      Parcel result = start(Status::done);
      if (order == Order::work) work(details, result);
      if (order == Order::finish && worker_) worker_->finish();
      return result;
    } catch (const CrossedAnswers& error) {
      return start(Status::crossed).put(in_words(error));
    } catch (const std::exception& error) {
      return start(Status::failed).put(in_words(error));
    }
  }

  void work(Parcel& order, Parcel& result) {
    take_up(order.text());
    const auto task = static_cast<SolverTask>(order.count());
    std::vector<Vector> requests(order.count());
    for (Vector& request : requests) request = order.numbers();
    const Watch watch = [&] {
      if (ranks_.receive(0)) throw std::runtime_error("cancelled");
    };
    for (const Reply& reply : worker_->answer(task, requests, watch)) {
      result.put(reply.values).put(reply.failure).put(reply.log).put(Vector{reply.timed_out_after});
      result.put(static_cast<size_t>(reply.is_hopeless));
    }
  }

  void take_up(const std::string& setup) {
    if (worker_ && setup == setup_) return;
    if (worker_) worker_->finish();
    worker_.reset();
    solver_ = make_solver(unpack_setup(Parcel(setup)));
    solver_->open();
    worker_ = solver_->hire(0);
    setup_ = setup;
  }

  Communicator& ranks_;
  std::string setup_;
  std::unique_ptr<Solver> solver_;
  std::unique_ptr<Worker> worker_;
};

/// The job, as rank 0 sees it.
struct LedRanks {
  Communicator& ranks;
  std::vector<std::mutex> busy;  ///< two models may want the same rank
};

LedRanks* led_ranks = nullptr;

class RemoteWorker final : public Worker {
 public:
  RemoteWorker(LedRanks& job, int rank, const std::string& setup)
      : job_(job), rank_(rank), setup_(setup) {}

  std::vector<Reply> answer(SolverTask task, std::span<const Vector> requests,
                            const Watch& watch) override {
    Parcel order = order_parcel(Order::work);
    order.put(setup_).put(static_cast<size_t>(task)).put(requests.size());
    for (const Vector& request : requests) order.put(request);
    has_worked_ = true;
    Parcel result = exchange(order, watch);
    std::vector<Reply> replies(requests.size());
    for (Reply& reply : replies) {
      reply = {result.numbers(), result.text(), result.text(), result.numbers()[0]};
      reply.is_hopeless = result.count() != 0;
    }
    return replies;
  }

  void finish() override {
    if (std::exchange(has_worked_, false) && led_ranks == &job_) {
      exchange(order_parcel(Order::finish), [] {});
    }
  }

 private:
  static Parcel checked(Parcel result) {
    const auto status = static_cast<Status>(result.count());
    if (status == Status::crossed) throw CrossedAnswers(result.text());
    if (status == Status::failed) throw std::runtime_error(result.text());
    return result;
  }

  Parcel exchange(const Parcel& order, const Watch& watch) {
    const std::lock_guard lock(job_.busy[rank_]);
    job_.ranks.send(rank_, order.bytes());
    Parcel result;
    try {
      result = await_parcel(job_.ranks, rank_, watch);
    } catch (...) {
      job_.ranks.send(rank_, order_parcel(Order::cancel).bytes());
      result = await_parcel(job_.ranks, rank_, [] {});  // every order gets one, wanted or not
      if (static_cast<Status>(Parcel(result).count()) != Status::crossed) throw;
    }
    return checked(std::move(result));
  }

  LedRanks& job_;
  int rank_;
  const std::string& setup_;
  bool has_worked_ = false;
};

class SpreadSolver final : public Solver {
 public:
  SpreadSolver(std::unique_ptr<Solver> local, const SimulatorSetup& setup, LedRanks& job)
      : local_(std::move(local)), setup_(pack_setup(setup)), job_(job) {}

  Identity identity() const override { return local_->identity(); }
  Abilities open() override {
    Abilities abilities = local_->open();
    abilities.workers = job_.ranks.size();
    abilities.files_per_worker = 0;  // only one of them is here
    return abilities;
  }
  std::unique_ptr<Worker> hire(size_t index) override {
    if (index == 0) return local_->hire(0);
    return std::make_unique<RemoteWorker>(job_, static_cast<int>(index), setup_);
  }

 private:
  std::unique_ptr<Solver> local_;
  std::string setup_;
  LedRanks& job_;
};

[[noreturn]] void refuse_separate_ranks(const Launcher& launcher) {
  throw std::runtime_error(fmt::format(
      "this is one of {} ranks from {}. They cannot work together, and each would repeat the whole "
      "run. Use the mpirun of the Open MPI that retrodict was built with, or start one process and "
      "set --threads. If each rank has a problem of its own, unset {}",
      launcher.ranks, launcher.name, launcher.variable));
}

}  // namespace

int run_with_ranks(const std::function<int()>& program) {
  const std::optional<Launcher> launcher = unjoined_launcher();
  if (!launcher || launcher->kind == Launcher::Kind::tasks) return program();
  if (launcher->kind == Launcher::Kind::other_mpi) refuse_separate_ranks(*launcher);
  const auto join = reinterpret_cast<decltype(&retrodict_join_mpi)>(
      load_plugin("mpi.so", "retrodict_join_mpi", "running on several MPI ranks"));
  const std::unique_ptr<Communicator> ranks(join());
  if (ranks->size() == 1) refuse_separate_ranks(*launcher);
  note_ranks_joined(true);
  const ScopeExit part([] { note_ranks_joined(false); });
  if (ranks->rank() != 0) {
    ServingRank(*ranks).serve();
    return 0;
  }
  LedRanks job{*ranks, std::vector<std::mutex>(ranks->size())};
  led_ranks = &job;
  const ScopeExit dismiss([&] {
    led_ranks = nullptr;
    for (int rank = 1; rank < ranks->size(); ++rank) {
      ranks->send(rank, order_parcel(Order::quit).bytes());
    }
  });
  return program();
}

std::unique_ptr<Solver> spread_over_ranks(std::unique_ptr<Solver> local,
                                          const SimulatorSetup& setup) {
  if (!led_ranks || setup.table.find("url")) return local;  // a server does its own spreading
  return std::make_unique<SpreadSolver>(std::move(local), setup, *led_ranks);
}

}  // namespace retrodict::impl
