#include "linalg/field/linear_map.h"

#include "core/linalg.h"
#include "core/parallel.h"
#include "linalg/blocked.h"

namespace retrodict::impl {

LinearMap::LinearMap(Matrix dense)
    : dense_(std::make_shared<Matrix>(std::move(dense))), scales_(dense_->rows(), 1.0) {}

LinearMap::LinearMap(SparseMatrix entries, Vector scales)
    : sparse_(std::make_shared<SparseMatrix>(std::move(entries))), scales_(std::move(scales)) {
  assert(scales_.size() == sparse_->pattern->rows());
}

LinearMap LinearMap::with_scales(Vector scales) const {
  assert(sparse_ && scales.size() == rows());
  LinearMap other = *this;
  other.scales_ = std::move(scales);
  return other;
}

bool LinearMap::is_finite() const {
  return all_finite(scales_) && all_finite(sparse_ ? sparse_->values : dense_->values());
}

std::uint64_t LinearMap::digest() const {
  return digest_of(scales_, sparse_ ? sparse_->digest() : digest_of(dense_->values()));
}

double LinearMap::nanoseconds() const {
  return sparse_ ? sparse_->values.size() + rows() : 0.1 * dense_->values().size();
}

Matrix LinearMap::apply(const Matrix& fields) const {
  if (dense_) return blocked_product(fields, MatrixView(*dense_).transposed());
  const SparsePattern& pattern = *sparse_->pattern;
  Matrix data(fields.rows(), rows());
  parallel_for(fields.rows(), nanoseconds(), [&](size_t k) {
    const double* field = fields.row(k).data();
    for (size_t i = 0; i < rows(); ++i) {
      double total = 0;
      for (size_t p = pattern.starts[i]; p < pattern.starts[i + 1]; ++p)
        total += sparse_->values[p] * field[pattern.columns[p]];
      data(k, i) = scales_[i] * total;
    }
  });
  return data;
}

Matrix LinearMap::apply_transposed(const Matrix& data) const {
  if (dense_) return blocked_product(data, *dense_);
  const SparsePattern& pattern = *sparse_->pattern;
  Matrix fields(data.rows(), cols());
  parallel_for(data.rows(), nanoseconds(), [&](size_t k) {
    double* field = fields.row(k).data();
    for (size_t i = 0; i < rows(); ++i) {
      const double factor = scales_[i] * data(k, i);
      for (size_t p = pattern.starts[i]; factor != 0 && p < pattern.starts[i + 1]; ++p)
        field[pattern.columns[p]] += factor * sparse_->values[p];
    }
  });
  return fields;
}

Matrix LinearMap::row_block(size_t first, size_t count) const {
  if (dense_) return dense_->row_block(first, count);
  Matrix units(count, rows());
  for (size_t k = 0; k < count; ++k) units(k, first + k) = 1;
  return apply_transposed(units);
}

LinearMap LinearMap::pick_rows(const Indices& chosen) const {
  const SparsePattern& pattern = *sparse_->pattern;
  auto picked = std::make_shared<SparsePattern>(SparsePattern{pattern.cols});
  Vector values;
  for (const size_t row : chosen) {
    for (size_t p = pattern.starts[row]; p < pattern.starts[row + 1]; ++p) {
      picked->columns.push_back(pattern.columns[p]);
      values.push_back(sparse_->values[p]);
    }
    picked->starts.push_back(values.size());
  }
  return {{std::move(picked), std::move(values)}, pick(scales_, chosen)};
}

}  // namespace retrodict::impl
