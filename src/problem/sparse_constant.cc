#include "problem/sparse_constant.h"

#include <fmt/core.h>

#include <cmath>

#include "core/limits.h"
#include "core/linalg.h"
#include "data/cell.h"
#include "data/matrix_market.h"

namespace retrodict::impl {
namespace {

/// Whole numbers from 1 to `most`, each less 1.
Indices places_in(const ConfigNode& list, size_t most) {
  Indices places;
  for (const double value : list.numbers()) {
    if (!(value >= 1 && value <= most) || value != std::floor(value)) {
      list.place.fail(fmt::format("'{}' must hold whole numbers from 1 to {}, but element {} is {}",
                                  list.key, most, places.size() + 1, value));
    }
    places.push_back(static_cast<size_t>(value) - 1);
  }
  return places;
}

SparseMatrix listed_matrix(const ConfigNode& entry) {
  entry.allow_only({"shape", "i", "j", "values"});
  const Indices last = places_in(entry.at("shape"), kMaxElements);
  if (last.size() != 2) entry.at("shape").place.fail("'shape' must be [rows, columns]");
  const Indices rows = places_in(entry.at("i"), last[0] + 1);
  const Indices columns = places_in(entry.at("j"), last[1] + 1);
  const Vector values = entry.at("values").numbers();
  if (values.empty() || rows.size() != values.size() || columns.size() != values.size())
    entry.key_place.fail("'i', 'j' and 'values' must have the same length, at least 1");
  if (!all_finite(values)) entry.at("values").place.fail("'values' must be finite");
  return SparseMatrix::from_entries(last[0] + 1, last[1] + 1, rows, columns, values);
}

}  // namespace

bool is_sparse_constant(const ConfigNode& entry) {
  const ConfigNode* file = entry.find("file");
  return file ? fold_case(file->text()).ends_with(".mtx") : entry.find("shape") != nullptr;
}

Datum read_sparse_constant(const ConfigNode& entry, const std::filesystem::path& file) {
  if (!file.empty()) entry.allow_only({"file"});
  std::variant<SparseMatrix, Matrix> read =
      file.empty() ? listed_matrix(entry) : read_matrix_market(file, entry.at("file").place);
  Datum datum{.name = entry.key, .column = {entry.key, entry.key}, .place = entry.key_place};
  if (auto* dense = std::get_if<Matrix>(&read)) {
    const bool vector = dense->rows() == 1 || dense->cols() == 1;
    datum.shape = vector ? Indices{dense->values().size()} : Indices{dense->rows(), dense->cols()};
    datum.column.numbers = std::move(dense->values());
    return datum;
  }
  datum.sparse = std::make_shared<SparseMatrix>(std::get<SparseMatrix>(std::move(read)));
  datum.shape = {datum.sparse->pattern->rows(), datum.sparse->pattern->cols};
  return datum;
}

}  // namespace retrodict::impl
