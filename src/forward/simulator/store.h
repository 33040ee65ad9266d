#pragma once

#include <set>

#include "forward/simulator/solver.h"
#include "forward/simulator/store_file.h"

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
  /// The latest reply to each request, where there is one and it is undamaged.
  std::vector<std::optional<Found>> find(SolverTask task, std::span<const Vector> requests);
  /// Leaves out failures that may be transient. Once the file is large, it keeps only the digest of
  /// a long request, and leaves out long derivatives that are quick to work out again.
  void commit(SolverTask task, std::span<const Vector> requests, std::span<const Reply> replies);
  /// Takes all that this object has stored out of use, for good, and stores no more.
  void withdraw();
  /// Whether this simulator had answered anything when the store was opened.
  bool was_proven() const { return was_proven_; }
  /// Says so where the simulator has changed, since the last run or during this one, and where
  /// the file is damaged.
  std::vector<Warning> warnings() const;

  std::vector<Matrix> recall(std::string_view topic) const override;
  void keep(std::string_view topic, const Matrix& array) override;
  std::int64_t last_run() const override;
  std::vector<Run> runs_until(std::int64_t number, size_t most) const override;

 private:
  struct Row {
    SolverTask task;
    Vector request;
    Reply reply;
  };
  void identify(Database& database);
  void insert(Database& database, const Row& row, bool saves_room);
  void note_written_files(Database& database);

  std::mutex queue_mutex_;
  std::vector<Row> queue_;  ///< waiting for the file
  std::mutex writer_mutex_;

  // What follows is touched only within the file's transactions, once the store is open.
  mutable StoreFile file_;
  Identity identity_;
  std::string fingerprint_;
  std::string changes_;              ///< from the simulator that was used last, if this one is new
  std::vector<std::string> absent_;  ///< files that the simulator may turn out to write
  std::int64_t simulator_ = 0, last_old_run_ = 0;
  bool was_proven_ = false, is_withdrawn_ = false;
  std::vector<std::int64_t> own_runs_, own_arrays_;
  mutable std::set<std::int64_t> damaged_runs_, damaged_arrays_;
};

}  // namespace retrodict::impl
