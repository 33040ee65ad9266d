#pragma once

// [recurrence]: states that step from row to row.

#include <exception>

#include "problem/recurrence/row_steps.h"

namespace retrodict::impl {

class Model;

/// The entries that declare the states; none where the problem has no such section.
const std::vector<ConfigNode>& recurrence_states(const ConfigNode& root);

/// The section as one scope sees it: a candidate's main scope, a forecast or a simulation. It does
/// not use the scope until it is first asked for a state.
class Recurrence {
 public:
  /// For an observed name, a standard normal value for each of so many rows, from which it is drawn
  /// before it feeds the next step. No node where its values are given.
  using Noise = std::function<Node(const std::string& observed, size_t rows)>;

  /// Along the data's own rows.
  Recurrence(Model& model, Scope& scope, Noise noise = {});
  /// Along new rows, each of which follows the last of its group.
  Recurrence(Model& model, Scope& scope, Noise noise, size_t new_rows);

  /// Nothing for a name that is not one of its states.
  std::optional<Operand> state(const std::string& name, const SourceLocation& place);
  /// Whether a state that is in use depends on observations at earlier rows.
  bool feeds_back() const { return feeds_back_; }

 private:
  void prepare(const SourceLocation& place);
  void find_table();
  void order_rows();
  void read_initial();
  void continue_from(const Recurrence& past);
  void read_steps();
  std::optional<Operand> observed_at_step(const std::string& name, const SourceLocation& place,
                                          RowSteps& steps, Scope& conditions);
  Node state_value(Scope& scope, const ConfigNode& entry, const std::string& state) const;
  bool is_observed(const std::string& name) const;
  const std::vector<ConfigNode>& entries() const;

  Model& model_;
  Scope& scope_;
  Noise noise_;
  std::optional<size_t> new_rows_;

  std::optional<RowTable> table_, data_;
  const Datum* by_ = nullptr;
  Labels groups_;
  Indices order_;                           ///< the rows, group by group
  Indices firsts_;                          ///< each group's first step
  std::map<std::string, Operand> carried_;  ///< what stands for each state within a step
  std::vector<Node> initial_;               ///< of each state, as a sequence over the groups
  std::vector<Node> next_;                  ///< within a step, before any restart
  Scan scan_;
  std::map<std::string, Operand> states_;
  bool feeds_back_ = false, reads_forward_model_ = false, preparing_ = false;
  std::exception_ptr fault_;
};

}  // namespace retrodict::impl
