#pragma once

#include "auto/task.h"

namespace retrodict::impl {

/// Gives a task that no route has finished a flag, and the best posterior and approximate evidence
/// that exist: its route's, or else the exploring draws', or else the Laplace fits'.
void complete_unfinished(Task& task, const Policy& policy);

}  // namespace retrodict::impl
