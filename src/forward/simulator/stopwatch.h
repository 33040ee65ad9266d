#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace retrodict::impl {

class Stopwatch {
 public:
  double seconds() const { return Seconds(std::chrono::steady_clock::now() - start_).count(); }
  /// Sleeps between two polls: for an eighth of the wait so far, and at most 10 ms.
  void doze() const { std::this_thread::sleep_for(Seconds(std::clamp(seconds() / 8, 2e-5, 1e-2))); }

 private:
  using Seconds = std::chrono::duration<double>;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace retrodict::impl
