#pragma once

// The little of SQLite that the store uses, with exceptions and ownership.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

#include "core/matrix.h"

struct sqlite3;
struct sqlite3_stmt;

namespace retrodict::impl {

class DatabaseError : public std::runtime_error {
 public:
  DatabaseError(const std::string& message, int code) : runtime_error(message), code_(code) {}
  bool is_busy() const;
  bool lacks_shared_memory() const;

 private:
  int code_;  ///< SQLite's extended one
};

/// For one thread at a time. Its SQL has the function checksum(…) of any values, which is the same
/// in every version and on every machine.
class Database {
 public:
  static constexpr int kBusySeconds = 60;  ///< the longest wait for another's lock

  /// With no file, a private database that vanishes with this object.
  explicit Database(const std::filesystem::path& file);
  ~Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  /// A statement under way. What was bound to it must outlive it.
  class Query {
   public:
    Query(const Database& database, sqlite3_stmt* statement)
        : database_(database), statement_(statement) {}
    ~Query();
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;

    /// Runs to the next row; false at the end.
    bool next();
    std::int64_t integer(int column) const;
    double real(int column) const;
    std::string text(int column) const;
    Vector numbers(int column) const;

   private:
    const Database& database_;
    sqlite3_stmt* statement_;
  };

  /// `sql` is a literal: it is compiled once.
  template <class... Values>
  Query query(const char* sql, const Values&... values) {
    sqlite3_stmt* statement = prepared(sql);
    [[maybe_unused]] int position = 0;
    (bind(statement, ++position, values), ...);
    return {*this, statement};
  }
  /// The first column of the first row; 0 where there is no row.
  template <class... Values>
  std::int64_t integer(const char* sql, const Values&... values) {
    Query rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }
  /// Runs statements that take no values, waiting while another process holds the file.
  void execute(const std::string& script);
  /// Commits what `work` does after `begin`, or rolls it back if it throws.
  void transact(const char* begin, const std::function<void()>& work);
  std::int64_t last_row_id() const;

  // For a write-ahead log.
  /// Ends SQLite's automatic checkpoints, and counts the log's pages instead.
  void take_over_checkpoints();
  /// As of the last commit.
  int log_pages() const { return log_pages_; }
  /// Waits until the log is on the disk.
  void sync_log();

 private:
  sqlite3_stmt* prepared(const char* sql);
  void bind(sqlite3_stmt* statement, int position, std::int64_t value) const;
  void bind(sqlite3_stmt* statement, int position, double value) const;
  void bind(sqlite3_stmt* statement, int position, std::string_view value) const;
  void bind(sqlite3_stmt* statement, int position, const Vector& values) const;
  void check(int status) const;

  std::string name_;
  int log_pages_ = 0;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const void*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace retrodict::impl
