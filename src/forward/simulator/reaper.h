#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>

namespace retrodict::impl {

/// A sleeping child process that ends the simulators' process groups if retrodict dies without
/// doing so itself, as after `kill -9`.
class Reaper {
 public:
  /// The process's one guardian, which lasts for as long as anyone holds it.
  static std::shared_ptr<Reaper> shared();

  Reaper();
  ~Reaper();
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;

  void guard(pid_t group) { replace(0, group); }
  void release(pid_t group) { replace(group, 0); }

 private:
  void replace(pid_t from, pid_t to);

  std::atomic<pid_t>* groups_ = nullptr;  ///< in memory that the two processes share
  int lifeline_ = -1;                     ///< the guardian wakes when this pipe closes
  pid_t pid_ = -1;
};

}  // namespace retrodict::impl
