#include "forward/simulator/worker_pool.h"

#include <fmt/core.h>

#include <atomic>
#include <cmath>

#include "forward/simulator/stopwatch.h"

namespace retrodict::impl {
namespace {

// A simulator that has never answered is given up after 96 quick failures, 12 slow ones or 6
// time-outs, and at once after a hopeless one.
constexpr size_t kPatience = 96, kSlowFailureCost = 8, kTimeoutCost = 16;
constexpr double kSlowFailureSeconds = 10;

/// Ends the other threads' work once one of them has thrown.
struct Abandoned {};

/// The first exception of several threads, unless a later one puts their replies in doubt.
class FirstFault {
 public:
  void catch_from(const std::function<void()>& work) {
    try {
      work();
    } catch (const CrossedAnswers&) {
      keep_current(true);
    } catch (...) {
      keep_current(false);
    }
  }
  bool has_happened() const { return has_happened_; }
  void rethrow() const {
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  void keep_current(bool overrules) {
    const std::lock_guard lock(mutex_);
    if (!has_happened_.exchange(true) || overrules) fault_ = std::current_exception();
  }

  std::mutex mutex_;
  std::atomic<bool> has_happened_ = false;
  std::exception_ptr fault_;
};

/// One NaN may stand for an output that no datum needs; nothing but NaN is a failure.
void reject_all_nan(Reply& reply) {
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (!reply.failed() && std::ranges::all_of(reply.values, is_nan)) {
    reply = {.failure = "the simulator's answer is NaN"};
  }
}

}  // namespace

/// A worker, held by one thread.
class WorkerPool::Lease {
 public:
  Lease(WorkerPool& pool, const Watch& watch) : pool_(pool) {
    std::unique_lock lock(pool.mutex_);
    while (!pool.may_start()) {
      if (pool.idle_.size() == pool.workers_.size()) {
        throw std::runtime_error(
            pool.failures_ == 1
                ? fmt::format("the simulator failed at its first point: {}", pool.last_cause_)
                : fmt::format("the simulator failed at each of its first {} points: {}",
                              pool.failures_, pool.last_cause_));
      }
      pool.freed_.wait_for(lock, std::chrono::milliseconds(20));
      lock.unlock();
      watch();
      lock.lock();
    }
    worker_ = pool.idle_.back();
    pool.idle_.pop_back();
  }
  ~Lease() {
    const std::lock_guard lock(pool_.mutex_);
    pool_.idle_.push_back(worker_);
    pool_.freed_.notify_all();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  Worker* operator->() const { return worker_; }

 private:
  WorkerPool& pool_;
  Worker* worker_;
};

WorkerPool::WorkerPool(Solver& solver, const Abilities& abilities, bool proven)
    : batch_(abilities.batch), proven_(proven) {
  for (size_t index = abilities.workers; index-- > 0;) {
    idle_.push_back(workers_.emplace_back(solver.hire(index)).get());
  }
}

/// Side by side, since a program may take a while to exit.
WorkerPool::~WorkerPool() {
  std::vector<std::jthread> farewells;
  for (size_t i = 1; i < workers_.size(); ++i)
    farewells.emplace_back([this, i] { workers_[i].reset(); });
}

void WorkerPool::finish() {
  const std::lock_guard lock(mutex_);
  FirstFault fault;
  {
    std::vector<std::jthread> farewells;
    farewells.reserve(idle_.size());
    for (Worker* worker : idle_) {
      farewells.emplace_back([&fault, worker] { fault.catch_from([&] { worker->finish(); }); });
    }
  }
  fault.rethrow();
}

bool WorkerPool::may_start() const {
  const size_t running = workers_.size() - idle_.size();
  return !idle_.empty() && (proven_ || patience_used_ + running * last_cost_ < kPatience);
}

void WorkerPool::judge(const std::vector<Reply>& replies, double seconds) {
  const std::lock_guard lock(mutex_);
  for (const Reply& reply : replies) {
    proven_ = proven_ || !reply.failed();
    if (proven_) return;
    last_cost_ = reply.is_hopeless                                ? kPatience
                 : reply.timed_out_after > 0                      ? kTimeoutCost
                 : seconds > kSlowFailureSeconds * replies.size() ? kSlowFailureCost
                                                                  : 1;
    patience_used_ += last_cost_;
    last_cause_ = reply.failure;
    ++failures_;
  }
}

void WorkerPool::run(SolverTask task, std::span<const Vector> requests, const Delivery& deliver,
                     const Watch& watch) {
  const size_t hands = std::min(workers_.size(), requests.size());
  if (hands == 0) return;
  const size_t share = std::min(batch_, (requests.size() + hands - 1) / hands);
  std::atomic<size_t> next = 0;
  FirstFault fault;
  const Watch watch_all = [&] {
    if (fault.has_happened()) throw Abandoned();
    watch();
  };
  const auto work = [&] {
    fault.catch_from([&] {
      for (size_t first = next.fetch_add(share); first < requests.size();
           first = next.fetch_add(share)) {
        watch_all();
        const Lease worker(*this, watch_all);
        const Stopwatch clock;
        std::vector<Reply> replies = worker->answer(
            task, requests.subspan(first, std::min(share, requests.size() - first)), watch_all);
        for (Reply& reply : replies) {
          reject_all_nan(reply);
          reply.seconds = clock.seconds() / replies.size();
        }
        judge(replies, clock.seconds());
        deliver(first, std::move(replies));
      }
    });
  };
  {
    std::vector<std::jthread> others;
    for (size_t hand = 1; hand < hands; ++hand) others.emplace_back(work);
    work();
  }
  fault.rethrow();
}

}  // namespace retrodict::impl
