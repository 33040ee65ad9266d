#include "forward/simulator/reaper.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <span>
#include <system_error>

#include "forward/simulator/process_tree.h"

namespace retrodict::impl {
namespace {

constexpr size_t kGuardedSessions = 4096;
constexpr size_t kGuardedBytes = kGuardedSessions * sizeof(std::atomic<pid_t>);

/// Runs in a fork of a program with threads, and so makes system calls only.
[[noreturn]] void stand_guard(int lifeline, const std::atomic<pid_t>* sessions) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "simulator-guard");
  dup2(lifeline, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  for (char byte = 0; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;) {
  }
  ProcessTree tree;
  for (const auto& slot : std::span(sessions, kGuardedSessions)) tree.add_session(slot.load());
  tree.kill();
  _exit(0);
}

}  // namespace

std::shared_ptr<Reaper> Reaper::shared() {
  static std::mutex mutex;
  static std::weak_ptr<Reaper> current;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Reaper> reaper = current.lock();
  if (!reaper) current = reaper = std::make_shared<Reaper>();
  return reaper;
}

Reaper::Reaper() {
  void* memory =
      mmap(nullptr, kGuardedBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int ends[2];
  if (memory != MAP_FAILED && pipe2(ends, O_CLOEXEC) == 0) pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  sessions_ = static_cast<std::atomic<pid_t>*>(memory);
  if (pid_ == 0) stand_guard(ends[0], sessions_);
  close(ends[0]);
  lifeline_ = ends[1];
}

Reaper::~Reaper() {
  kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  close(lifeline_);
  munmap(sessions_, kGuardedBytes);
}

void Reaper::replace(pid_t from, pid_t to) {
  for (auto& slot : std::span(sessions_, kGuardedSessions)) {
    if (pid_t expected = from; slot.compare_exchange_strong(expected, to)) return;
  }
}

}  // namespace retrodict::impl
