// A command that answers line after line. One answer too many shifts every later answer onto the
// wrong request, so either each answer names its request, or the lines are counted.

#include "forward/simulator/persistent_worker.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/scope_exit.h"
#include "forward/simulator/outputs.h"
#include "forward/simulator/stopwatch.h"
#include "forward/simulator/text.h"

namespace retrodict::impl {
namespace {

constexpr std::string_view kPersistentSubject = "the command";

// A program whose input has been closed gets twice its slowest answer to give one that it owes,
// but at least the first of these. At the end of a run it gets at most the second.
constexpr double kLeastSecondsToExit = 1, kMostSecondsToExit = 10;
// Answers that rightly repeat may cost this long in restarts, and this share of the time besides.
constexpr double kFreeRestartSeconds = 1, kRestartShare = 0.1;
// So long a run of requests that lay unread is no accident of scheduling.
constexpr double kSuspectLagSeconds = 0.5;

/// Those that are not blank, and have their ends.
std::vector<std::string_view> whole_lines(std::string_view text) {
  std::vector<std::string_view> lines = lines_of(text.substr(0, text.rfind('\n') + 1));
  std::ranges::transform(lines, lines.begin(), without_margins);
  std::erase(lines, "");
  return lines;
}

std::optional<ConfigNode> json_object(std::string_view line) {
  std::optional<ConfigNode> object = parse_json(line);
  return object && object->kind == ConfigNode::Kind::table ? object : std::nullopt;
}

bool reports_error(std::string_view line) {
  const std::optional<ConfigNode> object = json_object(line);
  return object && object->find("error") != nullptr;
}

Reply reply_from(std::string_view line, const LineProtocol& protocol, const Process& process) {
  try {
    return {read_json_answer(line, protocol.outputs)};
  } catch (const UnreadableOutput& fault) {
    return process.failure(fault.what());
  }
}

Reply unanswered(ResidentProcess& resident, Process::Event event, double timeout) {
  Reply reply = resident.process().failure(kPersistentSubject, event, timeout);
  if (event == Process::Event::timed_out) {
    const std::string printed = ending_of(resident.process().output());
    if (!printed.empty()) {
      reply.failure +=
          fmt::format("; it printed '{}', but no answer on a line of its own", printed);
    } else if (resident.process().answers() == 0) {
      reply.failure +=
          "; nothing came from it, so see that it flushes its output after each answer";
    }
  }
  resident.stop();
  return reply;
}

/// Matches answers to requests by their order. Only the end of a process shows for certain that it
/// gave no more answers than it had requests, so one that looks out of step is ended early.
class OrderedWorker final : public Worker {
 public:
  OrderedWorker(LineProtocol protocol, Launch launch)
      : protocol_(std::move(protocol)), launch_(launch), resident_(std::move(launch)) {}

  std::vector<Reply> answer(SolverTask, std::span<const Vector> requests,
                            const Watch& watch) override {
    const std::string request = "{" + json_members(protocol_.inputs, requests[0]) + "}\n";
    std::optional<Reply> reply = attempt(request, watch);
    if (!reply) reply = attempt(request, watch);
    return {std::move(reply.value())};
  }

  void finish() override {
    if (!resident_.is_running()) return;
    const Watch unwatched = [] {};
    const double seconds = std::min(seconds_to_exit(), kMostSecondsToExit);
    refuse_stray_output(unwatched);
    refuse_owed_answer(hang_up(seconds, unwatched), unwatched);
  }

 private:
  /// Nothing where the point must be put to a fresh process, whose first answer is its own.
  std::optional<Reply> attempt(const std::string& request, const Watch& watch) {
    if (resident_.is_running()) refuse_stray_output(watch);
    const Stopwatch clock;
    const auto has_line = [](std::string_view text) {
      return text.find('\n', text.find_first_not_of(" \t\r\n")) != text.npos;
    };
    const Process::Event event = resident_.exchange(request, has_line, protocol_.timeout, watch);
    if (event != Process::Event::answered) return unanswered(resident_, event, protocol_.timeout);

    const Process& process = resident_.process();
    const bool is_first = process.answers() == 1;
    slowest_ = std::max(slowest_, clock.seconds());
    if (is_first) start_seconds_ = clock.seconds();
    lag_ = !is_first && process.was_slow_to_read() ? lag_ + clock.seconds() : 0;

    const std::string_view output = without_margins(process.output());
    const std::string_view line = lines_of(output)[0];
    Reply reply = reply_from(line, protocol_, process);
    if (reply.failed() && !reports_error(line)) {
      resident_.stop();  // the true answer may follow, or this may be the end of the one before
      return is_first ? std::optional(reply) : std::nullopt;
    }
    if (line.size() < output.size()) refuse_extra(std::string(output.substr(line.size())), watch);

    const bool repeats = !is_first && line == last_line_;
    last_line_ = line;
    if (!looks_out_of_step(repeats)) return reply;
    return ends_in_step(repeats, watch) || is_first ? std::optional(reply) : std::nullopt;
  }

  /// A program that is an answer ahead works on the last request while this one lies unread.
  bool looks_out_of_step(bool repeats) {
    const bool may_restart =
        restart_seconds_ < kFreeRestartSeconds + kRestartShare * age_.seconds();
    return resident_.process().has_untouched_request() || lag_ > suspect_lag_ ||
           (repeats && last_line_ != rightly_repeated_ && may_restart);
  }

  /// Ends the process. False if it may have failed at the last request instead of answering it.
  bool ends_in_step(bool repeats, const Watch& watch) {
    const Stopwatch clock;
    const std::string rest = hang_up(std::max(seconds_to_exit(), kMostSecondsToExit), watch);
    refuse_owed_answer(rest, watch);
    if (lag_ > suspect_lag_) suspect_lag_ *= 2;
    if (repeats) {
      rightly_repeated_ = last_line_;
      restart_seconds_ += clock.seconds() + start_seconds_;
    }
    return exited_well_ && std::ranges::none_of(whole_lines(rest), reports_error);
  }

  double seconds_to_exit() const { return std::max(2 * slowest_, kLeastSecondsToExit); }

  /// What the program prints once its input has ended.
  std::string hang_up(double seconds, const Watch& watch) {
    const ScopeExit stop([&] { resident_.stop(); });
    resident_.process().hang_up(seconds, watch);
    exited_well_ = resident_.process().succeeded();
    return resident_.process().output();
  }

  bool has_outputs(std::string_view line) const {
    try {
      read_json_answer(line, protocol_.outputs);
      return true;
    } catch (const UnreadableOutput&) {
      return false;
    }
  }

  void refuse_owed_answer(const std::string& rest, const Watch& watch) {
    const std::vector<std::string_view> lines = whole_lines(rest);
    const auto is_new = [&](std::string_view line) {
      return line != without_margins(last_line_) && has_outputs(line);
    };
    if (std::ranges::none_of(lines, is_new)) return;
    // A loop on feof() answers once more at the end of its input, even if it had no request.
    Process unasked(launch_);
    unasked.hang_up(seconds_to_exit(), watch);
    if (whole_lines(unasked.output()).size() < lines.size()) refuse_crossed(rest);
  }

  void refuse_stray_output(const Watch& watch) {
    if (resident_.process().has_stray_output()) refuse_extra(resident_.process().output(), watch);
  }

  /// A mere message cannot have been taken for an answer, so what was stored stands.
  [[noreturn]] void refuse_extra(std::string extra, const Watch& watch) {
    const auto holds_answer = [&] {
      return std::ranges::any_of(lines_of(extra), [&](std::string_view line) {
        return has_outputs(line) || reports_error(line);
      });
    };
    if (!holds_answer()) extra += hang_up(seconds_to_exit(), watch);
    resident_.stop();
    if (holds_answer()) refuse_crossed(extra);
    throw std::runtime_error(
        fmt::format("the persistent command printed more than one line for one request; send "
                    "messages to standard error, or set 'request_id'. It printed: {}",
                    ending_of(extra)));
  }

  [[noreturn]] static void refuse_crossed(std::string_view extra) {
    throw CrossedAnswers(fmt::format(
        "the persistent command printed more than one line for one request, so its answers cannot "
        "be matched to their points, and none from this run will be used again. Print one line for "
        "each request, or set 'request_id'. It printed: {}",
        ending_of(extra)));
  }

  LineProtocol protocol_;
  Launch launch_;
  ResidentProcess resident_;
  Stopwatch age_;
  std::string last_line_, rightly_repeated_;
  double slowest_ = 0, start_seconds_ = 0, restart_seconds_ = 0;
  double lag_ = 0, suspect_lag_ = kSuspectLagSeconds;
  bool exited_well_ = false;
};

/// Matches answers to requests by the number that each repeats, so other lines do no harm.
class NumberedWorker final : public Worker {
 public:
  NumberedWorker(LineProtocol protocol, Launch launch)
      : protocol_(std::move(protocol)), resident_(std::move(launch)) {}

  std::vector<Reply> answer(SolverTask, std::span<const Vector> requests,
                            const Watch& watch) override {
    const std::string request =
        fmt::format("{{{}, {}: {}}}\n", json_members(protocol_.inputs, requests[0]),
                    json_string(protocol_.id_key), ++id_);
    const auto is_answered = [&](std::string_view text) { return !news_in(text).empty(); };
    const Process::Event event = resident_.exchange(request, is_answered, protocol_.timeout, watch);
    if (event != Process::Event::answered) return {unanswered(resident_, event, protocol_.timeout)};

    const std::vector<std::string_view> lines = news_in(resident_.process().output());
    for (const std::string_view line : lines) require_own(line, lines[0]);
    last_line_ = lines[0];
    return {reply_from(last_line_, protocol_, resident_.process())};
  }

 private:
  /// The lines that are meant as answers, other than copies of the last one.
  std::vector<std::string_view> news_in(std::string_view output) const {
    std::vector<std::string_view> lines = whole_lines(output);
    std::erase_if(lines, [&](std::string_view line) {
      const std::optional<ConfigNode> object =
          line.starts_with('{') && line != last_line_ ? json_object(line) : std::nullopt;
      return !object || !(object->find(protocol_.outputs[0].name) || object->find("error") ||
                          object->find(protocol_.id_key));
    });
    return lines;
  }

  void require_own(std::string_view line, std::string_view first) {
    const ConfigNode answer = json_object(line).value();
    const ConfigNode* echo = answer.find(protocol_.id_key);
    Vector id;
    const bool has_id = echo != nullptr && append_flattened(*echo, id) && id.size() == 1;
    if (has_id && id[0] == static_cast<double>(id_) && line == first) return;
    const std::string said = ending_of(line);
    resident_.stop();
    if (!has_id) {
      throw std::runtime_error(
          fmt::format("'request_id' is set, so each answer or error must repeat its request's "
                      "'{}'; the command printed: {}",
                      protocol_.id_key, said));
    }
    throw CrossedAnswers(fmt::format(
        "the persistent command gave two different answers to one request, or answered another "
        "than it was asked, so none from this run will be used again. At request {} it printed: {}",
        id_, said));
  }

  LineProtocol protocol_;
  ResidentProcess resident_;
  size_t id_ = 0;
  std::string last_line_;
};

}  // namespace

std::unique_ptr<Worker> make_persistent_worker(LineProtocol protocol, Launch launch) {
  if (protocol.id_key.empty()) {
    return std::make_unique<OrderedWorker>(std::move(protocol), std::move(launch));
  }
  return std::make_unique<NumberedWorker>(std::move(protocol), std::move(launch));
}

}  // namespace retrodict::impl
