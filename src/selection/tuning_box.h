#pragma once

#include <algorithm>
#include <cmath>

#include "problem/problem.h"

namespace retrodict::impl {

/// The tunables' ranges, in coordinates in which a step of 1 is a large one.
class TuningBox {
 public:
  explicit TuningBox(CandidatePtr candidate) : candidate_(std::move(candidate)) {
    for (const Candidate::Tunable& tunable : candidate_->tunables) {
      widths.push_back(tunable.lower > 0 ? std::log(tunable.upper) - std::log(tunable.lower) : 10);
    }
  }

  Vector widths;  ///< each coordinate runs from 0 to its width

  double value(size_t i, double at) const {
    const Candidate::Tunable& range = candidate_->tunables[i];
    if (at >= widths[i]) return range.upper;
    return range.lower > 0 ? range.lower * std::exp(at)
                           : range.lower + (range.upper - range.lower) * at / widths[i];
  }

  Vector place_of(Vector values) const {
    for (size_t i = 0; i < values.size(); ++i) {
      const Candidate::Tunable& range = candidate_->tunables[i];
      values[i] = range.lower > 0
                      ? std::log(values[i] / range.lower)
                      : widths[i] * (values[i] - range.lower) / (range.upper - range.lower);
    }
    return clamped(std::move(values));
  }

  Vector clamped(Vector point) const {
    for (size_t i = 0; i < point.size(); ++i) point[i] = std::clamp(point[i], 0.0, widths[i]);
    return point;
  }

  /// Null where the problem is not valid, as with a scale of 0 at the end of a range.
  CandidatePtr at(const Vector& point) const {
    Vector values;
    for (size_t i = 0; i < point.size(); ++i) values.push_back(value(i, point[i]));
    try {
      return candidate_->retuned(values);
    } catch (const InputError&) {
      return nullptr;
    }
  }

 private:
  CandidatePtr candidate_;
};

inline Vector moved(Vector point, size_t i, double by) {
  point[i] += by;
  return point;
}

}  // namespace retrodict::impl
