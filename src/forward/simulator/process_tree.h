#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>

namespace retrodict::impl {

/// All that a simulator has started: the processes of its session, in whatever process groups, and
/// those of the sessions that they have started in turn. A daemon, which has left both its session
/// and its parent, is not among them.
///
/// It makes system calls only, so that a fork of a program with threads may use it.
class ProcessTree {
 public:
  /// A session has the number of its leader.
  void add_session(pid_t session);
  /// Sends SIGTERM to each process once.
  void terminate();
  /// Whether any has yet to exit.
  bool is_running() const;
  void kill();

 private:
  bool holds(pid_t session) const;
  /// Returns whether any process has yet to exit.
  bool add_child_sessions();

  std::array<pid_t, 8192> sessions_;  // NOLINT(*-member-init): only `size_` of them are read
  size_t size_ = 0;
};

}  // namespace retrodict::impl
