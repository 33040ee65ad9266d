#pragma once

#include "commands/run.h"
#include "retrodict/options.h"

namespace retrodict::impl {

/// The public options as the commands take them.
RunOptions run_options(const Options& options);

}  // namespace retrodict::impl
