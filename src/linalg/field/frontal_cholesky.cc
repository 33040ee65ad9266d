#include "linalg/field/frontal_cholesky.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/linalg.h"
#include "core/parallel.h"
#include "linalg/blocked.h"

namespace retrodict::impl {
namespace {

Matrix rows_at(const Matrix& x, const Indices& rows) {
  Matrix taken(rows.size(), x.cols());
  for (size_t k = 0; k < rows.size(); ++k) std::ranges::copy(x.row(rows[k]), taken.row(k).data());
  return taken;
}

/// Calls body(f) for each front of a level, side by side where that repays the threads.
void for_each_front(const FrontTree& tree, const Indices& level,
                    const std::function<void(size_t)>& body) {
  const Front& one = tree.fronts[level[0]];
  const double side = one.width + one.below.size();
  parallel_for(level.size(), 500 + (2 + 0.05 * one.width) * side * side,
               [&](size_t k) { body(level[k]); });
}

}  // namespace

std::optional<FrontalCholesky> FrontalCholesky::factorise(std::shared_ptr<const FrontTree> tree,
                                                          const Vector& values) {
  FrontalCholesky factor;
  factor.blocks_.resize(tree->fronts.size());
  factor.tree_ = std::move(tree);
  std::vector<Matrix> updates(factor.blocks_.size());
  std::atomic<bool> definite = true;
  for (const Indices& level : factor.tree_->levels) {
    for_each_front(*factor.tree_, level, [&](size_t f) {
      if (!factor.eliminate(f, values, updates)) definite = false;
    });
    if (!definite) return std::nullopt;
  }
  return factor;
}

// An update is the upper triangle of what a front's subtree adds to the rows below it.
bool FrontalCholesky::eliminate(size_t f, const Vector& values, std::vector<Matrix>& updates) {
  const Front& front = tree_->fronts[f];
  const size_t width = front.width, height = front.below.size();
  Matrix lower(width, width), turned(width, height), update(height, height);
  const auto entry = [&](size_t column, size_t row) -> double& {
    return row < width ? lower(row, column) : turned(column, row - width);
  };
  for (const auto& [listed, column, row] : front.entries) entry(column, row) += values[listed];
  for (const size_t child : front.children) {
    const Matrix from = std::exchange(updates[child], {});
    const Indices& places = tree_->fronts[child].in_parent;
    for (size_t i = 0; i < places.size(); ++i) {
      const double* row = from.row(i).data();
      if (places[i] < width) {
        for (size_t j = i; j < places.size(); ++j) entry(places[i], places[j]) += row[j];
        continue;
      }
      double* to = update.row(places[i] - width).data();
      for (size_t j = i; j < places.size(); ++j) to[places[j] - width] += row[j];
    }
  }
  if (!blocked_cholesky(lower)) return false;
  if (height > 0) {
    turned = blocked_solve(lower, std::move(turned));
    subtract_upper_gram(update, turned);
  }
  blocks_[f] = {std::move(lower), std::move(turned)};
  updates[f] = std::move(update);
  return true;
}

double FrontalCholesky::log_diagonal() const {
  double total = 0;
  for (const Block& block : blocks_) total += impl::log_diagonal(block.lower);
  return total;
}

Matrix FrontalCholesky::solve(const Matrix& b) const {
  Matrix x = rows_at(b, tree_->order);
  for (size_t f = 0; f < blocks_.size(); ++f) {
    const Front& front = tree_->fronts[f];
    const Matrix own = solve_lower(blocks_[f].lower, x.row_block(front.first, front.width));
    std::ranges::copy(own.values(), x.row(front.first).data());
    if (front.below.empty()) continue;
    const Matrix passed = transpose(own) * blocks_[f].turned;
    for (size_t k = 0; k < front.below.size(); ++k) {
      for (size_t c = 0; c < x.cols(); ++c) x(front.below[k], c) -= passed(c, k);
    }
  }
  return solve_lower_transposed(std::move(x));
}

Matrix FrontalCholesky::solve_lower_transposed(Matrix z) const {
  for (size_t f = blocks_.size(); f-- > 0;) {
    const Front& front = tree_->fronts[f];
    Matrix own = z.row_block(front.first, front.width);
    if (!front.below.empty()) own = std::move(own) - blocks_[f].turned * rows_at(z, front.below);
    own = impl::solve_lower_transposed(blocks_[f].lower, std::move(own));
    std::ranges::copy(own.values(), z.row(front.first).data());
  }
  Matrix x(z.rows(), z.cols());
  for (size_t i = 0; i < z.rows(); ++i) std::ranges::copy(z.row(i), x.row(tree_->order[i]).data());
  return x;
}

// Takahashi's recurrence, from the root down. With Z for the inverse among a front's rows below,
// and Y = L₁₁⁻ᵀ L₂₁ᵀ, the inverse beside its columns is −Y Z, and among them (L₁₁ L₁₁ᵀ)⁻¹ + Y Z Yᵀ.
Vector FrontalCholesky::inverse_diagonal() const {
  Vector entries(tree_->order.size());
  std::vector<Matrix> handed(blocks_.size());
  const auto invert = [&](size_t f) {
    const Front& front = tree_->fronts[f];
    const size_t width = front.width;
    const Matrix below = std::exchange(handed[f], {});
    Matrix among = solve_rows(blocks_[f].lower, Matrix::identity(width)), beside;
    if (!below.empty()) {
      const Matrix y = blocked_solve(blocks_[f].lower, blocks_[f].turned, true);
      beside = blocked_product(y, below);
      among = std::move(among) + blocked_product(beside, MatrixView(y).transposed());
    }
    for (size_t k = 0; k < width; ++k) entries[tree_->order[front.first + k]] = among(k, k);
    for (const size_t child : front.children) {
      const Indices& places = tree_->fronts[child].in_parent;
      Matrix& part = handed[child] = Matrix(places.size(), places.size());
      for (size_t i = 0; i < places.size(); ++i) {
        for (size_t j = i; j < places.size(); ++j) {
          const size_t a = places[i], b = places[j];
          part(i, j) = part(j, i) = b < width   ? among(a, b)
                                    : a < width ? -beside(a, b - width)
                                                : below(a - width, b - width);
        }
      }
    }
  };
  for (size_t height = tree_->levels.size(); height-- > 0;)
    for_each_front(*tree_, tree_->levels[height], invert);
  return entries;
}

}  // namespace retrodict::impl
