#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>

namespace retrodict::impl {

/// A sleeping child process that ends the simulators' processes if retrodict dies without
/// doing so itself, as after `kill -9`.
class Reaper {
 public:
  /// The process's one reaper, which lasts for as long as anyone holds it.
  static std::shared_ptr<Reaper> shared();

  Reaper();
  ~Reaper();
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;

  void guard(pid_t session) { replace(0, session); }
  void release(pid_t session) { replace(session, 0); }

 private:
  void replace(pid_t from, pid_t to);

  std::atomic<pid_t>* sessions_ = nullptr;  ///< in memory that the two processes share
  int lifeline_ = -1;                       ///< the reaper wakes when this pipe closes
  pid_t pid_ = -1;
};

}  // namespace retrodict::impl
