#include "forward/simulator/store_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include "forward/simulator/launcher.h"
#include "forward/simulator/stopwatch.h"
#include "retrodict/error.h"

namespace retrodict::impl {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kStoreApplication = 0x52445354;  // "RDST"
constexpr auto kTimeBetweenSyncs = std::chrono::seconds(1);
constexpr int kLogPagesPerCheckpoint = 4000;  // 16 MB

/// Script n turns format n into format n + 1, and an empty file is format 0. Numbers are blobs of
/// little-endian doubles.
constexpr std::array kMigrations = {
    R"(
  CREATE TABLE simulators (id INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE);
  CREATE TABLE runs (
    id INTEGER PRIMARY KEY, simulator INTEGER NOT NULL, task INTEGER NOT NULL,
    hash INTEGER NOT NULL, request BLOB NOT NULL, reply BLOB NOT NULL, failure TEXT NOT NULL,
    stderr TEXT NOT NULL, timed_out_after REAL NOT NULL);
  CREATE INDEX runs_by_hash ON runs (hash);
  CREATE TABLE arrays (
    id INTEGER PRIMARY KEY, simulator INTEGER NOT NULL, topic TEXT NOT NULL,
    height INTEGER NOT NULL, width INTEGER NOT NULL, numbers BLOB NOT NULL);
  CREATE INDEX arrays_by_topic ON arrays (simulator, topic);
  CREATE TABLE written_files (name TEXT PRIMARY KEY);)",
    R"(
  ALTER TABLE runs ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
  UPDATE runs SET checksum = checksum(simulator, task, request, reply, failure, timed_out_after);
  ALTER TABLE arrays ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
  UPDATE arrays SET checksum = checksum(simulator, topic, height, width, numbers);
  CREATE TABLE withdrawn_runs AS SELECT * FROM runs WHERE 0;)",
    "-- From format 3, a request may be a digest."};
constexpr std::int64_t kStoreFormat = kMigrations.size();

fs::path store_path(const fs::path& results) {
  if (results.empty()) return {};
  std::error_code error;
  fs::create_directories(results, error);
  if (error) {
    throw InputError(
        fmt::format("cannot make the folder {}: {}", results.string(), error.message()));
  }
  return fs::absolute(results) / "store.sqlite";
}

/// Network and cluster file systems are too many to list, so any that is not known counts as one.
bool is_on_local_disk(const fs::path& folder) {
  constexpr std::uint32_t kZfs = 0x2FC12FC1;
  constexpr std::array<std::uint32_t, 7> kLocal = {EXT4_SUPER_MAGIC,
                                                   XFS_SUPER_MAGIC,
                                                   BTRFS_SUPER_MAGIC,
                                                   F2FS_SUPER_MAGIC,
                                                   TMPFS_MAGIC,
                                                   OVERLAYFS_SUPER_MAGIC,
                                                   kZfs};
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         std::ranges::count(kLocal, static_cast<std::uint32_t>(system.f_type)) > 0;
}

bool lock_whole(const Descriptor& file) {
  struct flock whole{};
  whole.l_type = F_WRLCK;
  return fcntl(file.number(), F_SETLK, &whole) == 0;
}

/// SQLite takes a file system without locks for a busy one, and would wait a minute to say so.
/// The trial is on a file of its own, since closing the store's would drop this process's locks.
void require_file_locks(const fs::path& folder) {
  std::string name = folder / "store.sqlite-XXXXXX";
  const Descriptor trial(mkostemp(name.data(), O_CLOEXEC));
  if (!trial.is_open()) return;  // SQLite will name the cause
  const int error = lock_whole(trial) ? 0 : errno;
  unlink(name.c_str());
  if (error == 0) return;
  throw std::runtime_error(fmt::format(
      "the file system of {} gives no file locks ({}), which the store needs; put the results on "
      "another, or have it mounted with locks (for Lustre, the option flock)",
      folder.string(), std::generic_category().message(error)));
}

/// Ranks that do not work together may each have a store, but those that share one would all make
/// the same runs.
Descriptor claim_among_ranks(const fs::path& folder) {
  const std::optional<Launcher> launcher = unjoined_launcher();
  if (!launcher) return Descriptor();
  const fs::path file = folder / "store.sqlite-rank";
  Descriptor claim(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!claim.is_open() || lock_whole(claim)) return claim;
  throw std::runtime_error(fmt::format(
      "this is one of {} ranks from {}, and another is using the store in {}: each would repeat "
      "the whole run. Start one process, or give each rank its own results folder. Only the "
      "retrodict command and C++'s with_mpi share a run among ranks, under Open MPI's mpirun",
      launcher->ranks, launcher->name, folder.string()));
}

}  // namespace

StoreFile::StoreFile(const fs::path& results) : path_(store_path(results)) {
  if (path_.empty()) {
    database_.emplace(path_);
    bring_up_to_date();
    return;
  }
  require_file_locks(results);
  claim_ = claim_among_ranks(results);
  if (is_on_local_disk(results)) {
    try {
      open_with_write_ahead_log();
      return;
    } catch (const DatabaseError& error) {  // a container's overlay may hide what lies under it
      if (!error.lacks_shared_memory()) throw;
    }
  }
  open_with_rollback_journal();
}

/// Refuses a file that is not ours, before anything in it is changed.
std::int64_t StoreFile::format() {
  Database::Query header = database_->query(
      "SELECT (SELECT count(*) FROM sqlite_master), application_id, user_version "
      "FROM pragma_application_id, pragma_user_version");
  if (!header.next() || header.integer(0) == 0) return 0;
  const bool is_ours = header.integer(1) == kStoreApplication;
  const std::int64_t version = header.integer(2);
  if (is_ours && version >= 1 && version <= kStoreFormat) return version;
  throw InputError(fmt::format("{} was written by {}; choose another results folder",
                               path_.string(),
                               is_ours ? "another version of retrodict" : "another program"));
}

/// A commit then costs no wait for the disk. The log's index is in shared memory, which is why it
/// cannot serve on a network file system (sqlite.org/wal.html).
void StoreFile::open_with_write_ahead_log() {
  database_.emplace(path_);
  format();
  database_->execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  database_->take_over_checkpoints();
  bring_up_to_date();
  syncer_ = std::jthread([this](const std::stop_token& stop) { sync_until(stop); });
}

/// Each commit is on the disk when it returns.
void StoreFile::open_with_rollback_journal() {
  // The file may come with a write-ahead log, which only exclusive locking reads without shared
  // memory. That keeps its locks until it closes, so two who wait for each other must start again.
  for (const Stopwatch clock;; clock.doze()) {
    try {
      database_.emplace(path_);
      database_->execute("PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE");
      format();
      database_->integer("PRAGMA journal_mode = DELETE");
      break;
    } catch (const DatabaseError& error) {
      database_.reset();
      if (!error.is_busy() || clock.seconds() > Database::kBusySeconds) throw;
    }
  }
  database_.emplace(path_);
  database_->execute("PRAGMA synchronous = EXTRA");
  bring_up_to_date();
}

void StoreFile::bring_up_to_date() {
  if (format() == kStoreFormat) return;
  database_->transact("BEGIN IMMEDIATE", [&] {
    for (std::int64_t version = format(); version < kStoreFormat; ++version) {
      database_->execute(kMigrations.at(version));
    }
    database_->execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                   kStoreApplication, kStoreFormat));
  });
}

void StoreFile::read(const Work& work) {
  const std::lock_guard lock(mutex_);
  database_->transact("BEGIN", [&] { work(*database_); });
}

void StoreFile::write(const Work& work) {
  const std::lock_guard lock(mutex_);
  if (sync_fault_) std::rethrow_exception(sync_fault_);
  if (database_->log_pages() > kLogPagesPerCheckpoint) checkpoint();
  database_->transact("BEGIN IMMEDIATE", [&] { work(*database_); });
  if (std::exchange(is_synced_, false)) written_.notify_one();
}

/// Up to version 3.51.2, SQLite can lose pages if one connection commits just as another starts a
/// checkpoint (sqlite.org/wal.html#walresetbug). No one can commit while the gate has the lock.
void StoreFile::checkpoint() {
  if (!gate_) {
    gate_.emplace(path_);
    gate_->take_over_checkpoints();
  }
  gate_->transact("BEGIN IMMEDIATE", [&] { database_->integer("PRAGMA wal_checkpoint(PASSIVE)"); });
}

/// On a thread of its own, since the next write may be hours away.
void StoreFile::sync_until(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (written_.wait(lock, stop, [&] { return !is_synced_; })) {
    written_.wait_for(lock, stop, kTimeBetweenSyncs, [] { return false; });
    is_synced_ = true;
    try {
      database_->sync_log();
    } catch (...) {
      sync_fault_ = std::current_exception();
    }
  }
}

}  // namespace retrodict::impl
