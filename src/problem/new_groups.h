#pragma once

#include <deque>

#include "problem/report_batch.h"

namespace retrodict::impl {

/// All the elements of a proper prior, at standard normal scores of the free ones.
Node draw_of(const Distribution& prior, Node scores);

/// While it lives, the model's formulas accept the labels of `inputs` that the data lack. At each
/// point such a group gets one draw of each `by` parameter from its prior, which all its rows
/// share. Its user holds the graph's mutex.
class NewGroups {
 public:
  NewGroups(Model& model, const NewInputs& inputs, ReportBatch& report);
  NewGroups(const NewGroups&) = delete;
  NewGroups& operator=(const NewGroups&) = delete;
  ~NewGroups();

 private:
  /// Some new groups, and a scope in which the parameters have elements for those alone.
  struct Cohort {
    Labels known, labels;
    const Column* key = nullptr;  ///< the input that names them
    Indices rows;                 ///< of the inputs: the first of each group
    std::set<const Datum*> keys;  ///< the data's columns that `key` stands for
    std::optional<Scope> scope;
  };

  void extend(const Expression& source, Operand& from, size_t axis, const Operand& index);
  Cohort& cohort_of(const Labels& known, std::vector<std::string> labels, const Column& key);
  Operand column(Cohort& cohort, const Datum& datum, const SourceLocation& place);
  std::optional<Operand> parameter(Cohort& cohort, const std::string& name);
  Node scores(const std::string& name, const std::vector<std::string>& labels, size_t size);
  void remark(const Column& key, const std::vector<std::string>& known);

  Model& model_;
  const NewInputs& inputs_;
  ReportBatch& report_;
  std::deque<Datum> columns_;
  std::set<const Column*> remarked_;
  std::map<std::pair<const void*, std::vector<std::string>>, Cohort> cohorts_;
  std::map<std::pair<std::string, std::string>, Node> scores_;  ///< by parameter and label
  std::map<const Column*, std::map<std::string, Indices>> rows_by_label_;
};

}  // namespace retrodict::impl
