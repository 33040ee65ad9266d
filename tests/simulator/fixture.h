#pragma once

#include <gtest/gtest.h>

#include "forward/simulator/simulator.h"

namespace retrodict::impl {

/// A scratch problem folder, for simulators with the scalar input x and the output g.
class SimulatorTest : public testing::Test {
 protected:
  SimulatorTest();
  ~SimulatorTest() override;

  void write(const std::string& name, const std::string& text) const;
  /// Empty where there is no such file.
  std::string read(const std::string& name) const;
  /// `keys` is the table [simulator], written as JSON.
  std::shared_ptr<ForwardModel> model(const std::string& keys);
  /// The shell script model.sh, in which `take` reads a request into $x and notes it in calls.
  std::shared_ptr<ForwardModel> script(const std::string& body, const std::string& more_keys = "");
  size_t calls() const;
  /// One point for each value of x.
  ForwardAnswer run(ForwardModel& model, const Vector& xs);
  /// The one point's cause of failure; empty if it has none.
  std::string failure_of(ForwardModel& model, double x = 1);
  /// Whether the process whose number is in the named file ends within a few seconds.
  bool has_ended(const std::string& pid_file) const;

  SimulatorSetup setup;
  Budget budget;
};

/// The message of what `work` throws; empty if it throws nothing.
std::string thrown_by(const std::function<void()>& work);
testing::AssertionResult mentions(const std::string& text, const std::string& part);

}  // namespace retrodict::impl
