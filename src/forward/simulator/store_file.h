#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "forward/simulator/database.h"
#include "forward/simulator/descriptor.h"

namespace retrodict::impl {

/// store.sqlite in today's format, with the journal that suits its file system. A write survives
/// the process at once, and a power cut after about a second. Safe to use from several threads.
class StoreFile {
 public:
  /// With no `results`, nothing outlives this object.
  explicit StoreFile(const std::filesystem::path& results);

  // Each is one transaction, and one runs at a time.
  using Work = std::function<void(Database&)>;
  void read(const Work& work);
  void write(const Work& work);

 private:
  std::int64_t format();
  void open_with_write_ahead_log();
  void open_with_rollback_journal();
  void bring_up_to_date();
  void checkpoint();
  void sync_until(const std::stop_token& stop);

  std::filesystem::path path_;
  Descriptor claim_;
  std::mutex mutex_;
  std::optional<Database> database_;
  std::optional<Database> gate_;  ///< holds other writers back during a checkpoint
  std::condition_variable_any written_;
  bool is_synced_ = true;
  std::exception_ptr sync_fault_;
  std::jthread syncer_;  ///< runs only where there is a write-ahead log
};

}  // namespace retrodict::impl
