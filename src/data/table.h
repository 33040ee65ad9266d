#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/config_node.h"
#include "data/usage.h"

namespace retrodict::impl {

struct Column {
  std::string name;    ///< as formulas spell it
  std::string header;  ///< as the file spells it
  Vector numbers;      ///< NaN for a missing cell; empty for a column of text
  /// The cells of a column of text; of dates, whose numbers are days since the earliest; and of
  /// true and false, whose numbers are 1 and 0.
  std::vector<std::string> texts;
  /// Why the column has no numbers, where its cells are ambiguous or mostly numbers: a whole
  /// message that names the file, the cell and the key that settles it. It is raised only if a
  /// formula uses the column as numbers.
  std::string fault;
  double date_origin = kNaN;   ///< for dates: the earliest, in days since 1970
  bool number_labels = false;  ///< `texts` spell the numbers, as they name groups
};

struct Table {
  std::string file;  ///< as named in messages
  std::vector<Column> columns;
  Indices lines;  ///< each row's line in the file
  /// What was passed over although it might be data, such as a row of units: whole sentences.
  std::vector<std::string> notes;
  /// What was read in one way although it might be meant in another: whole sentences.
  std::vector<std::string> doubts;
};

/// One of the tables in a file.
struct TableOutline {
  size_t header_line = 0, last_line = 0, rows = 0;
  std::vector<std::string> headers;
};

/// The keys of [data] that say how to read its file: columns, separator, decimal and the like.
/// A number or an array under one of them is not an option, and is ignored here.
const std::vector<std::string>& table_option_keys();

/// Reads a delimited file. `options` is the table that named it; other keys in it are ignored.
Table read_table(const std::filesystem::path& file, const ConfigNode& options,
                 const Usage& usage = {});

/// The tables of a file that can be told by their shape alone.
std::vector<TableOutline> list_tables(const std::filesystem::path& file, const ConfigNode& options);

/// Reads a table's lists as its file would be read: texts as dates, numbers or truth values, and
/// the codes in `missing` as gaps. Each keeps its texts, as labels. Returns the doubts.
std::vector<std::string> read_lists(const std::vector<Column*>& lists, const ConfigNode& options,
                                    const Usage& usage);

/// The column of that name; failing that, the only one whose name differs in letter case alone.
const Column* find_column(const Table& table, std::string_view name);

/// A sentence on two labels of a text column that differ only as a slip of the hand would make
/// them, such as "treated" and "Treated.", if it has any.
std::optional<std::string> find_similar_labels(const Column& column);

/// Reads numbers with no header.
Matrix read_matrix(const std::filesystem::path& file, const ConfigNode& options);

}  // namespace retrodict::impl
