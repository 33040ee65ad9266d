#pragma once

// What the report draws beyond the result itself: priors, data and fitted curves.

#include "contract/result.h"

namespace retrodict::impl {

inline constexpr size_t kMostCandidatesDrawn = 16;

/// Pointwise quantiles along an axis. The outer two are empty where there were too few draws.
struct Band {
  Vector q05, q50, q95;

  void add(double low, double middle, double high) {
    q05.push_back(low);
    q50.push_back(middle);
    q95.push_back(high);
  }
};

/// One observed name, or one group of its rows.
struct Series {
  std::string label;  ///< of the group; empty where there is only one
  Vector x, data;     ///< the observations that are not missing, thinned where there are very many
  Vector fitted;      ///< the posterior median of the model at each of them
  Vector curve_x;     ///< rising: a fine grid where the model can be run on one
  Band curve;         ///< the model, free of noise
  Band predictive;    ///< a new observation
  Vector prediction_x;  ///< the rows of [predict]
  Band predictions;
};

struct FitPlot {
  enum class Kind {
    curve,  ///< neighbours along x are joined
    rows    ///< x counts a few separate observations, or labels
  };
  std::string observed;  ///< its header in the data file, units and all
  std::string input;     ///< what x is
  Kind kind = Kind::curve;
  bool logarithmic = false;  ///< x
  std::vector<std::string> row_labels;
  size_t observations = 0;
  std::vector<Series> series;
  size_t sampled_from = 0;  ///< the number of groups, where the plot shows a sample of them
};

/// One effect of a hierarchy, at evenly spaced groups if there are very many.
struct EffectPlot {
  std::string name;
  size_t groups = 0;
  Band ranked;   ///< the groups' posteriors, by rising median
  Vector fresh;  ///< draws for new groups
  /// Those draws, and the groups' posterior means, less the centres of their priors.
  Vector fresh_departures, mean_departures;
  double shrinkage = kNaN;
};

struct PlotData {
  /// For each candidate, draws of its random parameters from its prior. Empty where that is
  /// improper, and for those that are not drawn.
  std::vector<Matrix> priors;
  size_t fit_candidate = 0;  ///< the candidate that `fits` and `effects` show
  std::vector<FitPlot> fits;
  std::vector<EffectPlot> effects;
};

}  // namespace retrodict::impl
