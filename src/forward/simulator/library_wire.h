#pragma once

// What passes through the pipes between retrodict and the process that hosts a model's library.

#include "forward/simulator/task.h"

namespace retrodict::impl {

/// The host's first words.
struct LibraryGreeting {
  std::int32_t inputs = 0, outputs = 0, batch = 1;
  std::int32_t has_jacobian = 0, has_adjoint = 0;
};

/// Followed by `count` requests. The host answers with an int32 status and `count` replies.
struct LibraryCall {
  SolverTask task = SolverTask::values;
  std::int32_t count = 0;
};

}  // namespace retrodict::impl
