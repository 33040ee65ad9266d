#include "core/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <sched.h>

#include <optional>
#include <utility>

#include "core/instruction_set.h"

namespace retrodict::impl {
namespace {

constexpr double kWorthStarting = 1e6;  // nanoseconds of work that repay creating the threads
constexpr double kWorthSharing = 4e4;
constexpr double kTaskSize = 1e4;

/// The threads of one `with_threads`, created when first needed: short runs never pay for them.
class Team {
 public:
  explicit Team(size_t threads) : threads_(threads) {}
  bool repays(double work) const {
    return threads_ > 1 && work >= (arena_ ? kWorthSharing : kWorthStarting);
  }
  tbb::task_arena& arena() {
    if (!arena_) {
      if (threads_ > core_count()) {
        allowance_.emplace(tbb::global_control::max_allowed_parallelism, threads_);
      }
      arena_.emplace(static_cast<int>(threads_));
    }
    return *arena_;
  }

 private:
  size_t threads_;
  std::optional<tbb::global_control> allowance_;
  std::optional<tbb::task_arena> arena_;
};

thread_local Team* current_team = nullptr;

class JoinedTeam {
 public:
  explicit JoinedTeam(Team* team) : before_(std::exchange(current_team, team)) {}
  ~JoinedTeam() { current_team = before_; }
  JoinedTeam(const JoinedTeam&) = delete;
  JoinedTeam& operator=(const JoinedTeam&) = delete;

 private:
  Team* before_;
};

}  // namespace

size_t core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void with_threads(size_t threads, const std::function<void()>& work) {
  Team team(threads);
  const JoinedTeam joined(&team);
  work();
}

void parallel_ranges(size_t count, double nanoseconds,
                     const std::function<void(size_t, size_t)>& body) {
  Team* team = current_team;
  if (count < 2 || team == nullptr || !team->repays(count * nanoseconds)) {
    if (count > 0) body(0, count);
    return;
  }
  const auto grain = static_cast<size_t>(1 + kTaskSize / nanoseconds);
  const InstructionSet set = instruction_set();
  team->arena().execute([&] {
    // Isolated, so that a waiting thread never takes up an outer task while it holds a lock.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(tbb::blocked_range<size_t>(0, count, grain), [&](const auto& range) {
        const JoinedTeam joined(team);
        const PinnedInstructionSet pinned(set);
        body(range.begin(), range.end());
      });
    });
  });
}

void parallel_for(size_t count, double nanoseconds, const std::function<void(size_t)>& body) {
  parallel_ranges(count, nanoseconds, [&](size_t first, size_t last) {
    for (size_t index = first; index < last; ++index) body(index);
  });
}

}  // namespace retrodict::impl
