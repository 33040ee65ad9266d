#pragma once

#include <vector>

#include "core/config_node.h"
#include "data/usage.h"

namespace retrodict::impl {

/// What a problem's formulas ask of its tables, gathered before any is read. A formula that cannot
/// be parsed is passed over here, and refused where it is used.
class ColumnUsage {
 public:
  explicit ColumnUsage(const ConfigNode& root);

  /// For [tables.NAME], or with no name for [data] and [predict]. `section` has its `where`.
  Usage of(const std::string& table, const ConfigNode& section) const;
  /// The texts in quotes that formulas hold.
  const std::vector<std::string>& quoted() const { return quoted_; }
  /// The names that meet in each formula.
  const std::vector<Usage::Names>& formulas() const { return formulas_; }

 private:
  void gather(const ConfigNode& entry, std::string_view parent);

  Usage usage_;
  std::vector<Usage::Names> formulas_;
  Usage::Names defined_;  ///< parameters, formulas, constants and states
  Usage::Names groups_;   ///< what a `by` names, which any table may have
  std::vector<std::string> quoted_;
};

}  // namespace retrodict::impl
