#pragma once

#include <mutex>
#include <optional>

#include "forward/simulator/database.h"
#include "forward/simulator/solver.h"
#include "forward/simulator/stopwatch.h"

namespace retrodict::impl {

/// One simulator's answers in store.sqlite, which may hold those of others too. Safe to use from
/// several threads, and from several processes on one machine.
class Store final : public Archive {
 public:
  /// With no `results`, nothing outlives this object.
  Store(const std::filesystem::path& results, Identity identity);

  struct Found {
    Reply reply;
    bool is_old = false;  ///< it was there when the store was opened
  };
  /// The latest reply to each request, where there is one.
  std::vector<std::optional<Found>> find(Task task, std::span<const Vector> requests);
  void commit(Task task, std::span<const Vector> requests, std::span<const Reply> replies);
  /// Whether this simulator had answered anything when the store was opened.
  bool was_proven() const { return was_proven_; }
  /// Says so where the simulator has changed, since the last run or during this one.
  std::vector<Warning> warnings() const;

  std::vector<Matrix> recall(std::string_view topic) const override;
  void keep(std::string_view topic, const Matrix& array) override;

 private:
  void prepare_tables(const std::filesystem::path& file);
  void note_written_files();
  void transact(const char* begin, const std::function<void()>& work);

  mutable std::mutex mutex_;
  mutable Database database_;
  Identity identity_;
  std::string fingerprint_;
  std::string changes_;              ///< from the simulator that was used last, if this one is new
  std::vector<std::string> absent_;  ///< files that the simulator may turn out to write
  std::int64_t simulator_ = 0, last_old_run_ = 0;
  bool was_proven_ = false;
  Stopwatch since_flush_;
};

}  // namespace retrodict::impl
