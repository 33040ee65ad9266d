#include "forward/simulator/process_tree.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <span>
#include <string_view>

#include "forward/simulator/descriptor.h"

namespace retrodict::impl {
namespace {

/// Calls `visit` with the number of each process.
template <class Visit>
void for_each_process(Visit visit) {
  const Descriptor folder(open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) char block[1 << 14];
  for (ssize_t size = 0; (size = getdents64(folder.number(), block, sizeof block)) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(block + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      pid_t pid = 0;
      std::from_chars(name.data(), name.data() + name.size(), pid);
      if (pid > 0) visit(pid);
    }
  }
}

/// From /proc/PID/stat: "pid (name) state parent group session …". All 0 once it has exited.
struct ProcessStatus {
  explicit ProcessStatus(pid_t pid) {
    char path[32] = "/proc/";
    std::ranges::copy("/stat", std::to_chars(path + 6, path + 20, pid).ptr);
    const Descriptor file(open(path, O_RDONLY | O_CLOEXEC));
    char block[256];
    std::string_view line(block, std::max<ssize_t>(read(file.number(), block, sizeof block), 0));
    const size_t name_end = line.rfind(')');
    if (name_end == line.npos || name_end + 4 > line.size() || line[name_end + 2] == 'Z') return;
    const char *next = block + name_end + 3, *end = block + line.size();
    for (pid_t* field : {&parent, &group, &session}) {
      if (next < end) next = std::from_chars(next + 1, end, *field).ptr;
    }
    // A /proc of another namespace has other numbers.
    if (session != getsid(pid)) parent = group = session = 0;
  }
  pid_t parent = 0, group = 0, session = 0;
};

}  // namespace

void ProcessTree::add_session(pid_t session) {
  if (session > 0 && size_ < sessions_.size() && !holds(session)) sessions_[size_++] = session;
}

bool ProcessTree::holds(pid_t session) const {
  return std::ranges::count(std::span(sessions_).first(size_), session) > 0;
}

/// Reads the status of its own processes only, since this is asked after every run.
bool ProcessTree::is_running() const {
  bool running = false;
  for_each_process([&](pid_t pid) {
    running = running || (holds(getsid(pid)) && ProcessStatus(pid).session != 0);
  });
  return running;
}

bool ProcessTree::add_child_sessions() {
  if (!is_running()) return false;
  for (size_t known = 0; std::exchange(known, size_) < size_;) {
    for_each_process([&](pid_t pid) {
      const ProcessStatus status(pid);
      if (status.parent > 0 && holds(getsid(status.parent))) add_session(status.session);
    });
  }
  return true;
}

void ProcessTree::terminate() {
  add_child_sessions();  // while their parents are there to show whose they are
  for_each_process([&](pid_t pid) {
    if (holds(getsid(pid))) ::kill(pid, SIGTERM);
  });
}

/// By groups, which no process leaves by forking in the meantime.
void ProcessTree::kill() {
  if (add_child_sessions()) {
    for_each_process([&](pid_t pid) {
      const pid_t group = getpgid(pid);
      if (group > 1 && holds(getsid(pid))) ::kill(-group, SIGKILL);
    });
  }
  for (const pid_t leader : std::span(sessions_).first(size_)) {
    ::kill(-leader, SIGKILL);  // this much works without /proc
  }
}

}  // namespace retrodict::impl
