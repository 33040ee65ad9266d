#include "forward/simulator/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "forward/simulator/fingerprint.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostShortNumbers = 64;
constexpr std::int64_t kRoomyBytes = 32 << 20;
/// Derivatives that come faster would fill a disk in days. No result depends on which are kept.
constexpr double kMostNumbersPerSecond = 10'000;

/// Stands for a long request, with the 64 bits of its row's hash. No request holds a NaN.
Vector digest_of_request(const Vector& request) {
  const auto bits = static_cast<std::uint64_t>(stable_hash(request, ~std::uint64_t{0}));
  return {kNaN, static_cast<double>(request.size()), static_cast<double>(bits >> 32),
          static_cast<double>(bits & 0xffff'ffff)};
}

bool is_quick_to_repeat(SolverTask task, const Reply& reply) {
  return task != SolverTask::values && reply.values.size() > kMostShortNumbers &&
         reply.values.size() > kMostNumbersPerSecond * reply.seconds;
}

}  // namespace

Store::Store(const std::filesystem::path& results, Identity identity)
    : file_(results), identity_(std::move(identity)) {
  file_.read([&](Database& database) {
    std::erase_if(identity_.files, [&](const std::string& name) {
      return database.integer("SELECT 1 FROM written_files WHERE name = ?", name) != 0;
    });
  });
  absent_ = absent_files(identity_);
  fingerprint_ = fingerprint(identity_);
  file_.write([&](Database& database) {
    database.integer("INSERT OR IGNORE INTO simulators (fingerprint) VALUES (?)", fingerprint_);
  });
  file_.read([&](Database& database) { identify(database); });
}

void Store::identify(Database& database) {
  simulator_ = database.integer("SELECT id FROM simulators WHERE fingerprint = ?", fingerprint_);
  last_old_run_ = database.integer("SELECT max(id) FROM runs");
  was_proven_ =
      database.integer("SELECT 1 FROM runs WHERE simulator = ? AND failure = ''", simulator_) != 0;

  Database::Query last = database.query(
      "SELECT fingerprint FROM runs JOIN simulators ON simulators.id = simulator "
      "WHERE failure = '' ORDER BY runs.id DESC LIMIT 1");
  if (!was_proven_ && last.next()) changes_ = changes_between(last.text(0), fingerprint_);
}

std::vector<std::optional<Store::Found>> Store::find(SolverTask task,
                                                     std::span<const Vector> requests) {
  const auto number = static_cast<std::int64_t>(task);
  std::vector<std::optional<Found>> replies(requests.size());
  file_.read([&](Database& database) {
    for (size_t i = 0; i < requests.size(); ++i) {
      const Vector digest = digest_of_request(requests[i]);
      Database::Query row = database.query(
          "SELECT reply, failure, timed_out_after, id, "
          "checksum = checksum(simulator, task, request, reply, failure, timed_out_after) "
          "FROM runs WHERE hash = ? AND simulator = ? AND task = ? AND request IN (?, ?) "
          "ORDER BY id DESC",
          stable_hash(requests[i], simulator_), simulator_, number, requests[i], digest);
      if (!row.next()) continue;
      if (row.integer(4) == 0) {
        damaged_runs_.insert(row.integer(3));
        continue;
      }
      replies[i] = {{row.numbers(0), row.text(1), "", row.real(2)},
                    row.integer(3) <= last_old_run_};
    }
  });
  return replies;
}

/// A group commit: whoever gets the file writes all that has queued up, so that many workers share
/// one wait for the disk.
void Store::commit(SolverTask task, std::span<const Vector> requests,
                   std::span<const Reply> replies) {
  std::unique_lock queueing(queue_mutex_);
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!replies[i].may_be_transient) queue_.push_back({task, requests[i], replies[i]});
  }
  queueing.unlock();

  const std::lock_guard writing(writer_mutex_);
  queueing.lock();
  const std::vector<Row> rows = std::exchange(queue_, {});
  queueing.unlock();
  if (rows.empty()) return;
  file_.write([&](Database& database) {
    if (is_withdrawn_) return;
    if (!absent_.empty()) note_written_files(database);
    const bool saves_room =
        database.integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") >
        kRoomyBytes;
    for (const Row& row : rows) insert(database, row, saves_room);
  });
}

void Store::insert(Database& database, const Row& row, bool saves_room) {
  if (saves_room && row.task == SolverTask::adjoint && is_quick_to_repeat(row.task, row.reply))
    return;
  if (saves_room && is_quick_to_repeat(row.task, row.reply)) {
    Row outputs{SolverTask::values, row.request, row.reply};
    outputs.reply.values.resize(row.reply.values.size() / (1 + row.request.size()));
    return insert(database, outputs, saves_room);
  }
  const bool digested = saves_room && row.request.size() > kMostShortNumbers;
  database.integer(
      "INSERT INTO runs VALUES "
      "(NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, checksum(?1, ?2, ?4, ?5, ?6, ?8))",
      simulator_, static_cast<std::int64_t>(row.task), stable_hash(row.request, simulator_),
      digested ? digest_of_request(row.request) : row.request, row.reply.values, row.reply.failure,
      row.reply.log, row.reply.timed_out_after);
  own_runs_.push_back(database.last_row_id());
}

void Store::withdraw() {
  file_.write([&](Database& database) {
    is_withdrawn_ = true;
    for (const std::int64_t id : std::exchange(own_runs_, {})) {
      database.integer("INSERT INTO withdrawn_runs SELECT * FROM runs WHERE id = ?", id);
      database.integer("DELETE FROM runs WHERE id = ?", id);
    }
    for (const std::int64_t id : std::exchange(own_arrays_, {})) {
      database.integer("DELETE FROM arrays WHERE id = ?", id);
    }
  });
}

/// A named file that appears during the first run is the simulator's log, not a part of it.
void Store::note_written_files(Database& database) {
  const std::vector<std::string> still_absent = absent_files(identity_);
  for (const std::string& name : std::exchange(absent_, {})) {
    if (std::ranges::find(still_absent, name) != still_absent.end()) continue;
    database.integer("INSERT OR IGNORE INTO written_files VALUES (?)", name);
    std::erase(identity_.files, name);
  }
}

std::vector<Warning> Store::warnings() const {
  std::string now;
  size_t damaged = 0;
  file_.read([&](Database&) {
    now = changes_between(fingerprint_, fingerprint(identity_));
    damaged = damaged_runs_.size() + damaged_arrays_.size();
  });
  std::vector<Warning> warnings;
  if (!changes_.empty()) {
    warnings.push_back({"simulator-changed",
                        fmt::format("The simulator has changed ({}), so the stored runs were not "
                                    "used. They are kept, and serve again if the change is undone.",
                                    changes_)});
  }
  if (!now.empty()) {
    warnings.push_back(
        {"simulator-changed-during-run",
         fmt::format("The simulator changed during the run ({}), so the result may "
                     "mix two models. Run again; if the simulator itself writes that "
                     "file, list it under 'ignore_files'.",
                     now),
         true});
  }
  if (damaged > 0) {
    warnings.push_back(
        {"store-damaged",
         fmt::format("store.sqlite is damaged: the checksum failed for {} of its entries. They "
                     "were not used, and the runs that were needed were made again. Check the "
                     "disk, or how the file was copied.",
                     damaged)});
  }
  return warnings;
}

std::vector<Matrix> Store::recall(std::string_view topic) const {
  std::vector<Matrix> arrays;
  file_.read([&](Database& database) {
    Database::Query rows = database.query(
        "SELECT height, width, numbers, id, "
        "checksum = checksum(simulator, topic, height, width, numbers) "
        "FROM arrays WHERE simulator = ? AND topic = ? ORDER BY id",
        simulator_, topic);
    while (rows.next()) {
      const size_t height = rows.integer(0), width = rows.integer(1);
      Vector numbers = rows.numbers(2);
      if (rows.integer(4) != 0 && numbers.size() == height * width) {
        arrays.emplace_back(height, width, std::move(numbers));
      } else {
        damaged_arrays_.insert(rows.integer(3));
      }
    }
  });
  return arrays;
}

std::int64_t Store::last_run() const {
  std::int64_t last = 0;
  file_.read([&](Database& database) {
    last = database.integer("SELECT max(id) FROM runs WHERE simulator = ?", simulator_);
  });
  return last;
}

std::vector<Archive::Run> Store::runs_until(std::int64_t number, size_t most) const {
  std::vector<Run> runs;
  file_.read([&](Database& database) {
    Database::Query rows = database.query(
        "SELECT id, request, reply, "
        "checksum = checksum(simulator, task, request, reply, failure, timed_out_after) "
        "FROM runs WHERE simulator = ? AND id <= ? AND task != ? AND failure = '' "
        "ORDER BY id DESC LIMIT ?",
        simulator_, number, static_cast<std::int64_t>(SolverTask::adjoint),
        static_cast<std::int64_t>(most));
    while (rows.next()) {
      if (rows.integer(3) != 0) {
        Vector inputs = rows.numbers(1);
        if (!inputs.empty() && std::isnan(inputs[0])) continue;  // only its digest was kept
        runs.push_back({rows.integer(0), std::move(inputs), rows.numbers(2)});
      } else {
        damaged_runs_.insert(rows.integer(0));
      }
    }
  });
  std::ranges::reverse(runs);
  return runs;
}

void Store::keep(std::string_view topic, const Matrix& array) {
  file_.write([&](Database& database) {
    if (is_withdrawn_) return;
    const std::int64_t id = database.integer(
        "INSERT INTO arrays SELECT NULL, ?1, ?2, ?3, ?4, ?5, checksum(?1, ?2, ?3, ?4, ?5) "
        "WHERE NOT EXISTS (SELECT 1 FROM arrays WHERE simulator = ?1 AND topic = ?2 AND "
        "height = ?3 AND width = ?4 AND numbers = ?5) RETURNING id",
        simulator_, topic, static_cast<std::int64_t>(array.rows()),
        static_cast<std::int64_t>(array.cols()), array.values());
    if (id != 0) own_arrays_.push_back(id);
  });
}

}  // namespace retrodict::impl
