#include "report/vector_files.h"

#include <fmt/core.h>

#include <bit>

#include "report/formats.h"

namespace retrodict::impl {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kNpyMagic{"\x93NUMPY\x01\x00", 8};
/// The header is a Python literal, so a comment can mark it as retrodict's.
constexpr std::string_view kNpyMark = "} # retrodict";
constexpr std::string_view kLabelsOpening = ".element,.label\n";

/// Always of 128 bytes, so that a reader with no library can skip 16 numbers.
std::string npy_header(size_t rows, size_t cols) {
  constexpr size_t kTextBytes = 118;
  return fmt::format("{}{}{}{:<{}}\n", kNpyMagic, static_cast<char>(kTextBytes), '\0',
                     fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}){}",
                                 rows, cols, kNpyMark),
                     kTextBytes - 1);
}

std::string_view bytes_of(const Vector& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)};
}

void add_files(const VectorSummary& vector, std::optional<size_t> candidate,
               std::vector<VectorFile>& files) {
  const VectorPaths paths = paths_of(vector, candidate);
  files.push_back({paths.statistics, [&vector](const auto& sink) {
                     sink(npy_header(vector.statistics().size(), vector.mean.size()));
                     for (const Vector* row : vector.statistics()) sink(bytes_of(*row));
                   }});
  if (!paths.draws.empty()) {
    files.push_back({paths.draws, [&vector](const auto& sink) {
                       sink(npy_header(vector.draws.rows(), vector.draws.cols()));
                       sink(bytes_of(vector.draws.values()));
                     }});
  }
  if (paths.labels.empty()) return;
  files.push_back({paths.labels, [&vector](const auto& sink) {
                     std::string text(kLabelsOpening);
                     for (size_t i = 0; i < vector.labels.size(); ++i)
                       text += fmt::format("{},{}\n", i + 1, text_cell(vector.labels[i]));
                     sink(text);
                   }});
}

}  // namespace

VectorPaths paths_of(const VectorSummary& vector, std::optional<size_t> candidate) {
  std::string stem = fmt::format("{}/{}", kVectorFolder, vector.name);
  if (candidate) stem += fmt::format(".{}", *candidate + 1);
  return {stem + ".npy", vector.draws.empty() ? "" : stem + ".draws.npy",
          vector.labels.empty() ? "" : stem + ".labels.csv"};
}

std::vector<VectorFile> vector_files(const Result& result) {
  std::vector<VectorFile> files;
  for (const VectorSummary& vector : result.vectors) add_files(vector, std::nullopt, files);
  for (size_t k = 0; k < result.candidates.size(); ++k) {
    for (const VectorSummary& vector : result.candidates[k].vectors) add_files(vector, k, files);
  }
  return files;
}

bool is_own_vector_file(std::string_view opening) {
  return opening.starts_with(kLabelsOpening) ||
         (opening.starts_with(kNpyMagic) && opening.find(kNpyMark) != std::string_view::npos);
}

}  // namespace retrodict::impl
