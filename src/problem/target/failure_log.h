#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "problem/model.h"

namespace retrodict::impl {

/// Where one candidate's model has failed. Safe to use from several threads.
class FailureLog {
 public:
  /// An empty cause stands for a formula that gave no number, which is traced when it is reported.
  void add(const std::string& cause, Vector parameters, double log_prior);
  std::vector<Failure> failures(const Model& model) const;
  /// But for those of one cause, if it is given.
  Matrix latest_points(std::string_view but = {}) const;

  void add_undefined_gradient(Vector parameters, double log_likelihood, size_t parameter);
  UndefinedGradients undefined_gradients() const;

 private:
  struct CauseCount {
    size_t count = 0;
    Vector example;  ///< the point that the prior finds likeliest
    double log_prior = -kInfinity;
  };
  mutable std::mutex mutex_;
  std::map<std::string, CauseCount> counts_;
  std::deque<std::pair<std::string, Vector>> latest_;  ///< each with its kind of cause
  UndefinedGradients gradients_;                       ///< but for its `latest`
  std::deque<Vector> latest_gradients_;
};

}  // namespace retrodict::impl
