#pragma once

#include <optional>
#include <utility>

#include "forward/simulator/descriptor.h"
#include "forward/simulator/reaper.h"
#include "forward/simulator/solver.h"

namespace retrodict::impl {

struct Launch {
  std::filesystem::path program;
  std::vector<std::string> words;  ///< the program's name, then its arguments
  std::filesystem::path folder;
  std::shared_ptr<Reaper> reaper;
};

/// A program in a session of its own, with pipes to its three streams and no shell between. All
/// that it has started ends with this object.
class Process {
 public:
  static constexpr size_t kMostOpenFiles = 6;  ///< both ends of three pipes, while it starts
  enum class Event { answered, exited, timed_out, flooded };
  /// Whether the output so far is a whole answer.
  using Complete = std::function<bool(std::string_view)>;

  explicit Process(const Launch& launch);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Writes the request and waits for an answer. With no `complete`, closes the program's input
  /// and waits for it to exit. After any event but `answered`, the process is of no further use.
  Event exchange(std::string_view request, const Complete& complete, double timeout,
                 const Watch& watch);
  /// Closes the program's input, and takes what it writes until it exits or goes on and on.
  void hang_up(double timeout, const Watch& watch);
  /// Whether the last request lay unread at the last look before the answer came.
  bool was_slow_to_read() const { return was_slow_to_read_; }
  /// Whether the program has read none of the last request.
  bool has_untouched_request() const { return sent_ > 0 && unread_input() >= sent_; }
  /// What the program has written since the last request.
  const std::string& output() const { return output_; }
  /// Whether it has written anything since then that `exchange` did not take.
  bool has_stray_output();
  bool succeeded() const { return exit_ && !exit_->signalled && exit_->code == 0; }
  /// By a signal that comes from a person or a scheduler, and says nothing about the point.
  bool was_ended_from_outside() const;
  size_t answers() const { return answers_; }

  /// A failed reply with this cause, followed by the end of the program's standard error.
  Reply failure(const std::string& cause) const;
  /// The same for an event other than an answer. `subject` is "the command" or the like.
  Reply failure(std::string_view subject, Event event, double timeout) const;

 private:
  struct Exit {
    bool signalled = false;
    int code = 0;
  };
  bool has_exited();
  size_t unread_input() const;
  void transfer(std::string_view& request, int milliseconds);
  void await_exit(double seconds);

  std::shared_ptr<Reaper> reaper_;
  pid_t pid_ = -1;
  /// Holding the reading end of its input too means that no write can raise SIGPIPE.
  Descriptor input_, input_reader_, standard_output_, standard_error_;
  std::string output_, errors_;
  std::optional<Exit> exit_;
  size_t answers_ = 0;
  size_t sent_ = 0;  ///< bytes of the last request
  bool idle_ = false, was_slow_to_read_ = false;
};

/// A program that answers request after request, started again whenever it has gone.
class ResidentProcess {
 public:
  using Greeting = std::function<void(Process&, const Watch&)>;
  explicit ResidentProcess(Launch launch, Greeting greet = {})
      : launch_(std::move(launch)), greet_(std::move(greet)) {}

  /// Where an earlier request or an outside signal may have caused an exit, a fresh process is
  /// asked once more: a failure must belong to the point, whichever worker met it.
  Process::Event exchange(std::string_view request, const Process::Complete& complete,
                          double timeout, const Watch& watch);
  /// The process of the last exchange.
  Process& process() { return *process_; }
  bool is_running() const { return usable_; }
  void stop();

 private:
  Launch launch_;
  Greeting greet_;
  std::optional<Process> process_;
  size_t first_answer_ = 0;  ///< the count of answers once the greeting was over
  bool usable_ = false;
};

}  // namespace retrodict::impl
