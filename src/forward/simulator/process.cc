#include "forward/simulator/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "forward/simulator/launcher.h"
#include "forward/simulator/process_tree.h"
#include "forward/simulator/stopwatch.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostOutputBytes = 256 << 20;
constexpr size_t kKeptErrorBytes = 16 << 10;
constexpr int kPollMilliseconds = 20;
constexpr double kGraceSeconds = 0.25;
constexpr double kTimeoutsToStart = 10;

struct Pipe {
  Pipe() {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
      throw std::system_error(errno, std::generic_category(),
                              "cannot open a pipe to the simulator");
    }
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }
  Descriptor reader, writer;
};

/// Our own, less what would make a simulator take itself for one of our MPI ranks.
std::vector<char*> child_environment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!marks_a_rank(*variable)) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

pid_t spawn_session(const Launch& launch, const std::array<int, 3>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; ++i) posix_spawn_file_actions_adddup2(&actions, streams[i], i);
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);
  posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // A session has no terminal, so a program that prompts fails instead of stopping for ever.
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> words(launch.words.size() + 1);
  std::ranges::transform(launch.words, words.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  pid_t pid = -1;
  const int error = posix_spawn(&pid, launch.program.c_str(), &actions, &attributes, words.data(),
                                child_environment().data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error == 0) return pid;
  throw std::runtime_error(fmt::format(
      "cannot start '{}': {}{}", launch.program.string(), std::generic_category().message(error),
      error == ENOEXEC || error == ENOENT
          ? "; a script needs a first line such as #!/bin/sh that names an installed interpreter "
            "and ends without a carriage return"
          : ""));
}

/// Appends what the pipe holds now, and closes it at its end.
void read_available(Descriptor& pipe, std::string& text) {
  constexpr int kMostReads = 32;  // more than a pipe holds, yet no writer can keep us here
  char block[1 << 16];
  for (int reads = 0; pipe.is_open() && reads < kMostReads; ++reads) {
    const ssize_t count = read(pipe.number(), block, sizeof block);
    if (count == 0) pipe = Descriptor();
    if (count > 0) text.append(block, count);
    if (count < static_cast<ssize_t>(sizeof block)) return;
  }
}

std::string_view last_bytes(std::string_view text, size_t count) {
  return text.substr(text.size() - std::min(count, text.size()));
}

}  // namespace

Process::Process(const Launch& launch) : reaper_(launch.reaper) {
  Pipe in, out, err;
  pid_ = spawn_session(launch, {in.reader.number(), out.writer.number(), err.writer.number()});
  reaper_->guard(pid_);
  input_ = std::move(in.writer);
  input_reader_ = std::move(in.reader);
  standard_output_ = std::move(out.reader);
  standard_error_ = std::move(err.reader);
  for (const Descriptor* ours : {&input_, &standard_output_, &standard_error_}) {
    fcntl(ours->number(), F_SETFL, O_NONBLOCK);
  }
}

Process::~Process() {
  if (idle_) {
    input_ = Descriptor();
    await_exit(kGraceSeconds);
  }
  ProcessTree tree;  // a script's `timeout` or `mpirun` starts process groups of its own
  tree.add_session(pid_);
  if (!has_exited()) {
    tree.terminate();
    for (const Stopwatch clock; clock.seconds() < kGraceSeconds && tree.is_running();) clock.doze();
  }
  tree.kill();  // before the leader is reaped, while the session's number is still ours
  reaper_->release(pid_);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

Process::Event Process::exchange(std::string_view request, const Complete& complete, double timeout,
                                 const Watch& watch) {
  output_.clear();
  errors_.clear();
  idle_ = was_slow_to_read_ = false;
  sent_ = 0;
  Stopwatch clock;
  // A resident program may load for a while: its first time-out runs from when it starts to read.
  bool starting = complete && answers_ == 0;
  for (int wait = 0;; wait = std::clamp(2 * wait, 1, kPollMilliseconds)) {
    transfer(request, wait);
    if (request.empty() && !complete) input_ = Descriptor();
    const auto answered = [&] { return complete && complete(output_); };
    const bool exited = !answered() && has_exited();
    if (exited) transfer(request, 0);
    if (answered()) {
      ++answers_;
      idle_ = true;
      return Event::answered;
    }
    if (exited) return Event::exited;
    if (output_.size() > kMostOutputBytes) return Event::flooded;
    if (complete && wait > 0 && output_.empty()) was_slow_to_read_ = has_untouched_request();
    if (starting && unread_input() == 0) {
      starting = false;
      clock = Stopwatch();
    }
    if (clock.seconds() > timeout * (starting ? kTimeoutsToStart : 1)) return Event::timed_out;
    watch();
  }
}

void Process::hang_up(double timeout, const Watch& watch) {
  constexpr std::ptrdiff_t kEnoughLines = 100;  // some programs complain for ever of no input
  input_ = Descriptor();
  const auto is_enough = [](std::string_view text) {
    return std::ranges::count(text, '\n') > kEnoughLines;
  };
  exchange("", is_enough, timeout, watch);
  idle_ = false;
}

/// Moves whatever is ready through the three pipes, waiting at most so long.
void Process::transfer(std::string_view& request, int milliseconds) {
  pollfd pipes[] = {{request.empty() ? -1 : input_.number(), POLLOUT, 0},
                    {standard_output_.number(), POLLIN, 0},
                    {standard_error_.number(), POLLIN, 0}};
  if (request.empty() && !standard_output_.is_open() && !standard_error_.is_open()) {
    return await_exit(milliseconds * 1e-3);
  }
  if (poll(pipes, 3, milliseconds) <= 0) return;
  if (pipes[0].revents != 0) {
    const size_t written =
        std::max<ssize_t>(write(input_.number(), request.data(), request.size()), 0);
    request.remove_prefix(written);
    sent_ += written;
  }
  if (pipes[1].revents != 0) read_available(standard_output_, output_);
  if (pipes[2].revents != 0) read_available(standard_error_, errors_);
  if (errors_.size() > 2 * kKeptErrorBytes) errors_.erase(0, errors_.size() - kKeptErrorBytes);
}

bool Process::has_exited() {
  if (exit_) return true;
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    if (errno == ECHILD) exit_ = Exit{};  // the host program ignores SIGCHLD: the status is lost
  } else if (info.si_pid != 0) {
    exit_ = Exit{info.si_code != CLD_EXITED, info.si_status};
  }
  return exit_.has_value();
}

void Process::await_exit(double seconds) {
  for (const Stopwatch clock; !has_exited() && clock.seconds() < seconds;) clock.doze();
}

size_t Process::unread_input() const {
  int bytes = 0;
  return ioctl(input_reader_.number(), FIONREAD, &bytes) == 0 ? bytes : 0;
}

bool Process::has_stray_output() {
  output_.clear();
  read_available(standard_output_, output_);
  return !without_margins(output_).empty();
}

bool Process::was_ended_from_outside() const {
  if (!exit_ || !exit_->signalled) return false;
  const int signal = exit_->code;
  return signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGHUP;
}

Reply Process::failure(const std::string& cause) const {
  const std::string_view log = last_bytes(errors_, kKeptErrorBytes);
  const std::string ending = ending_of(log);
  return {.failure = ending.empty() ? cause : cause + ": " + ending, .log = std::string(log)};
}

Reply Process::failure(std::string_view subject, Event event, double timeout) const {
  if (event == Event::flooded) {
    return failure(fmt::format("{} wrote more than {} MB", subject, kMostOutputBytes >> 20));
  }
  if (event == Event::timed_out) {
    Reply reply = failure(fmt::format("{} timed out after {} s", subject, timeout));
    reply.timed_out_after = timeout;
    return reply;
  }
  if (succeeded()) return failure(fmt::format("{} exited without answering", subject));
  std::string cause = exit_->signalled
                          ? fmt::format("{} was ended by signal {} ({})", subject, exit_->code,
                                        strsignal(exit_->code))
                          : fmt::format("{} exited with status {}", subject, exit_->code);
  // Old programs complain on standard output.
  const std::string ending = ending_of(last_bytes(output_, kKeptErrorBytes));
  if (without_margins(errors_).empty() && !ending.empty()) cause += ": " + ending;
  return failure(cause);
}

Process::Event ResidentProcess::exchange(std::string_view request,
                                         const Process::Complete& complete, double timeout,
                                         const Watch& watch) {
  for (bool is_retry = false;; is_retry = true) {
    try {
      if (!std::exchange(usable_, false)) {
        process_.emplace(launch_);
        if (greet_) greet_(*process_, watch);
        first_answer_ = process_->answers();
      }
      const Process::Event event = process_->exchange(request, complete, timeout, watch);
      usable_ = event == Process::Event::answered;
      const bool doubtful =
          process_->answers() > first_answer_ || process_->was_ended_from_outside();
      if (event != Process::Event::exited || !doubtful || is_retry) return event;
    } catch (...) {
      stop();
      throw;
    }
  }
}

void ResidentProcess::stop() {
  process_.reset();
  usable_ = false;
}

}  // namespace retrodict::impl
