#include "forward/simulator/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstring>

#include "forward/simulator/fingerprint.h"
#include "forward/simulator/stopwatch.h"
#include "retrodict/error.h"

namespace retrodict::impl {
namespace {

void checksum_in_sql(sqlite3_context* context, int count, sqlite3_value** values) {
  std::int64_t hash = 0;
  for (sqlite3_value* value : std::span(values, count)) {
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {  // SQLite may turn 0.0 into 0
      const double number = sqlite3_value_double(value);
      hash = stable_hash(std::span(&number, 1), hash);
    } else {
      const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
      hash = stable_hash(std::string_view(bytes ? bytes : "", sqlite3_value_bytes(value)), hash);
    }
  }
  sqlite3_result_int64(context, hash);
}

std::string_view remedy_for(int status, int system_error) {
  if (status == SQLITE_FULL || system_error == ENOSPC || system_error == EDQUOT ||
      system_error == EFBIG) {
    return ". The runs stored so far are safe: make room on the disk, then run the same command to "
           "carry on";
  }
  if (status == SQLITE_BUSY) {
    return ". Another program has held it for a minute: close that, then run the same command to "
           "carry on";
  }
  return status == SQLITE_IOERR ? ". The file system refused or failed: once it works, run the "
                                  "same command to carry on, or put the results on another"
                                : "";
}

}  // namespace

bool DatabaseError::is_busy() const { return (code_ & 0xFF) == SQLITE_BUSY; }

bool DatabaseError::lacks_shared_memory() const {
  return code_ == SQLITE_IOERR_SHMOPEN || code_ == SQLITE_IOERR_SHMSIZE ||
         code_ == SQLITE_IOERR_SHMLOCK || code_ == SQLITE_IOERR_SHMMAP;
}

Database::Database(const std::filesystem::path& file)
    : name_(file.empty() ? "the temporary store" : file.string()),
      connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(file.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, kBusySeconds * 1000);
  check(sqlite3_create_function(connection, "checksum", -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                nullptr, checksum_in_sql, nullptr, nullptr));
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  // sqlite3_system_errno is not set by a commit that fails.
  const int error = status == SQLITE_IOERR || status == SQLITE_CANTOPEN ? errno : 0;
  std::string cause = fmt::format("{}: {}", name_, sqlite3_errmsg(connection_.get()));
  if (error != 0) cause += fmt::format(" ({})", std::generic_category().message(error));
  if (status == SQLITE_NOTADB || status == SQLITE_CORRUPT) {
    throw InputError(cause + "; move it away, or choose another results folder");
  }
  throw DatabaseError(cause.append(remedy_for(status, error)),
                      sqlite3_extended_errcode(connection_.get()));
}

void Database::execute(const std::string& script) {
  // SQLite does not wait by itself where two processes both turn a new file into a WAL database.
  for (const Stopwatch clock;; clock.doze()) {
    const int status = sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr);
    if (status != SQLITE_BUSY || clock.seconds() > kBusySeconds) return check(status);
  }
}

void Database::transact(const char* begin, const std::function<void()>& work) {
  integer(begin);
  try {
    work();
    integer("COMMIT");
  } catch (...) {  // the error may have ended the transaction already
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

std::int64_t Database::last_row_id() const { return sqlite3_last_insert_rowid(connection_.get()); }

void Database::take_over_checkpoints() {
  const auto count = [](void* pages, sqlite3*, const char*, int now) {
    *static_cast<int*>(pages) = now;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection_.get(), count, &log_pages_);
}

void Database::sync_log() {
  sqlite3_file* log = nullptr;
  check(sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER,
                             static_cast<void*>(&log)));
  if (log == nullptr || log->pMethods == nullptr) return;
  const int code = log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
  if (code == SQLITE_OK) return;
  const int error = errno;
  throw DatabaseError(
      fmt::format("{}: cannot sync ({}){}", name_, std::generic_category().message(error),
                  remedy_for(SQLITE_IOERR, error)),
      code);
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& statement = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  if (!statement) {
    sqlite3_stmt* compiled = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql, -1, &compiled, nullptr));
    statement.reset(compiled);
  }
  return statement.get();
}

void Database::bind(sqlite3_stmt* statement, int position, std::int64_t value) const {
  check(sqlite3_bind_int64(statement, position, value));
}

void Database::bind(sqlite3_stmt* statement, int position, double value) const {
  check(sqlite3_bind_double(statement, position, value));
}

void Database::bind(sqlite3_stmt* statement, int position, std::string_view value) const {
  check(sqlite3_bind_text64(statement, position, value.empty() ? "" : value.data(), value.size(),
                            SQLITE_STATIC, SQLITE_UTF8));
}

void Database::bind(sqlite3_stmt* statement, int position, const Vector& values) const {
  check(values.empty() ? sqlite3_bind_zeroblob(statement, position, 0)
                       : sqlite3_bind_blob64(statement, position, values.data(),
                                             values.size() * sizeof(double), SQLITE_STATIC));
}

Database::Query::~Query() { sqlite3_reset(statement_); }

bool Database::Query::next() {
  const int status = sqlite3_step(statement_);
  database_.check(status);
  return status == SQLITE_ROW;
}

std::int64_t Database::Query::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

double Database::Query::real(int column) const { return sqlite3_column_double(statement_, column); }

std::string Database::Query::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return bytes ? std::string(bytes, sqlite3_column_bytes(statement_, column)) : "";
}

Vector Database::Query::numbers(int column) const {
  const void* bytes = sqlite3_column_blob(statement_, column);
  Vector values(sqlite3_column_bytes(statement_, column) / sizeof(double));
  if (!values.empty()) std::memcpy(values.data(), bytes, values.size() * sizeof(double));
  return values;
}

}  // namespace retrodict::impl
