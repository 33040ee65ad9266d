#pragma once

// What commands, libraries, servers and cluster ranks have in common, behind the store.

#include <functional>

#include "forward/simulator/simulator.h"
#include "forward/simulator/task.h"

namespace retrodict::impl {

inline size_t reply_size(SolverTask task, size_t inputs, size_t outputs) {
  return task == SolverTask::values     ? outputs
         : task == SolverTask::jacobian ? outputs * (1 + inputs)
                                        : inputs;
}

struct Reply {
  Vector values;
  std::string failure;  ///< the cause in one line; empty where the run succeeded
  std::string log;      ///< the end of a failed run's standard error, or why a Jacobian is NaN
  double timed_out_after = 0;     ///< the time-out that ended the run, if one did
  bool may_be_transient = false;  ///< the failure need not be the model's, and is not stored
  bool is_hopeless = false;       ///< the failure is of a kind that no other point would escape
  double seconds = 0;             ///< that a new run took

  bool failed() const { return !failure.empty(); }
};

/// The outputs of a run whose Jacobian failed, as the reply to SolverTask::jacobian.
inline Reply without_jacobian(Vector outputs, size_t inputs, std::string cause) {
  outputs.resize(reply_size(SolverTask::jacobian, inputs, outputs.size()), kNaN);
  return {.values = std::move(outputs), .log = std::move(cause)};
}

/// Thrown by a worker whose earlier replies may belong to other requests than theirs.
class CrossedAnswers : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Called often during a wait. It throws to abandon the work.
using Watch = std::function<void()>;

/// Runs the simulator for one thread at a time. A fault of the point is a failed reply. A fault of
/// the surroundings, such as a missing program or a lost server, is thrown and so is never stored.
class Worker {
 public:
  virtual ~Worker() = default;
  virtual std::vector<Reply> answer(SolverTask task, std::span<const Vector> requests,
                                    const Watch& watch) = 0;
  /// The last chance to throw CrossedAnswers for the replies so far. More requests may follow.
  virtual void finish() {}
};

/// What decides a simulator's answers.
struct Identity {
  std::vector<std::string> facts;  ///< each "what: value"
  std::filesystem::path folder;
  std::vector<std::string> files;  ///< words that may name files, relative to the folder
  std::filesystem::path program;   ///< one that was found on the PATH
};

struct Abilities {
  ForwardTraits traits;
  size_t batch = 1;  ///< the most requests that a worker takes at once
  size_t workers = 1;
  size_t files_per_worker = 0;  ///< the most that one holds open
};

class Solver {
 public:
  virtual ~Solver() = default;
  virtual Identity identity() const = 0;
  /// Called once, before any worker is hired.
  virtual Abilities open() = 0;
  /// Starts nothing yet. `index` is below the number of workers.
  virtual std::unique_ptr<Worker> hire(size_t index) = 0;
  /// Whether a stored failure is one that this solver no longer lays at the model's door.
  virtual bool is_transient(const std::string& /*failure*/) const { return false; }
};

/// The solver that the table describes, on this machine.
std::unique_ptr<Solver> make_solver(const SimulatorSetup& setup);
std::unique_ptr<Solver> make_command_solver(const SimulatorSetup& setup);
std::unique_ptr<Solver> make_library_solver(const SimulatorSetup& setup);
std::unique_ptr<Solver> make_umbridge_solver(const SimulatorSetup& setup);

/// Refuses keys other than `own` and those that every kind of simulator takes.
void allow_simulator_keys(const ConfigNode& table, std::vector<std::string> own);
/// Seconds for one evaluation; infinite where none is set.
double timeout_of(const ConfigNode& table);
size_t total_size(const std::vector<Port>& ports);
/// Sizes and workers from the setup, with `precision` unless the table gives another.
Abilities plain_abilities(const SimulatorSetup& setup, double precision);

}  // namespace retrodict::impl
