#pragma once

// Given the other parameters, the whitened residuals of the data and of the linear parameters' own
// priors are r = r₀ + A β. So β is Gaussian, with precision H = Aᵀ A and mean −H⁻¹ Aᵀ r₀. A
// penalty that is quadratic in β adds its Hessian to H, and its gradient at 0 to Aᵀ r₀.

#include "problem/model.h"

namespace retrodict::impl {

/// Whoever uses it holds the graph's mutex.
class LinearConditional {
 public:
  LinearConditional(const Model& model, const Indices& linear);

  std::vector<Node> parameters;  ///< the linear ones' input nodes
  Node log_joint;                ///< the log-likelihood, plus their log prior and penalty
  Node other_penalty;            ///< the terms that do not depend on them, if any

  /// Of one evaluation of H and its factor, roughly; 0 where they never change.
  double operations() const;

  // These are functions of the other parameters.
  /// The lower Cholesky factor of H.
  Node precision_factor() const;
  Node mean(Node factor) const;
  /// `node` with β taken from `values`.
  Node at(Node node, Node values) const;

 private:
  /// One observed name, or one prior: its part of H is slopeᵀ slope / scale².
  struct Block {
    Node residual;
    Node slope;             ///< along `direction_`
    Node scale;             ///< unset for 1
    bool constant = false;  ///< the slope depends on no parameter
  };
  void add_block(const Distribution& law, Node value);
  void add_penalty(Node term);
  Node penalty_hessian() const;
  Node gram(const Block& block) const;
  std::vector<Node> split(Node values) const;

  Graph& graph_;
  size_t size_ = 0;
  Node direction_;
  std::vector<Block> blocks_;
  Node penalty_gradient_, penalty_bend_;  ///< at β = 0, and its slope along `direction_`
};

}  // namespace retrodict::impl
