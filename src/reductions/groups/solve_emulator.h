#pragma once

// An ODE's solves, each as a polynomial in its own inputs: a subject's runs then serve every value
// of the shared parameters, and every candidate with the same equations. Positive inputs and
// outputs go by their logs, in which rates and concentrations are nearly linear.

#include "forward/forward_model.h"

namespace retrodict::impl::groups {

Matrix rows_of(const Matrix& all, const Indices& rows);

class SolveEmulator {
 public:
  /// It has only the `used` outputs.
  SolveEmulator(const ForwardModel& model, const Indices& used);

  /// Fits the region of one mode, by least squares from runs in columns. Each point then takes the
  /// nearest patch.
  void add_patch(const Matrix& inputs, const Matrix& outputs);
  static constexpr size_t kRunsPerTerm = 3;

  Matrix operator()(const Matrix& inputs) const;
  bool has_shape_of(const ForwardModel& model, const Indices& used) const {
    return model.traits().inputs == inputs_ && used.size() == outputs_;
  }
  /// Of one point.
  double nanoseconds() const;

 private:
  /// One solve. Beyond the reach of its runs, only its linear part goes on.
  struct Polynomial {
    Indices inputs, outputs;
    std::vector<char> logs_input, logs_output;
    Vector centre;
    Matrix whitening;
    double reach = 0;
    std::vector<std::pair<size_t, size_t>> terms;  ///< after 1: an earlier term, times a coordinate
    Matrix linear, coefficients;                   ///< a row for each output

    void fit(const Matrix& all_inputs, const Matrix& all_outputs);
    void choose_terms(const Vector& spreads, size_t count);
    Matrix basis(Matrix white) const;
    Matrix values(const Matrix& white) const;
    /// `logs` holds the logs of the inputs.
    Matrix features(const Matrix& inputs, const Matrix& logs) const;
  };

  size_t inputs_, outputs_;
  std::vector<Polynomial> unfitted_;
  std::vector<std::vector<Polynomial>> patches_;
};

}  // namespace retrodict::impl::groups
