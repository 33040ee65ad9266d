#pragma once

#include "forward/simulator/process.h"

namespace retrodict::impl {

/// What passes between retrodict and a command that is kept running.
struct LineProtocol {
  std::vector<Port> inputs, outputs;
  std::string id_key;  ///< under which each answer repeats its request's number; may be empty
  double timeout = kInfinity;
};

/// Its calls throw CrossedAnswers once an answer may have been taken for another request's.
std::unique_ptr<Worker> make_persistent_worker(LineProtocol protocol, Launch launch);

}  // namespace retrodict::impl
