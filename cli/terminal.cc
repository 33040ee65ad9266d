#include "terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "retrodict/retrodict.h"

namespace retrodict::cli {
namespace {

std::atomic<bool> interrupted = false;

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool is_terminal(int descriptor) { return isatty(descriptor) && environment("TERM") != "dumb"; }

std::string duration_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::string progress_line(const Progress& progress, double seconds) {
  constexpr size_t kBarWidth = 20;
  const double fraction = progress.fraction > 0 ? std::min(progress.fraction, 1.0) : 0;
  constexpr double kMostRunsPerSecond = 1000;  // for rounds to be of interest
  const bool is_slow = progress.evaluations < kMostRunsPerSecond * seconds;
  std::string line = fmt::format("[{:<{}}] {:3.0f}%  {} runs  {}{}",
                                 std::string(static_cast<size_t>(fraction * kBarWidth), '#'),
                                 kBarWidth, 100 * fraction, progress.evaluations,
                                 is_slow ? fmt::format("{} rounds  ", progress.rounds) : "",
                                 duration_text(seconds));
  if (fraction >= 0.05 && seconds >= 3) {
    line +=
        fmt::format(", about {} left", duration_text(progress.seconds * (1 - fraction) / fraction));
  }
  return line + "  " + (interrupted ? "stopping; Ctrl-C again to quit" : printable(progress.stage));
}

/// A line that wrapped could not be drawn over.
std::string fitted_to_terminal(std::string line) {
  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  size_t length = std::min<size_t>(line.find('\n'), (window.ws_col > 0 ? window.ws_col : 80) - 1);
  while (length > 0 && length < line.size() && (line[length] & 0xC0) == 0x80) --length;
  return line.substr(0, length);
}

}  // namespace

bool wants_colour() { return is_terminal(STDOUT_FILENO) && environment("NO_COLOR").empty(); }

void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  if (!text.ends_with('\n')) std::fputc('\n', stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void tell(std::string_view message) { std::fputs((printable(message) + "\n").c_str(), stderr); }

RunWatcher::RunWatcher(Options& options) {
  catch_interrupts();
  options.interrupted = [] { return interrupted.load(); };
  if (!is_terminal(STDERR_FILENO)) return;
  options.on_progress = [this](const Progress& progress) {
    const std::lock_guard lock(mutex_);
    latest_ = progress;
  };
  drawer_ = std::jthread([this](const std::stop_token& stop) { draw_until(stop); });
}

void RunWatcher::draw_until(const std::stop_token& stop) {
  using namespace std::chrono;
  const auto start = steady_clock::now();
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  bool drawn = false;
  while (
      !timer.wait_for(lock, stop, drawn ? 100ms : 500ms, [&] { return stop.stop_requested(); })) {
    const double seconds = duration<double>(steady_clock::now() - start).count();
    std::fprintf(stderr, "\r%s\x1B[K", fitted_to_terminal(progress_line(latest_, seconds)).c_str());
    drawn = true;
  }
  if (drawn) std::fputs("\r\x1B[K", stderr);
}

}  // namespace retrodict::cli
