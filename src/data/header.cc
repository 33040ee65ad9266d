#include "data/header.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <span>
#include <tuple>

#include "data/cell.h"
#include "data/dates.h"

namespace retrodict::impl {
namespace {

/// Bounds on the work. The first two are far above what an instrument writes.
constexpr size_t kMostCandidates = 500;
constexpr size_t kInspectedCells = 50;
constexpr size_t kInspectedRows = 10;  // under a line, to tell how wide its table is

bool holds_value(const Sheet& sheet, const Sheet::Row& row, size_t first_column = 0) {
  for (size_t j = first_column; j < std::min<size_t>(row.extent, kInspectedCells); ++j) {
    if (is_value(sheet.cell(row, j))) return true;
  }
  return false;
}

/// A line that may be a header, and the position of the row after it.
struct HeaderLine {
  Sheet::Row row;
  size_t below = 0;
};

/// Among spaces, what opens a line of names may look like a name: "% t y", "#Fields: t y".
Sheet::Row without_marker(const TableSearch& search, Sheet::Row row, size_t below) {
  const Sheet& sheet = search.sheet;
  while (sheet.separator == ' ' && row.extent > 0) {
    const std::string_view first = sheet.cell(row, 0);
    const bool marker =
        first.ends_with(':') || first.starts_with('~') || name_of_header(first).empty();
    const auto fills_it = [&](const Sheet::Row& other) {
      return other.extent >= row.extent && holds_value(sheet, other);
    };
    const auto next = std::span(search.rows).subspan(below) | std::views::take(kInspectedRows);
    if (!(row.hashed && first == "#") && (!marker || std::ranges::any_of(next, fills_it))) break;
    ++row.first, --row.count, --row.extent;
  }
  return row;
}

/// In the file's order. The rows in the midst of a run of data are not among them.
std::vector<HeaderLine> header_lines(const TableSearch& search) {
  const Sheet& sheet = search.sheet;
  const Rows& rows = search.rows;
  const auto continues = [&](const Sheet::Row& row, const Sheet::Row& above) {
    for (size_t j = 0; j < row.extent && !row.after_gap && row.count == above.count; ++j) {
      if (starts_with_digit(sheet.cell(above, j)) && is_value(sheet.cell(row, j))) return true;
    }
    return false;
  };
  std::vector<HeaderLine> lines;
  const auto add = [&](const Sheet::Row& whole, size_t below) {
    const Sheet::Row row = without_marker(search, whole, below);
    if (row.extent > 0) lines.push_back({row, below});
  };
  auto comment = search.comments.begin();
  for (size_t i = 0; i < rows.size(); ++i) {
    for (; comment != search.comments.end() && comment->line < rows[i].line; ++comment) {
      add(*comment, i);
    }
    if (i == 0 || !continues(rows[i], rows[i - 1])) add(rows[i], i + 1);
  }
  return lines;
}

size_t count_distinct(const Sheet& sheet, const Sheet::Row& row) {
  std::set<std::string_view> names;
  for (size_t j = 0; j < row.extent; ++j) names.insert(sheet.cell(row, j));
  return names.size() - names.count("");
}

/// Whether the header has a cell for each one in the first row of data.
bool spans_data(const TableSearch& search, const Block& block) {
  const Sheet::Row& data = search.rows[block.first];
  return block.header->count >= data.extent ||
         (block.right < data.extent && block.header->extent > block.left + 1);
}

/// Whether the line stands right above a table, and is not a title, a remark or a row of data.
bool heads_table(const TableSearch& search, const Block& block) {
  if (block.size() == 0 || block.value_columns.empty()) return false;
  const Sheet::Row &header = *block.header, &data = search.rows[block.first];
  const bool has_units = block.first > block.below;
  const Sheet::Row& next = search.rows[block.below];
  if (has_units && next.after_gap) return false;
  if (has_units && header.extent == 1 && next.extent > 1) return false;
  if (!header.hashed) return true;
  return has_units ? search.sheet.separator != ' ' && header.count == data.count
                   : header.extent >= data.extent;
}

/// Of the lines above the same data, the one that is most like a header. The first wins a tie, as
/// units follow the names; but of comments that hold the names, the last does.
void offer(const TableSearch& search, Block block, std::vector<Block>& blocks) {
  const auto merit = [&](const Block& one) {
    const Sheet::Row &header = *one.header, &data = search.rows[one.first];
    return std::tuple(
        spans_data(search, one), !header.hashed, !holds_value(search.sheet, header),
        header.count == data.count || search.sheet.separator != ' ',
        header.hashed ? 0 : std::min<size_t>(count_distinct(search.sheet, header), data.count),
        header.hashed && one.match.names > 0 ? header.line : 0);
  };
  if (blocks.empty() || blocks.back().end <= block.below - !block.header->hashed) {
    blocks.push_back(std::move(block));
  } else if (merit(block) > merit(blocks.back())) {
    blocks.back() = std::move(block);
  }
}

bool lies_within(const std::vector<Block>& blocks, const HeaderLine& line) {
  const size_t position = line.below - !line.row.hashed;
  return !blocks.empty() && position >= blocks.back().first_values + line.row.hashed &&
         position < blocks.back().end;
}

/// Lines of details, such as "Time, 9:15", may look like the header of a small table.
void drop_details(const TableSearch& search, std::vector<Block>& blocks) {
  const auto drop_if = [&](const auto& is_detail) {
    if (!std::ranges::all_of(blocks, is_detail)) std::erase_if(blocks, is_detail);
  };
  drop_if([&](const Block& block) { return !spans_data(search, block); });
  drop_if([&](const Block& block) {
    return block.header->extent <= 2 && holds_value(search.sheet, *block.header);
  });
  drop_if([&](const Block& block) { return block.size() == 1; });
}

std::vector<Block> blocks_with_names(const TableSearch& search) {
  if (search.wanted.size() == 0) return {};
  std::map<size_t, std::vector<HeaderLine>, std::greater<>> by_names;
  for (const HeaderLine& line : header_lines(search)) {
    const WantedNames::Match match = search.wanted.match(header_cells(search.sheet, line.row));
    if (match.names > 0) by_names[match.names].push_back(line);
  }
  size_t tried = 0;
  for (const auto& [_, lines] : by_names) {
    std::vector<Block> blocks;
    for (const HeaderLine& line : lines) {
      if (lies_within(blocks, line) || ++tried > kMostCandidates) continue;
      Block block = measure_block(search, line.row, line.below);
      const std::vector<std::string_view> cells = header_cells(search.sheet, line.row);
      const bool names_values = std::ranges::any_of(
          block.value_columns, [&](size_t j) { return search.wanted.match({cells[j]}).names > 0; });
      if (names_values && heads_table(search, block)) offer(search, std::move(block), blocks);
    }
    drop_details(search, blocks);
    if (blocks.empty()) continue;
    const auto exact = [](const Block& block) { return block.match.exact; };
    const size_t most = exact(std::ranges::max(blocks, {}, exact));
    std::erase_if(blocks, [&](const Block& block) { return exact(block) < most; });
    return blocks;
  }
  return {};
}

[[noreturn]] void refuse_rivals(const TableSearch& search, const std::vector<Block>& blocks) {
  const auto last_line = [&](const Block& block) { return search.rows[block.end - 1].line; };
  throw InputError(search.sheet.at(
      *blocks[0].header,
      fmt::format(
          R"(this header and the one on line {} both hold the names that the problem uses; )"
          R"(set skip = "{}-{}" to read the first table, or skip = "1-{}{}" for the second)",
          blocks[1].header->line, last_line(blocks[0]) + 1, last_line(blocks.back()),
          last_line(blocks[0]),
          blocks.size() > 2
              ? fmt::format(", {}-{}", last_line(blocks[1]) + 1, last_line(blocks.back()))
              : "")));
}

/// One name alone may also open a row of data, or stand in a line of details.
bool has_named_header(const TableSearch& search, const Block& block) {
  if (block.match.names != 1) return block.match.names > 1;
  const Sheet::Row& last = search.rows[block.end - 1];
  const bool opens_values = block.match.columns[0] == 0 && holds_value(search.sheet, *block.header);
  return !opens_values && (last.extent <= block.header->count ||
                           search.sheet.cell(last, block.header->extent).empty());
}

/// Names that stand one under another head the rows of a table that runs across the page, or list
/// the columns of a table that has no header.
void refuse_stacked_names(const TableSearch& search) {
  const Sheet& sheet = search.sheet;
  for (size_t j = 0; j < kInspectedCells; ++j) {
    if (search.wanted.wants("", j)) return;  // by its position, which needs no header
  }
  for (size_t j = 0; j < kInspectedCells && search.wanted.size() > 1; ++j) {
    const Sheet::Row* first = nullptr;
    for (const Sheet::Row& row : search.rows | std::views::take(kMostCandidates)) {
      const std::string_view cell = sheet.cell(row, j);
      if (search.wanted.match({cell}).names == 0) continue;
      if (first == nullptr) first = &row;
      const std::string_view above = sheet.cell(*first, j);
      if (search.wanted.match({above, cell}).names == search.wanted.match({above}).names) continue;
      throw InputError(sheet.at(
          *first,
          fmt::format(R"(the problem uses {} here and {} on line {}, but no header holds both; )"
                      R"(transpose a table that runs across the page, or for one with no header )"
                      R"(set header = false and name its columns, as in )"
                      R"(columns = {{ t = "column1" }})",
                      quote_cell(above), quote_cell(cell), row.line)));
    }
  }
}

/// With no names to go by, a header has no value in it; or else years or wavelengths follow a first
/// cell that is a word.
bool looks_like_header(const TableSearch& search, const HeaderLine& line) {
  const Sheet& sheet = search.sheet;
  if (line.below >= search.rows.size()) return false;
  const std::string_view first = sheet.cell(line.row, 0);
  const auto has_name = [](std::string_view cell) { return !name_of_header(cell).empty(); };
  if (std::ranges::none_of(header_cells(sheet, line.row), has_name)) return false;
  if (!holds_value(sheet, line.row)) return line.row.extent != 2 || !first.ends_with(':');
  if (line.row.hashed || is_value(first)) return false;
  return line.row.extent > 2 || is_value(sheet.cell(search.rows[line.below], 0));
}

/// Where a table with no header starts: under any details, which open with words and end in a line
/// of another shape, such as "Begin data".
size_t find_first_row(const TableSearch& search) {
  const Sheet& sheet = search.sheet;
  const auto first = std::ranges::find_if(
      search.rows, [&](const Sheet::Row& row) { return is_value(sheet.cell(row, 0)); });
  if (search.wanted.size() == 0 || first == search.rows.begin() || first == search.rows.end())
    return 0;
  const Sheet::Row& above = first[-1];
  if (above.count == first->count || is_missing(sheet.cell(above, 0))) return 0;
  for (size_t j = 0; j < first->extent; ++j) {
    if (is_value(sheet.cell(above, j)) && is_value(sheet.cell(*first, j))) return 0;
  }
  return first - search.rows.begin();
}

/// Such as "[1/s], [Pa]". It belongs to the header even past an empty row.
bool holds_bracketed_units(const Sheet& sheet, const Sheet::Row& row) {
  size_t units = 0;
  for (size_t j = 0; j < row.extent; ++j) {
    const std::string_view cell = sheet.cell(row, j);
    if (cell.empty()) continue;
    if (!cell.starts_with('[') && !cell.starts_with('(')) return false;
    ++units;
  }
  return units > 1;
}

}  // namespace

TableSearch start_search(Sheet& sheet, const Format& format, const WantedNames& wanted,
                         std::vector<Sheet::Row>& commented_data) {
  TableSearch search{sheet, format, wanted, std::move(sheet.rows), {}};
  Rows& rows = search.rows;
  // A leading '#' marks no comment in "#N/A", nor where most rows have labels such as "#12".
  const auto is_labelled = [&](const Sheet::Row& row) {
    const std::string_view first = sheet.cell(row, 0);
    return row.hashed && first.size() > 1 && first.find(' ') == first.npos &&
           holds_value(sheet, row, 1);
  };
  const size_t labelled = std::ranges::count_if(rows, is_labelled);
  const size_t plain = std::ranges::count(rows, false, &Sheet::Row::hashed);
  const bool double_spaced = rows.size() > 3 && std::all_of(rows.begin() + 1, rows.end(),
                                                            std::mem_fn(&Sheet::Row::after_gap));
  size_t kept = 0;
  bool gap = false;
  for (Sheet::Row row : rows) {
    gap = (gap || row.after_gap) && !double_spaced && !holds_bracketed_units(sheet, row);
    const std::string_view first = sheet.cell(row, 0);
    const bool spreadsheet_error = row.hashed && first.size() > 3 &&
                                   first.find(' ') == first.npos &&
                                   (first.ends_with('!') || first == "#NAME?");
    if (!row.hashed || (!first.empty() && is_missing(first)) || spreadsheet_error ||
        (is_labelled(row) && labelled >= plain)) {
      row.after_gap = std::exchange(gap, false);
      row.hashed = false;
      rows[kept++] = row;
      continue;
    }
    if (is_labelled(row)) commented_data.push_back(row);
    search.comments.push_back(row);
  }
  rows.resize(kept);
  if (rows.empty()) throw InputError(sheet.file + ": the file holds no data");
  return search;
}

std::vector<Block> list_blocks(const TableSearch& search) {
  std::vector<Block> blocks;
  size_t tried = 0;
  for (const HeaderLine& line : header_lines(search)) {
    if (lies_within(blocks, line) || !looks_like_header(search, line)) continue;
    if (line.row.hashed && line.row.extent < search.rows[line.below].extent) continue;
    if (++tried > kMostCandidates) break;
    Block block = measure_block(search, line.row, line.below);
    if (heads_table(search, block)) offer(search, std::move(block), blocks);
  }
  drop_details(search, blocks);
  // Details that are words on both sides have the shape of a header.
  const auto lists_details = [&](const Block& block) {
    const auto first = search.rows.begin() + block.first;
    const size_t numbers = std::count_if(first, first + block.size(), [&](const Sheet::Row& row) {
      return is_number(search.sheet.cell(row, 1));
    });
    return block.header->extent == 2 && block.value_columns[0] == 1 && 2 * numbers < block.size() &&
           block.size() < blocks.back().size();
  };
  std::vector<Block> tables;
  std::ranges::remove_copy_if(blocks, std::back_inserter(tables), lists_details);
  return tables;
}

Block find_block(const TableSearch& search) {
  const Rows& rows = search.rows;
  if (search.format.header == false)
    return measure_block(search, std::nullopt, find_first_row(search));
  if (search.format.header == true) return measure_block(search, rows[0], 1);
  std::vector<Block> blocks = blocks_with_names(search);
  if (blocks.size() > 1) refuse_rivals(search, blocks);
  if (blocks.empty()) blocks = list_blocks(search);
  if (blocks.empty() && !holds_value(search.sheet, rows[0]))
    blocks.push_back(measure_block(search, rows[0], 1));
  const auto is_named = [&](const Block& block) { return has_named_header(search, block); };
  if (std::ranges::none_of(blocks, is_named)) refuse_stacked_names(search);
  if (!blocks.empty()) {
    return std::ranges::max(
        blocks, {}, [](const Block& block) { return block.size() * block.value_columns.size(); });
  }
  throw InputError(search.sheet.at(
      rows[0],
      "no row above the data names the columns; add one, or set header = false to "
      "call them column1, column2 and so on, or header = true if this row names them"));
}

}  // namespace retrodict::impl
