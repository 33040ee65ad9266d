#pragma once

#include "commands/run.h"
#include "contract/exhibits.h"

namespace retrodict::impl {

/// What the report needs beyond the result. It starts no simulator and counts no evaluations.
Exhibits gather_exhibits(const Run& run);

}  // namespace retrodict::impl
