#pragma once

#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>

#include "retrodict/options.h"

namespace retrodict::cli {

/// Standard output is a terminal, and neither NO_COLOR nor TERM=dumb is set.
bool wants_colour();
/// To standard output, ending in a line feed. Throws if it cannot be written.
void print(std::string_view text);
/// A message on standard error.
void tell(std::string_view message);

/// While it lives, Ctrl-C or SIGTERM ends the run with what is known (a second ends the program),
/// and a run that passes half a second shows a progress bar on a terminal.
class RunWatcher {
 public:
  /// Sets the options' `interrupted` and `on_progress`.
  explicit RunWatcher(Options& options);

 private:
  void draw_until(const std::stop_token& stop);

  std::mutex mutex_;
  Progress latest_{.stage = "starting"};
  std::jthread drawer_;
};

}  // namespace retrodict::cli
