#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>

#include "core/matrix.h"

namespace retrodict::impl {

/// Thrown in place of an evaluation that the budget does not allow. A method catches it and
/// reports what it knows.
class Stopped : public std::runtime_error {
 public:
  enum class Reason { evaluations, time, interrupt };
  explicit Stopped(Reason why);
  Reason reason;
};

struct Evaluations {
  size_t model = 0;     ///< points at which the model was run
  size_t gradient = 0;  ///< those of them that also gave derivatives
  size_t failed = 0;
  size_t reused = 0;  ///< answers from the store, which are not in `model`
  size_t rounds = 0;  ///< the waits that `round_size` workers would have had
};

inline constexpr size_t kDefaultRoundSize = 32;

struct Progress {
  std::string stage;
  double fraction = 0;  ///< of the whole run, as well as it can be foreseen
  size_t evaluations = 0;
  double seconds = 0;
  size_t rounds = 0;
};

/// What one run may spend and has spent. Safe to use from several threads.
class Budget {
 public:
  struct Limits {
    size_t evaluations = std::numeric_limits<size_t>::max();
    double seconds = kInfinity;
    std::function<bool()> interrupted;  ///< polled often, from any thread
    std::function<void(const Progress&)> on_progress;
    std::function<void(const std::string&)> on_decision;
    size_t round_size = kDefaultRoundSize;  ///< the runs that can go at once
  };
  Budget() = default;
  explicit Budget(Limits limits) : limits_(std::move(limits)) {}

  /// Throws Stopped unless `count` more evaluations are allowed now.
  void require(size_t count) const;
  /// Whether time is up, or the user has interrupted.
  bool has_ended() const;
  /// Its new runs were one request.
  void record(const Evaluations& done);
  /// Stored answers to an earlier problem: they are reported as reused, and cost nothing.
  void inherit(size_t count) { inherited_ += count; }
  size_t round_size() const { return limits_.round_size; }
  /// Stored answers count as spent, so that a replay takes the decisions of the run it replays.
  size_t spent() const { return model_ + reused_; }
  size_t remaining() const;
  Evaluations evaluations() const {
    return {model_, gradient_, failed_, reused_ + inherited_, rounds_};
  }
  double seconds() const;
  /// Call it from the thread that runs the method.
  void report(std::string stage, double fraction) const;
  void announce(const std::string& decision) const {
    if (limits_.on_decision) limits_.on_decision(decision);
  }

 private:
  Limits limits_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<size_t> model_ = 0, gradient_ = 0, failed_ = 0, reused_ = 0, inherited_ = 0,
                      rounds_ = 0;
};

}  // namespace retrodict::impl
