#pragma once

// The coordinates in which a model is emulated. Both are fitted to a cloud of runs near the
// posteriors, with a column for each run.

#include "core/matrix.h"

namespace retrodict::impl {

/// A model's inputs, standardised, along their principal axes. Many inputs that follow from a few
/// parameters leave only a few axes.
class InputChart {
 public:
  /// With `logs`, an input that is positive all over the cloud is taken by its logarithm.
  InputChart(const Matrix& cloud, bool logs, size_t most_axes);

  size_t size() const { return spreads_.size(); }
  Matrix coordinates(const Matrix& inputs) const;
  /// Whether each lies in the span of the axes, as the cloud does.
  std::vector<bool> holds(const Matrix& inputs) const;
  /// A map from coordinates to features, which divides each axis by a power of the cloud's spread
  /// along it. Where no axis was dropped, it turns back, so that each feature is mostly one input.
  Matrix whitening(double power) const;

 private:
  Matrix standardised(Matrix inputs) const;
  Vector distances_off(const Matrix& inputs) const;

  Vector bends_;  ///< asinh(x / bend) is a logarithm that passes through 0; a bend of 0 is none
  Vector centre_, scales_;
  Matrix axes_;
  Vector spreads_;
  double thickness_ = 0;
};

/// Bounds that the likelihood puts on outputs, as on a rate or a probability. An emulator that
/// overshot one would have no posterior there, and so no run would ever show its error.
struct OutputBounds {
  bool at_zero = false, at_one = false;
};

/// A model's outputs, standardised, in a basis that holds them to a thousandth of their spread.
class OutputChart {
 public:
  /// `bounds` apply to the outputs that keep within them all over the cloud. With `logs`, a
  /// positive output is taken by its logarithm, and a probability by its log odds.
  OutputChart(const Matrix& cloud, bool logs, size_t most_rank, OutputBounds bounds = {});

  /// Not finite for a run that the chart cannot hold.
  Matrix coordinates(const Matrix& outputs) const;
  Matrix outputs(const Matrix& coordinates) const;
  /// The number of outputs that vary.
  double varying() const { return varying_; }

 private:
  Matrix standardised(Matrix outputs) const;

  struct Warp {
    bool logs = false;
    OutputBounds bounds;
    double operator()(double output) const;
    void undo(std::span<double> values) const;
  };
  std::vector<Warp> warps_;
  Vector centre_, scales_;  ///< a scale of 0 holds an output at its centre, which may be NaN
  Matrix basis_;            ///< a column for each coordinate; empty where the outputs are few
  double varying_ = 0;
};

}  // namespace retrodict::impl
