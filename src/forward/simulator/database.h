#pragma once

// The little of SQLite that the store uses, with exceptions and ownership.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "core/matrix.h"

struct sqlite3;
struct sqlite3_stmt;

namespace retrodict::impl {

/// For one thread at a time.
class Database {
 public:
  /// With no file, a private database that vanishes with this object.
  explicit Database(const std::filesystem::path& file);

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
  /// Ends the transaction, if an error has not ended it already.
  void roll_back();

 private:
  sqlite3_stmt* prepared(const char* sql);
  void bind(sqlite3_stmt* statement, int position, std::int64_t value) const;
  void bind(sqlite3_stmt* statement, int position, double value) const;
  void bind(sqlite3_stmt* statement, int position, std::string_view value) const;
  void bind(sqlite3_stmt* statement, int position, const Vector& values) const;
  void check(int status) const;

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const void*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace retrodict::impl
