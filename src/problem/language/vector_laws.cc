#include "problem/language/vector_laws.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/limits.h"
#include "core/linalg.h"
#include "distributions/categories.h"
#include "distributions/constrained.h"
#include "problem/language/implicit.h"
#include "problem/language/indexing.h"

namespace retrodict::impl {
namespace {

using Written = std::vector<const Expression*>;

/// How a subject divides into vectors.
struct VectorLayout {
  size_t rows = 1, width = 1;
  bool is_matrix = false;
  Indices kept;  ///< the rows that are not missing

  Indices shape() const { return is_matrix ? Indices{rows, width} : Indices{width}; }
};

/// A vector state has a column for each row of the data, and so is turned to have a row for each.
Operand evaluate_rows(CallArguments& reader, const Expression& expression) {
  Operand value = reader.scope.evaluate(expression);
  value.numbers(expression.place);
  if (value.node.is_constant() && (reader.subject.is_prior || value.shape.size() < 2))
    refuse_gaps(value);
  if (!value.column_per_row) return value;
  return {.node = transpose(value.node, value.shape[0], value.shape[1]),
          .shape = {value.shape[1], value.shape[0]},
          .uses = value.uses,
          .on_new_rows = value.on_new_rows};
}

Operand observed_values(CallArguments& reader, const Expression& call) {
  const Subject& subject = reader.subject;
  if (!subject.size) {
    call.place.fail(fmt::format(
        "'{}' cannot be predicted at new inputs: its distribution is tied to the data's own rows",
        subject.name));
  }
  return reader.scope.whole().lookup(subject.name, call.place);
}

Indices kept_rows(const CallArguments& reader, const Expression& call, size_t rows, size_t width) {
  Indices present(rows, reader.subject.kept != nullptr ? 0 : width);
  if (reader.subject.kept != nullptr) {
    for (const size_t element : *reader.subject.kept) ++present[element / width];
  }
  Indices kept;
  for (size_t row = 0; row < rows; ++row) {
    if (present[row] == width) kept.push_back(row);
    if (present[row] % width == 0) continue;
    reader.refuse(call.place,
                  fmt::format("{} takes a whole vector or none of it, but a part of {} is missing",
                              call.word, rows == 1 ? "this one" : fmt::format("row {}", row + 1)));
  }
  return kept;
}

/// From the data, or else from a parameter's declaration and what the argument `like` adds to it.
VectorLayout layout_of(CallArguments& reader, const Expression& call, const Operand& like) {
  const Subject& subject = reader.subject;
  Indices shape = subject.is_prior ? like.shape : observed_values(reader, call).shape;
  if (shape.empty()) shape = {1};
  VectorLayout layout{shape.size() == 2 ? shape[0] : 1, shape.back(), shape.size() == 2};
  if (subject.rows > 0) layout = {subject.rows, layout.width, true};
  if (subject.width > 0) layout.width = subject.width;
  check_size(static_cast<double>(layout.rows) * layout.width, call.place);
  layout.kept = kept_rows(reader, call, layout.rows, layout.width);
  return layout;
}

void check_rows(const CallArguments& reader, const RowVectors& given, const Indices& kept,
                const Family::Argument& rule, const SourceLocation& place) {
  if (!reader.subject.checks_ranges || !given.values.is_constant()) return;
  for (size_t i = 0; i < given.values.size(); ++i) {
    const double value = given.values.values()[i];
    const std::string_view wanted = range_missed(value, rule.range);
    if (wanted.empty()) continue;
    const std::string row =
        given.count() > 1 ? fmt::format(" of row {}", kept[i / given.width] + 1) : "";
    reader.refuse(place, fmt::format("'{}' must be {}, but it is {} in element {}{}", rule.name,
                                     wanted, value, i % given.width + 1, row));
  }
}

/// An argument with a row for each kept one. It may be given as one row, or as one number.
RowVectors over_layout(CallArguments& reader, const Operand& value, const VectorLayout& layout,
                       const Family::Argument& rule, const SourceLocation& place) {
  const bool shared = value.size() == 1 || value.shape == Indices{layout.width};
  if (!shared && value.shape != Indices{layout.rows, layout.width}) {
    reader.refuse(place, fmt::format("'{}' is {}, so '{}' cannot be {}", reader.subject.name,
                                     Operand{.shape = layout.shape()}.describe(), rule.name,
                                     value.describe()));
  }
  const Sources& sources = reader.scope.names().sources;
  if (!shared && value.labels && !value.labels_carried && reader.subject.groups &&
      !same_labels(value.labels, reader.subject.groups))
    reader.refuse(place, "its rows belong to other groups");
  reader.form = {.shape = layout.shape(), .uses = value.uses};
  if (layout.is_matrix != shared) {
    reader.form.labels = value.labels;
    reader.form.labels_carried = value.labels_carried;
  }
  refuse_other_order(sources, reader.form, reader.form, place);
  const RowVectors given = shared ? RowVectors{spread(value.node, layout.width), layout.width}
                                  : RowVectors{value.node, layout.width}.rows(layout.kept);
  check_rows(reader, given, layout.kept, rule, place);
  return shared ? RowVectors{repeat_row(given.values, layout.kept.size()), layout.width} : given;
}

void require_two(const CallArguments& reader, const Expression& call, size_t width) {
  if (width >= 2) return;
  reader.refuse(call.place, fmt::format("{} needs at least two categories; {}", call.word,
                                        reader.subject.is_prior ? "give it a vector, or give 'size'"
                                                                : "it has one"));
}

void require_observation(const CallArguments& reader, const Expression& call) {
  if (!reader.subject.is_prior) return;
  reader.refuse(call.place,
                fmt::format("{} is for observations; parameters are continuous", call.word));
}

/// Probabilities that come from an ODE may dip below 0 by its solver's error.
RowVectors usable_probabilities(CallArguments& reader, const RowVectors& p,
                                const SourceLocation& place) {
  if (reader.subject.checks_ranges && !always(less(0, p.sums())))
    reader.refuse(place, "the probabilities cannot all be 0");
  return {reader.scope.states.at_least_zero(p.values), p.width};
}

/// An argument of a scalar observation: one vector for them all, or a row for each that is kept.
RowVectors for_each_observation(CallArguments& reader, const Expression& expression,
                                const Family::Argument& rule) {
  const Subject& subject = reader.subject;
  const Operand value = evaluate_rows(reader, expression);
  RowVectors given{value.node, value.shape.empty() ? 1 : value.shape.back()};
  const size_t rows = subject.size.value_or(given.count());
  const bool is_column = value.shape.size() == 1 && !value.uses.empty() &&
                         (value.on_new_rows || (value.size() == rows && !value.node.is_constant()));
  const bool joins_columns = value.shape.size() == 1 && !value.uses.empty() && rows > 1 &&
                             value.size() > rows && value.uses[0]->size() == rows &&
                             !value.node.is_constant();
  if (joins_columns) {
    reader.refuse(expression.place,
                  fmt::format("'{}' joins columns end to end; for a row for each observation, give "
                              "every item that length, as in transpose([0 * x, a * x, b * x])",
                              rule.name));
  }
  if (is_column || (given.count() > 1 && given.count() != rows)) {
    reader.refuse(
        expression.place,
        fmt::format("'{}' must be one vector for all observations, or a matrix with a row "
                    "for each, such as transpose([a, b, c]); this is {}{}",
                    rule.name, value.describe(), is_column ? " with an element for each" : ""));
  }
  if (value.shape.size() == 2) {
    const Operand each{
        .shape = {given.count()}, .uses = value.uses, .on_new_rows = value.on_new_rows};
    reader.form = spread_together({reader.form, each}, expression.place);
  }
  const Indices kept = kept_rows(reader, expression, rows, 1);
  if (given.count() > 1) given = given.rows(kept);
  check_rows(reader, given, kept, rule, expression.place);
  return given;
}

Distribution read_categorical(CallArguments& reader, const Expression& call, const Written& given) {
  require_observation(reader, call);
  const RowVectors p = for_each_observation(reader, *given[0], {"p", Range::non_negative});
  require_two(reader, call, p.width);
  return categorical(usable_probabilities(reader, p, given[0]->place));
}

Distribution read_ordered_logistic(CallArguments& reader, const Expression& call,
                                   const Written& given) {
  require_observation(reader, call);
  const Node eta = reader.argument(*given[0]);
  reader.check_range(eta, {"eta"}, given[0]->place);
  const RowVectors cuts = for_each_observation(reader, *given[1], {"cuts"});
  const size_t gaps = cuts.width - 1;
  if (gaps > 0 && reader.subject.checks_ranges &&
      !always(less_equal(cuts.columns(0, gaps).values, cuts.columns(1, gaps).values)))
    reader.refuse(given[1]->place, "the cuts must increase");
  return ordered_logistic(eta, cuts);
}

Distribution read_multinomial(CallArguments& reader, const Expression& call, const Written& given) {
  require_observation(reader, call);
  const Operand value = evaluate_rows(reader, *given[0]);
  const VectorLayout layout = layout_of(reader, call, value);
  require_two(reader, call, std::min(layout.width, value.size()));
  const RowVectors p =
      over_layout(reader, value, layout, {"p", Range::non_negative}, given[0]->place);
  const RowVectors counts{observed_values(reader, call).node, layout.width};
  return multinomial(usable_probabilities(reader, p, given[0]->place),
                     counts.rows(layout.kept).sums());
}

Distribution read_dirichlet(CallArguments& reader, const Expression& call, const Written& given) {
  const Operand value = evaluate_rows(reader, *given[0]);
  const VectorLayout layout = layout_of(reader, call, value);
  require_two(reader, call, layout.width);
  const RowVectors a = over_layout(reader, value, layout, {"a", Range::positive}, given[0]->place);
  return reader.subject.is_prior ? dirichlet_prior(a) : dirichlet(a);
}

Distribution read_lkj(CallArguments& reader, const Expression& call, const Written& given) {
  const Subject& subject = reader.subject;
  if (!subject.is_prior) reader.refuse(call.place, "lkj is for priors");
  const size_t size = subject.width;
  if (size < 2 || subject.rows > 0) {
    reader.refuse(
        call.place,
        "the form is { dist = \"lkj(eta)\", size = K }, with K at least 2, and no 'by' or "
        "'rows'");
  }
  if (size * (size - 1) / 2 > kMaxUnreducedParameters) {
    reader.refuse(call.place, fmt::format("it has {} correlations, and the limit on size is {}",
                                          size * (size - 1) / 2, kMaxUnreducedParameters));
  }
  const Operand eta = evaluate_rows(reader, *given[0]);
  if (eta.size() != 1) reader.refuse(given[0]->place, "'eta' must be a single number");
  reader.check_range(eta.node, {"eta", Range::positive}, given[0]->place);
  reader.form.shape = {size, size};
  return lkj(eta.node, size);
}

/// Whether each row of the subject is a vector of that size. With `by` alone, a covariance that has
/// a row for each group joins the groups.
bool has_normal_rows(CallArguments& reader, const Expression& call, const Operand& mean,
                     size_t size) {
  const Subject& subject = reader.subject;
  if (!subject.is_prior) {
    return subject.size.value_or(size) != size && observed_values(reader, call).shape.size() == 2;
  }
  return subject.is_matrix() || (subject.groups && subject.rows != size) || mean.shape.size() == 2;
}

bool is_symmetric(Node matrix, size_t size) {
  const Node sd = sqrt(abs(diagonal(matrix, size)));
  return always(less_equal(abs(matrix - transpose(matrix, size, size)),
                           1e-6 * matmul(sd, sd, size, 1, size)));
}

Distribution checked_multi_normal(const CallArguments& reader, Node mean, Node matrix, size_t size,
                                  size_t rows, const SourceLocation& place) {
  if (matrix.is_constant()) {
    Indices all(size);
    std::iota(all.begin(), all.end(), 0);
    check_rows(reader, {matrix, size}, all, {"covariance"}, place);
    if (!is_symmetric(matrix, size)) reader.refuse(place, "the covariance must be symmetric");
  }
  Distribution result = multi_normal(mean, matrix, size, rows);
  if (!always(less(0, diagonal(result.factor, size))))
    reader.refuse(place, "the covariance must be positive definite");
  return result;
}

/// Nothing where the matrix is to be formed.
std::optional<Distribution> read_field(CallArguments& reader, const Operand& matrix,
                                       const Written& given) {
  const Subject& subject = reader.subject;
  const size_t size = matrix.shape[0];
  if (!subject.is_prior || subject.is_matrix() || size < reader.scope.names().least_field ||
      matrix.shape[1] != size || subject.size.value_or(size) != size ||
      reader.scope.evaluate(*given[0]).shape.size() > 1)
    return std::nullopt;
  if (size > kMaxFieldElements) {
    reader.refuse(given[1]->place,
                  fmt::format("the field has {} elements, and the limit on size is {}", size,
                              kMaxFieldElements));
  }
  const KernelNode* kernel = kernel_of(matrix);
  if (kernel != nullptr && !all_finite(kernel->points.values()))
    reader.refuse(given[1]->place, "the kernel's points must be finite");
  reader.form.shape = {size};
  const Node mean = reader.argument(*given[0]);
  reader.check_range(mean, {"mean"}, given[0]->place);
  return field_distribution({mean, *matrix.implicit});
}

Distribution with_covariance(CallArguments& reader, const Expression& call, const Written& given,
                             const Operand& covariance) {
  const Subject& subject = reader.subject;
  const SourceLocation& place = given[1]->place;
  Node matrix = covariance.numbers(place);
  size_t size = covariance.shape.empty() ? 1 : covariance.shape[0];
  const auto require_size = [&](size_t wanted) {
    if (matrix.size() == size * size && size == wanted) return;
    reader.refuse(place, fmt::format("the covariance must be a square matrix of size {}, not {}",
                                     wanted, covariance.describe()));
  };
  if (has_normal_rows(reader, call, reader.scope.evaluate(*given[0]), size)) {
    const Operand mean = evaluate_rows(reader, *given[0]);
    const VectorLayout layout =
        layout_of(reader, call, mean.shape.size() == 2 ? mean : Operand{.shape = {size}});
    require_size(layout.width);
    const Node means = over_layout(reader, mean, layout, {"mean"}, given[0]->place).values;
    return checked_multi_normal(reader, means, matrix, size, layout.kept.size(), place);
  }
  require_size(subject.size.value_or(size));
  reader.form.shape = {size};
  const Node mean = reader.argument(*given[0]);
  if (const Indices* kept = subject.kept) {
    matrix = RowVectors{matrix, size}.rows(*kept).columns(*kept).values;
    size = kept->size();
  }
  reader.check_range(mean, {"mean"}, given[0]->place);
  return checked_multi_normal(reader, mean, matrix, size, 1, place);
}

Distribution read_multi_normal(CallArguments& reader, const Expression& call,
                               const Written& given) {
  const Operand covariance = reader.scope.evaluate_implicit(*given[1]);
  if (kernel_of(covariance) != nullptr) {
    if (std::optional<Distribution> field = read_field(reader, covariance, given)) return *field;
  }
  return with_covariance(reader, call, given, formed(covariance, given[1]->place));
}

void require_symmetric(const CallArguments& reader, const SparseNode& matrix,
                       const SourceLocation& place) {
  const Node values = matrix.scaled_values();
  if (!values.is_constant()) return;
  const SparseNode unit{matrix.pattern, values, values.graph().constant(1)};
  const Node gaps = (unit + scale_rows(transpose(unit), -unit.factor)).values;
  if (!always(less_equal(abs(gaps), 1e-6 * fold_elements(Op::max, abs(values)))))
    reader.refuse(place, "the precision must be symmetric");
}

Distribution read_multi_normal_precision(CallArguments& reader, const Expression& call,
                                         const Written& given) {
  const SourceLocation& place = given[1]->place;
  Operand precision = reader.scope.evaluate_implicit(*given[1]);
  const size_t size = precision.shape.empty() ? 1 : precision.shape[0];
  if (precision.size() != size * size)
    reader.refuse(place, fmt::format("the precision must be square, not {}", precision.describe()));
  if (const SparseNode* sparse = sparse_of(precision)) {
    require_symmetric(reader, *sparse, place);
    if (std::optional<Distribution> field = read_field(reader, precision, given)) return *field;
    if (size > kMaxFormedField && reader.subject.size.value_or(size) != size) {
      reader.refuse(place, fmt::format("the precision must be a square matrix of size {}, not {}",
                                       *reader.subject.size, precision.describe()));
    }
  }
  precision = formed(precision, place);
  const Node matrix = precision.numbers(place), turned = transpose(matrix, size, size);
  if (matrix.is_constant() && !is_symmetric(matrix, size))
    reader.refuse(place, "the precision must be symmetric");
  precision.node = dense_inverse(matrix.is_constant() ? matrix : 0.5 * (matrix + turned), size);
  if (!always(less(0, diagonal(precision.node, size))))
    reader.refuse(place, "the precision must be positive definite");
  return with_covariance(reader, call, given, precision);
}

}  // namespace

const std::vector<VectorLaw>& vector_laws() {
  static const std::vector<VectorLaw> kLaws{
      {{"multi_normal", {{"mean"}, {"covariance"}}, nullptr}, read_multi_normal},
      {{"multi_normal_precision", {{"mean"}, {"precision"}}, nullptr}, read_multi_normal_precision},
      {{"dirichlet", {{"a"}}, nullptr}, read_dirichlet},
      {{"lkj", {{"eta"}}, nullptr}, read_lkj},
      {{"categorical", {{"p"}}, nullptr}, read_categorical},
      {{"ordered_logistic", {{"eta"}, {"cuts"}}, nullptr}, read_ordered_logistic},
      {{"multinomial", {{"p"}}, nullptr}, read_multinomial}};
  return kLaws;
}

const VectorLaw* find_vector_law(const std::string& name) {
  const auto found = std::ranges::find_if(
      vector_laws(), [&](const VectorLaw& law) { return law.signature.name == name; });
  return found == vector_laws().end() ? nullptr : &*found;
}

}  // namespace retrodict::impl
