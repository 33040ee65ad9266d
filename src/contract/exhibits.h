#pragma once

// What the report draws beyond the result itself: priors, data and fitted curves.

#include "contract/result.h"

namespace retrodict::impl {

/// Pointwise quantiles of a quantity along an axis.
struct Band {
  Vector q05, q50, q95;
};

/// One observed name, or one group of its rows, against one input.
struct Series {
  std::string label;  ///< of the group; empty where there is only one
  Vector x, data;     ///< the observations that are not missing, thinned where there are very many
  Vector fitted;      ///< the posterior median of the model at each of them
  Vector curve_x;     ///< ascending: a fine grid if `smooth`, or else the observations' own inputs
  Band curve;         ///< the model, free of noise
  Band predictive;    ///< a new observation
  bool smooth = false;
  Vector prediction_x;  ///< the rows of [predict]
  Band predictions;
};

struct FitExhibit {
  std::string observed;  ///< its header in the data file, units and all
  std::string input;     ///< likewise; empty where x is the row's number
  size_t observations = 0;
  std::vector<Series> series;
};

struct Exhibits {
  /// For each candidate, draws from its prior, in the rows of its `Draws::values`. Empty where the
  /// prior is improper.
  std::vector<Matrix> priors;
  size_t fit_candidate = 0;  ///< the candidate that `fits` shows
  std::vector<FitExhibit> fits;
};

}  // namespace retrodict::impl
