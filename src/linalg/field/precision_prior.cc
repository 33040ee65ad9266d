#include "linalg/field/precision_prior.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/linalg.h"
#include "linalg/field/frontal_cholesky.h"
#include "retrodict/error.h"

namespace retrodict::impl {
namespace {

constexpr size_t kMostFactorValues = 200'000'000;
/// Rounding can give a singular matrix, such as a graph's Laplacian, a factor all the same.
constexpr double kMostCondition = 1e14;

/// The symmetric part of a matrix Q, to which the lower triangle of another may be added.
struct SymmetricSum {
  const SparseMatrix& whole;
  const SparseMatrix* lower = nullptr;

  std::shared_ptr<const FrontTree> analyse(Memo& memo) const {
    const std::uint64_t digest =
        digest_of({whole.pattern->digest(), lower != nullptr ? lower->pattern->digest() : 0});
    auto pattern = memo.get<FrontTree>(digest, [&] {
      CholeskyPattern::Entries entries;
      for (const SparseMatrix* part : {&whole, lower}) {
        if (part == nullptr) continue;
        const Indices rows = part->pattern->entry_rows();
        for (size_t e = 0; e < rows.size(); ++e)
          entries.emplace_back(rows[e], part->pattern->columns[e]);
      }
      return FrontTree::analyse(whole.pattern->cols, entries, kMostFactorValues);
    });
    if (pattern) return pattern;
    throw InputError(fmt::format(
        "the Cholesky factor of the field's precision{} would pass the limit of {} entries",
        lower != nullptr ? ", with what the data add to it," : "", kMostFactorValues));
  }

  Vector values(double scale, double lower_scale) const {
    const SparsePattern& pattern = *whole.pattern;
    Vector all = whole.values;
    for (size_t i = 0; i < pattern.rows(); ++i) {
      for (size_t p = pattern.starts[i]; p < pattern.starts[i + 1]; ++p)
        all[p] *= pattern.columns[p] == i ? scale : scale / 2;
    }
    if (lower != nullptr) append(all, lower_scale * lower->values);
    return all;
  }
};

/// The factor of Q at a scale of 1.
struct UnitFactor {
  FrontalCholesky cholesky;
  double condition, nanoseconds, values;
};

/// By inverse iteration.
double least_eigenvalue(const FrontalCholesky& cholesky, size_t size) {
  Matrix x = Random(0).normals(size, 1);
  for (int step = 0; step < 3; ++step) x = cholesky.solve((1 / norm(x.values())) * x);
  return 1 / norm(x.values());
}

/// Through the sparse Cholesky factor of H.
class FieldSpace final : public Conditional {
 public:
  struct Prior {
    LinearMap precision;
    double log_determinant, condition;
  };
  FieldSpace(const LinearMap& map, Prior prior, FrontalCholesky cholesky, const FrontTree& pattern)
      : Conditional(map),
        prior_(std::move(prior)),
        cholesky_(std::move(cholesky)),
        costs_{pattern.nanoseconds + 4.0 * pattern.values, 0.5 * pattern.values,
               3 * pattern.nanoseconds} {}

  double log_determinant() const override {
    return 2 * cholesky_.log_diagonal() - prior_.log_determinant;
  }
  Vector weights(const Vector& data) const override { return data - root.apply(mean(data)); }
  double misfit(const Vector& data) const override {
    const Vector x = mean(data);
    return std::pow(norm(data - root.apply(x)), 2) + dot(x, prior_.precision.apply(x));
  }
  double rounding(const Vector& data) const override {
    return std::numeric_limits<double>::epsilon() *
           (prior_.condition + dot(data, data) + std::abs(prior_.log_determinant));
  }
  Vector mean(const Vector& data) const override {
    return cholesky_.solve({root.cols(), 1, root.apply_transposed(data)}).values();
  }
  Matrix multiply(const Matrix& fields) const override {
    return transpose(cholesky_.solve(transpose(fields)));
  }
  Matrix draw(size_t count, const Random& random) const override {
    return transpose(cholesky_.solve_lower_transposed(Random(random).normals(root.cols(), count)));
  }
  Vector variances(const Budget& /*budget*/) const override { return cholesky_.inverse_diagonal(); }
  Marginal marginal(const LinearMap& b, const Vector& data) const override {
    Marginal found{b.apply(mean(data)), Matrix(0, b.rows())};
    const size_t step = fields_at_once(b.cols());
    for (size_t first = 0; first < b.rows(); first += step) {
      found.covariance.append_rows(
          b.apply(multiply(b.row_block(first, std::min(step, b.rows() - first)))));
    }
    return found;
  }
  Costs nanoseconds() const override { return costs_; }

 private:
  Prior prior_;
  FrontalCholesky cholesky_;
  Costs costs_;
};

class PrecisionPrior final : public FieldPrior {
 public:
  PrecisionPrior(SparseMatrix matrix, double scale, std::shared_ptr<const UnitFactor> factor,
                 Memo& memo)
      : matrix_(std::move(matrix)), scale_(scale), factor_(std::move(factor)), memo_(memo) {}

  size_t size() const override { return matrix_.pattern->cols; }
  Matrix multiply(const Matrix& fields) const override {
    return (1 / scale_) * transpose(factor_->cholesky.solve(transpose(fields)));
  }
  Matrix draw(size_t count, const Random& random) const override {
    return (1 / std::sqrt(scale_)) * transpose(factor_->cholesky.solve_lower_transposed(
                                         Random(random).normals(size(), count)));
  }
  Vector variances() const override { return (1 / scale_) * factor_->cholesky.inverse_diagonal(); }

  ConditionalPtr given(const LinearMap& root) const override {
    if (fills_in(root)) return FieldPrior::given(root);
    // Noise of one level leaves RᵀR a multiple of what it was.
    const Vector& scales = root.scales();
    const bool level = std::ranges::count(scales, scales[0]) == std::ssize(scales);
    const auto gram = [&] {
      return std::make_shared<const SparseMatrix>(
          lower_gram(*root.sparse(), level ? Vector(scales.size(), 1.0) : scales));
    };
    const auto added = level ? memo_.get<SparseMatrix>(root.sparse()->digest(), gram) : gram();
    const SymmetricSum sum{matrix_, added.get()};
    const std::shared_ptr<const FrontTree> pattern = sum.analyse(memo_);
    std::optional<FrontalCholesky> cholesky =
        FrontalCholesky::factorise(pattern, sum.values(scale_, level ? scales[0] * scales[0] : 1));
    if (!cholesky) return nullptr;
    return std::make_shared<FieldSpace>(
        root,
        FieldSpace::Prior{{matrix_, Vector(size(), scale_)},
                          2 * factor_->cholesky.log_diagonal() + size() * std::log(scale_),
                          factor_->condition},
        std::move(*cholesky), *pattern);
  }

  Costs nanoseconds(const LinearMap& root) const override {
    const double product = factor_->values, products = root.rows() * product;
    return {product, product / 2, fills_in(root) ? products : factor_->nanoseconds + 4 * product,
            products};
  }

 private:
  /// A few long rows, such as rays or averages, join elements that lie far apart.
  static bool fills_in(const LinearMap& root) {
    constexpr size_t kLongestLocalRow = 32;
    if (root.sparse() == nullptr) return true;
    const Indices& starts = root.sparse()->pattern->starts;
    const auto is_long = [](size_t first, size_t last) { return last - first > kLongestLocalRow; };
    return root.rows() <= kMostDenseData && 2 * root.rows() < root.cols() &&
           std::ranges::adjacent_find(starts, is_long) != starts.end();
  }

  SparseMatrix matrix_;
  double scale_;
  std::shared_ptr<const UnitFactor> factor_;
  Memo& memo_;
};

}  // namespace

FieldPriorPtr precision_prior(SparseMatrix matrix, double scale, Memo& memo) {
  if (scale < 0) {
    matrix.values = -1.0 * matrix.values;
    scale = -scale;
  }
  if (!std::isnormal(scale) || !all_finite(matrix.values)) return nullptr;
  auto factor = memo.get<UnitFactor>(matrix.digest(), [&]() -> std::shared_ptr<const UnitFactor> {
    const SymmetricSum sum{matrix};
    const std::shared_ptr<const FrontTree> pattern = sum.analyse(memo);
    std::optional<FrontalCholesky> cholesky = FrontalCholesky::factorise(pattern, sum.values(1, 0));
    if (!cholesky) return nullptr;
    const double condition =
        std::ranges::max(matrix.values) / least_eigenvalue(*cholesky, pattern->order.size());
    if (!(condition < kMostCondition)) return nullptr;
    return std::make_shared<UnitFactor>(
        UnitFactor{std::move(*cholesky), condition, pattern->nanoseconds, 1.0 * pattern->values});
  });
  if (!factor) return nullptr;
  return std::make_shared<PrecisionPrior>(std::move(matrix), scale, std::move(factor), memo);
}

}  // namespace retrodict::impl
