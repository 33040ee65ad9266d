#include "forward/simulator/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstring>

#include "forward/simulator/stopwatch.h"
#include "retrodict/error.h"

namespace retrodict::impl {
namespace {

constexpr int kBusySeconds = 60;

}  // namespace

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
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  std::string cause = fmt::format("{}: {}", name_, sqlite3_errmsg(connection_.get()));
  if (const int error = sqlite3_system_errno(connection_.get()); error != 0) {
    cause += fmt::format(" ({})", std::generic_category().message(error));
  }
  if (status == SQLITE_NOTADB || status == SQLITE_CORRUPT) {
    throw InputError(cause + "; move it away, or choose another results folder");
  }
  throw std::runtime_error(
      cause + (status == SQLITE_FULL || status == SQLITE_IOERR
                   ? ". The runs stored so far are safe: make room on the disk, then run the same "
                     "command to carry on"
                   : ""));
}

void Database::execute(const std::string& script) {
  // SQLite does not wait by itself where two processes both turn a new file into a WAL database.
  for (const Stopwatch clock;; clock.doze()) {
    const int status = sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr);
    if (status != SQLITE_BUSY || clock.seconds() > kBusySeconds) return check(status);
  }
}

void Database::roll_back() {
  sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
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
