#include "problem/declaration.h"

#include <fmt/core.h>

#include "core/limits.h"
#include "distributions/constrained.h"
#include "problem/language/indexing.h"

namespace retrodict::impl {
namespace {

const ConfigNode* declared_key(const ConfigNode& entry, std::string_view key) {
  return entry.kind == ConfigNode::Kind::table ? entry.find(key) : nullptr;
}

/// A formula of constants that gives up to `most` whole numbers.
Indices declared_counts(const ConfigNode& key, Scope& scope, size_t most) {
  const Node node = scope.evaluate(key).numbers(key.place);
  Indices counts;
  for (const double value :
       node.is_constant() && node.size() <= most ? node.values() : Vector{kNaN}) {
    ConfigNode number = ConfigNode::of(value);
    number.key = key.key;
    number.place = key.place;
    counts.push_back(number.count(1, kMaxParameters));
  }
  return counts;
}

Subject declared_subject(const ConfigNode& entry, Scope& scope, BuildContext& build) {
  Subject subject{.name = entry.key, .is_prior = true, .custom = &build.description.distributions};
  const ConfigNode* rows = declared_key(entry, "rows");
  if (const ConfigNode* by = declared_key(entry, "by")) {
    if (rows != nullptr) rows->key_place.fail("give 'rows' or 'by', not both");
    const Operand column = scope.lookup(by->text(), by->place);
    if (column.datum == nullptr) by->place.fail("'by' must name a column of the data");
    build.groupings.insert(column.datum);
    subject.groups = distinct_labels(*column.datum);
    subject.size = subject.rows = subject.groups->size();
  }
  if (rows != nullptr) subject.rows = declared_counts(*rows, scope, 1)[0];
  if (const ConfigNode* size = declared_key(entry, "size")) {
    const Indices counts = declared_counts(*size, scope, subject.rows > 0 ? 1 : 2);
    if (counts.size() == 2) subject.rows = counts[0];
    subject.width = counts.back();
    subject.size = std::max<size_t>(subject.rows, 1) * subject.width;
    check_size(*subject.size, size->place);
  }
  return subject;
}

/// `given` is the shape that its distribution or its value has.
Operand declared_form(const ConfigNode& entry, const Subject& subject, const Indices& given) {
  if (subject.rows == 0) return {.shape = subject.width > 0 ? Indices{subject.width} : Indices{}};
  const size_t width = subject.width > 0 ? subject.width : given.size() == 2 ? given[1] : 0;
  if (width > 0) return {.shape = {subject.rows, width}, .labels = subject.groups};
  if (!subject.groups) entry.at("rows").key_place.fail("give the length of each row as 'size'");
  return {.shape = {subject.rows}, .labels = subject.groups};
}

Distribution ordered_prior(const ConfigNode& key, const DistributionCall& call,
                           const Subject& subject) {
  if (call.distribution.joint || call.form.size() > 1) {
    key.key_place.fail(
        fmt::format("the elements of '{}' are ordered, so they must share one distribution of a "
                    "single number",
                    subject.name));
  }
  if (subject.width == 0) key.key_place.fail("give the number of ordered elements as 'size'");
  if (subject.width == 1) return call.distribution;
  return ordered(call.distribution, std::max<size_t>(subject.rows, 1), subject.width);
}

}  // namespace

DistributionCall read_prior(const ConfigNode& entry, const ConfigNode& law, Scope& scope,
                            BuildContext& build) {
  const Subject subject = declared_subject(entry, scope, build);
  DistributionCall call =
      evaluate_distribution(parse_formula(law.string, law.place), scope, subject);
  if (const ConfigNode* key = declared_key(entry, "ordered"); key != nullptr && key->flag())
    call.distribution = ordered_prior(*key, call, subject);
  Operand form = declared_form(entry, subject, call.form.shape);
  // A joint distribution has taken the declaration into account, and lkj's size is not a length.
  if (call.distribution.joint && call.form.size() > 1) form.shape = call.form.shape;
  refuse_other_order(build.sources, form, call.form, law.place);
  call.form = spread_together({form,
                               {.shape = call.form.shape,
                                .labels = call.form.labels,
                                .column_labels = call.form.column_labels,
                                .labels_carried = call.form.labels_carried}},
                              law.place);
  return call;
}

Operand form_of_fixed(const ConfigNode& entry, Scope& scope, BuildContext& build) {
  if (const ConfigNode* key = declared_key(entry, "ordered"); key != nullptr && key->flag())
    key->key_place.fail("only a random parameter can be ordered");
  return declared_form(entry, declared_subject(entry, scope, build), {});
}

}  // namespace retrodict::impl
