#include "forward/simulator/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "forward/simulator/fingerprint.h"

namespace retrodict::impl {
namespace {

constexpr std::int64_t kStoreApplication = 0x52445354;  // "RDST"
constexpr std::int64_t kStoreFormat = 1;
constexpr double kSecondsBetweenFlushes = 10;

// Numbers are blobs of little-endian doubles.
constexpr const char* kStoreTables = R"(
  CREATE TABLE IF NOT EXISTS simulators (id INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL UNIQUE);
  CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY, simulator INTEGER NOT NULL, task INTEGER NOT NULL,
    hash INTEGER NOT NULL, request BLOB NOT NULL, reply BLOB NOT NULL, failure TEXT NOT NULL,
    stderr TEXT NOT NULL, timed_out_after REAL NOT NULL);
  CREATE INDEX IF NOT EXISTS runs_by_hash ON runs (hash);
  CREATE TABLE IF NOT EXISTS arrays (
    id INTEGER PRIMARY KEY, simulator INTEGER NOT NULL, topic TEXT NOT NULL,
    height INTEGER NOT NULL, width INTEGER NOT NULL, numbers BLOB NOT NULL);
  CREATE INDEX IF NOT EXISTS arrays_by_topic ON arrays (simulator, topic);
  CREATE TABLE IF NOT EXISTS written_files (name TEXT PRIMARY KEY);
)";

std::filesystem::path store_file(const std::filesystem::path& results) {
  if (results.empty()) return {};
  std::error_code error;
  std::filesystem::create_directories(results, error);
  if (error) {
    throw InputError(
        fmt::format("cannot make the folder {}: {}", results.string(), error.message()));
  }
  return std::filesystem::absolute(results) / "store.sqlite";
}

}  // namespace

Store::Store(const std::filesystem::path& results, Identity identity)
    : database_(store_file(results)), identity_(std::move(identity)) {
  prepare_tables(results / "store.sqlite");
  std::erase_if(identity_.files, [&](const std::string& name) {
    return database_.integer("SELECT 1 FROM written_files WHERE name = ?", name) != 0;
  });
  absent_ = absent_files(identity_);
  fingerprint_ = fingerprint(identity_);
  database_.integer("INSERT OR IGNORE INTO simulators (fingerprint) VALUES (?)", fingerprint_);
  simulator_ = database_.integer("SELECT id FROM simulators WHERE fingerprint = ?", fingerprint_);
  last_old_run_ = database_.integer("SELECT max(id) FROM runs");
  was_proven_ =
      database_.integer("SELECT 1 FROM runs WHERE simulator = ? AND failure = ''", simulator_) != 0;

  Database::Query last = database_.query(
      "SELECT fingerprint FROM runs JOIN simulators ON simulators.id = simulator "
      "WHERE failure = '' ORDER BY runs.id DESC LIMIT 1");
  if (!was_proven_ && last.next()) changes_ = changes_between(last.text(0), fingerprint_);
}

void Store::prepare_tables(const std::filesystem::path& file) {
  std::int64_t application = 0, format = 0, tables = 0;
  transact("BEGIN", [&] {
    tables = database_.integer("SELECT count(*) FROM sqlite_master");
    application = database_.integer("PRAGMA application_id");
    format = database_.integer("PRAGMA user_version");
  });
  if (tables > 0 && (application != kStoreApplication || format != kStoreFormat)) {
    throw InputError(fmt::format(
        "{} was written by {}; choose another results folder", file.string(),
        application == kStoreApplication ? "another version of retrodict" : "another program"));
  }
  // A commit reaches the operating system at once, so it survives the process. It reaches the
  // disk at the next checkpoint.
  database_.execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 4000");
  if (tables > 0) return;
  transact("BEGIN IMMEDIATE", [&] {
    database_.execute(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {}",
                                  kStoreTables, kStoreApplication, kStoreFormat));
  });
}

void Store::transact(const char* begin, const std::function<void()>& work) {
  database_.integer(begin);
  try {
    work();
    database_.integer("COMMIT");
  } catch (...) {
    database_.roll_back();
    throw;
  }
}

std::vector<std::optional<Store::Found>> Store::find(Task task, std::span<const Vector> requests) {
  const auto number = static_cast<std::int64_t>(task);
  std::vector<std::optional<Found>> replies(requests.size());
  const std::lock_guard lock(mutex_);
  transact("BEGIN", [&] {
    for (size_t i = 0; i < requests.size(); ++i) {
      Database::Query row = database_.query(
          "SELECT reply, failure, timed_out_after, id FROM runs "
          "WHERE hash = ? AND simulator = ? AND task = ? AND request = ? ORDER BY id DESC",
          stable_hash(requests[i], simulator_), simulator_, number, requests[i]);
      if (!row.next()) continue;
      replies[i] = {{row.numbers(0), row.text(1), "", row.real(2)},
                    row.integer(3) <= last_old_run_};
    }
  });
  return replies;
}

void Store::commit(Task task, std::span<const Vector> requests, std::span<const Reply> replies) {
  const std::lock_guard lock(mutex_);
  transact("BEGIN IMMEDIATE", [&] {
    if (!absent_.empty()) note_written_files();
    for (size_t i = 0; i < requests.size(); ++i) {
      const Reply& reply = replies[i];
      database_.integer("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", simulator_,
                        static_cast<std::int64_t>(task), stable_hash(requests[i], simulator_),
                        requests[i], reply.values, reply.failure, reply.log, reply.timed_out_after);
    }
  });
  if (since_flush_.seconds() > kSecondsBetweenFlushes) {
    database_.integer("PRAGMA wal_checkpoint(PASSIVE)");
    since_flush_ = Stopwatch();
  }
}

/// A named file that appears during the first run is the simulator's log, not a part of it.
void Store::note_written_files() {
  const std::vector<std::string> still_absent = absent_files(identity_);
  for (const std::string& name : std::exchange(absent_, {})) {
    if (std::ranges::find(still_absent, name) != still_absent.end()) continue;
    database_.integer("INSERT OR IGNORE INTO written_files VALUES (?)", name);
    std::erase(identity_.files, name);
  }
}

std::vector<Warning> Store::warnings() const {
  const std::lock_guard lock(mutex_);
  std::vector<Warning> warnings;
  if (!changes_.empty()) {
    warnings.push_back({"simulator-changed",
                        fmt::format("The simulator has changed ({}), so the stored runs were not "
                                    "used. They are kept, and serve again if the change is undone.",
                                    changes_)});
  }
  if (const std::string now = changes_between(fingerprint_, fingerprint(identity_)); !now.empty()) {
    warnings.push_back(
        {"simulator-changed-during-run",
         fmt::format("The simulator changed during the run ({}), so the result may "
                     "mix two models. Run again; if the simulator itself writes that "
                     "file, list it under 'ignore_files'.",
                     now),
         true});
  }
  return warnings;
}

std::vector<Matrix> Store::recall(std::string_view topic) const {
  const std::lock_guard lock(mutex_);
  Database::Query rows = database_.query(
      "SELECT height, width, numbers FROM arrays WHERE simulator = ? AND topic = ? ORDER BY id",
      simulator_, topic);
  std::vector<Matrix> arrays;
  while (rows.next()) {
    Matrix array(rows.integer(0), rows.integer(1), rows.numbers(2));
    if (array.values().size() == array.rows() * array.cols()) arrays.push_back(std::move(array));
  }
  return arrays;
}

void Store::keep(std::string_view topic, const Matrix& array) {
  const std::lock_guard lock(mutex_);
  database_.integer(
      "INSERT INTO arrays SELECT NULL, ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS (SELECT 1 FROM arrays "
      "WHERE simulator = ?1 AND topic = ?2 AND height = ?3 AND width = ?4 AND numbers = ?5)",
      simulator_, topic, static_cast<std::int64_t>(array.rows()),
      static_cast<std::int64_t>(array.cols()), array.values());
}

}  // namespace retrodict::impl
