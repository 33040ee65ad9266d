#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "core/parallel.h"
#include "report/findings.h"
#include "report/formats.h"
#include "report/report.h"
#include "report/text.h"

namespace retrodict::impl {
namespace {

constexpr size_t kCellBytes = 26;  // a comma and the longest double
constexpr size_t kCellsInPiece = 4096;
constexpr size_t kPiecesAtOnce = 16;
constexpr double kCellNanoseconds = 50;

bool spells_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, value).ptr == end && std::isfinite(value);
}

/// A comma, then the shortest text that reads back as `value`; nothing for NaN.
char* put_number_cell(char* out, double value) {
  *out++ = ',';
  return std::isnan(value) ? out : fmt::format_to(out, FMT_COMPILE("{}"), value);
}

/// One candidate's draws, lined up with the file's columns.
struct DrawBlock {
  std::string name;
  std::vector<const double*> columns;  ///< null where the candidate lacks one
  size_t count = 0;
  size_t chain_length = 1;

  void write(size_t first, size_t last, std::string& text) const {
    text.resize((last - first) * (name.size() + (columns.size() + 2) * kCellBytes));
    char* out = text.data();
    for (size_t draw = first; draw < last; ++draw) {
      out = std::ranges::copy(name, out).out;
      out = fmt::format_to(out, FMT_COMPILE(",{},{}"), draw / chain_length + 1,
                           draw % chain_length + 1);
      for (const double* column : columns) out = put_number_cell(out, column ? column[draw] : kNaN);
      *out++ = '\n';
    }
    text.resize(out - text.data());
  }
};

using ColumnPlaces = std::unordered_map<std::string_view, size_t>;

DrawBlock block_of(const CandidateResult& candidate, const ColumnPlaces& places) {
  const Draws& draws = candidate.draws;
  DrawBlock block{text_cell(candidate.name), std::vector<const double*>(places.size() + 2),
                  draws.values.cols()};
  const size_t chains = std::max<size_t>(draws.chains, 1);
  block.chain_length = std::max<size_t>((block.count + chains - 1) / chains, 1);
  if (draws.log_likelihood.size() == block.count) block.columns[0] = draws.log_likelihood.data();
  if (draws.log_prior.size() == block.count) block.columns[1] = draws.log_prior.data();
  for (const size_t row : drawn_rows(candidate)) {
    block.columns[2 + places.at(candidate.posterior[row].name)] = draws.values.row(row).data();
  }
  return block;
}

void add_prediction_rows(std::string& text, const Result& result, const std::string& opening,
                         const std::vector<Quantity>& quantities) {
  for (const Quantity& quantity : quantities) {
    const std::optional<size_t> row = prediction_row(result, quantity.name);
    text += opening + text_cell(row ? stem_of(quantity.name) : quantity.name) + ',';
    if (row) text += std::to_string(*row + 1);
    for (const auto& [name, cells] : result.prediction_inputs) {
      text += ',' + (row ? text_cell(cells[*row]) : "");
    }
    for (double value :
         {quantity.mean, quantity.sd, quantity.mcse, quantity.q05, quantity.q50, quantity.q95}) {
      char cell[kCellBytes];
      text.append(cell, put_number_cell(cell, value));
    }
    text += '\n';
  }
}

}  // namespace

std::string text_cell(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  const bool guarded = first != std::string_view::npos && !spells_number(text) &&
                       std::string_view("=+-@\t\r\n'").find(text[first]) != std::string_view::npos;
  const bool enclosed = text.find_first_of(",;\"\t\r\n") != std::string_view::npos;
  std::string cell = enclosed ? "\"" : "";
  if (guarded) cell += '\'';
  for (char byte : text) cell.append(byte == '"' ? 2 : 1, byte);
  return enclosed ? cell + '"' : cell;
}

void stream_draws(const Result& result, const std::function<void(std::string_view)>& sink) {
  ColumnPlaces places;
  std::string header(kDrawsOpening);
  for (const CandidateResult& candidate : result.candidates) {
    for (const size_t row : drawn_rows(candidate)) {
      const Quantity& quantity = candidate.posterior[row];
      if (places.emplace(quantity.name, places.size()).second) {
        header += ',' + text_cell(quantity.name);
      }
    }
  }
  sink(header + '\n');

  const size_t rows_in_piece = kCellsInPiece / (places.size() + 2) + 1;
  std::vector<std::string> pieces(kPiecesAtOnce);
  for (const CandidateResult& candidate : result.candidates) {
    const DrawBlock block = block_of(candidate, places);
    for (size_t start = 0; start < block.count; start += kPiecesAtOnce * rows_in_piece) {
      const size_t count = std::min(kPiecesAtOnce, (block.count - start - 1) / rows_in_piece + 1);
      parallel_for(count, kCellsInPiece * kCellNanoseconds, [&](size_t piece) {
        const size_t first = start + piece * rows_in_piece;
        block.write(first, std::min(first + rows_in_piece, block.count), pieces[piece]);
      });
      for (size_t piece = 0; piece < count; ++piece) sink(pieces[piece]);
    }
  }
}

std::string draws_csv(const Result& result) {
  std::string text;
  stream_draws(result, [&](std::string_view piece) { text += piece; });
  return text;
}

std::string predictions_csv(const Result& result) {
  std::string rows;
  const auto add = [&](const std::string& candidate, const auto& holder) {
    add_prediction_rows(rows, result, candidate + ",prediction,", holder.predictions);
    add_prediction_rows(rows, result, candidate + ",fitted,", holder.fitted);
  };
  add(".averaged", result);
  for (const CandidateResult& candidate : result.candidates) {
    add(text_cell(candidate.name), candidate);
  }
  if (rows.empty()) return rows;
  std::string header(kPredictionsOpening);
  for (const auto& [name, cells] : result.prediction_inputs) header += ',' + text_cell(name);
  return header + ",.mean,.sd,.mcse,.q05,.q50,.q95\n" + rows;
}

}  // namespace retrodict::impl
