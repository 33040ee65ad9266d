#pragma once

// The numbers and texts that a problem is given: its tables, inline data and constants.

#include <deque>
#include <map>

#include "contract/inference.h"
#include "data/labels.h"
#include "data/table.h"
#include "linalg/sparse_matrix.h"
#include "problem/column_usage.h"
#include "problem/description.h"

namespace retrodict::impl {

/// A column, an inline datum or a constant.
struct Datum {
  std::string name;  ///< as formulas spell it, with its table's name
  Column column;
  Indices shape;                     ///< none for a scalar, a length, or rows and columns
  std::optional<std::string> table;  ///< "" for [data]; unset for a constant
  SourceLocation place;              ///< of its key, or of the file's name
  std::string file;                  ///< empty unless it is from a table's file
  std::shared_ptr<const Indices> lines;
  std::shared_ptr<const SparseMatrix> sparse;  ///< in place of the column's numbers

  size_t size() const { return std::max(column.numbers.size(), column.texts.size()); }
  /// A cell as it names a group.
  std::string label(size_t row) const;
  /// Throws InputError, naming the file and line or else the element.
  [[noreturn]] void fail_at(size_t row, std::string_view message) const;
};

/// A table's `observed`.
struct ObservedRows {
  Vector holds;  ///< at each row that `where` keeps; NaN where a gap leaves it open
  SourceLocation place;
};

class Sources {
 public:
  /// Reads [constants], [data] and [tables], and applies each `where`.
  Sources(const Description& description, std::vector<Warning>& warnings);

  const Datum* find(std::string_view name) const;
  /// The only column whose name differs from this one in letter case alone, or null.
  const Datum* find_in_any_case(std::string_view name) const;
  const std::deque<Datum>& all() const { return data_; }
  std::vector<std::pair<std::string, Table>> tables() const;
  /// By the table's name, for those that have the key.
  const std::map<std::string, ObservedRows>& observed_rows() const { return observed_rows_; }

  /// The columns of [predict], named like those that they stand for.
  std::vector<Column> read_new_inputs(const Description& description,
                                      std::vector<Warning>& warnings) const;

 private:
  void add(Datum datum);
  /// Every row of a section's file and lists.
  std::vector<Datum> read_rows(const ConfigNode& section, const std::string& table,
                               const std::filesystem::path& folder,
                               std::vector<Warning>& warnings) const;
  /// Gives the labels their common spelling, and applies `where`.
  void choose_rows(const ConfigNode& section, const std::string& table, std::vector<Datum>& columns,
                   LabelSpellings& spellings, std::vector<Warning>& warnings) const;

  ColumnUsage usage_;
  LabelSpellings spellings_;
  std::deque<Datum> data_;
  std::map<std::string, const Datum*, std::less<>> by_name_;
  std::map<std::string, ObservedRows> observed_rows_;
};

/// A number, a list of numbers or of texts, or a list of rows.
Datum inline_datum(const ConfigNode& entry);

}  // namespace retrodict::impl
