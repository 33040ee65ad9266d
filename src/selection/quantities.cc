#include "selection/quantities.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diagnostics/weights.h"
#include "problem/elements.h"

namespace retrodict::impl {
namespace {

/// As many draws as suit a table with that many rows: about `values` in all, but no fewer than
/// 200 until the table would pass 400 MB.
size_t draws_for_rows(size_t rows, size_t values) {
  constexpr size_t kMostDraws = 10'000, kUsualFewest = 200, kFewest = 10, kMostValues = 50'000'000;
  return std::clamp(values / rows, std::clamp(kMostValues / rows, kFewest, kUsualFewest),
                    kMostDraws);
}

/// In random order, so that the first few stand for the whole.
Matrix shuffled_draws(const Sample& sample, size_t count, Random& random) {
  const Indices picked = resample(weights_of(sample), count, random);
  return sample.parameters.columns(pick(picked, random.permutation(count)));
}

Summarised summarise_draws(NamedRows rows, const Inference& inference) {
  const double worth = inference.ess.value_or(effective_size(weights_of(inference.sample)));
  const double ess = 1 / (1.0 / rows.values.cols() + 1 / worth);
  // One draw would pass for a quantity that is known exactly.
  if (rows.values.cols() < 2) rows.values = Matrix(rows.names.size(), 0);
  return summarise(std::move(rows), {}, ess);
}

}  // namespace

Summarised QuantitySummariser::brief(const Candidate& candidate, const Sample& sample,
                                     std::optional<double> ess) const {
  NamedRows rows = candidate.quantities(sample.parameters, Quantities::brief, &at_sample_.limit());
  if (rows.values.cols() < sample.parameters.cols())
    rows = all_elements(*candidate.model(), sample.parameters);
  return summarise(std::move(rows), sample, ess);
}

Summarised QuantitySummariser::all(const Candidate& candidate, Inference& inference,
                                   Random random) const {
  constexpr size_t kValues = 20'000'000;
  const Sample& sample = inference.sample;
  Summarised result = brief(candidate, sample, inference.ess);
  const Matrix none(sample.parameters.rows(), 0);
  const bool cut = result.quantities.size() < candidate.quantities(none).names.size();
  const Quantities which = cut ? Quantities::all_but_random : Quantities::lengthy;
  bool complete = !cut;
  if (const size_t count = candidate.quantities(none, which).names.size(); count > 0) {
    const Matrix draws = shuffled_draws(sample, draws_for_rows(count, kValues), random);
    NamedRows rows = candidate.quantities(draws, which, &at_draws_.limit());
    const double done = rows.values.cols();
    complete = complete && done == draws.cols();
    inference.warnings.push_back(
        complete ? note("long-vector", {{"name", rows.names[0].substr(0, rows.names[0].find('['))},
                                        {"draws", done}})
                 : note("cut-short", {{"draws", done}}, "derived"));
    Summarised rest = summarise_draws(std::move(rows), inference);
    append(result.quantities, rest.quantities);
    result.resampled = std::move(rest.values);
  }
  const auto undefined = std::ranges::find_if(
      result.quantities, [](const Quantity& one) { return std::isnan(one.mean); });
  if (complete && undefined != result.quantities.end())
    inference.warnings.push_back(note("undefined-quantity", {{"name", undefined->name}}));
  return result;
}

std::pair<Summarised, Summarised> QuantitySummariser::predictions(const Candidate& candidate,
                                                                  const NewInputs& inputs,
                                                                  Inference& inference,
                                                                  Random random) const {
  constexpr size_t kValues = 4'000'000;
  const size_t rows = std::max(inputs[0].numbers.size(), inputs[0].texts.size());
  const Matrix draws = shuffled_draws(inference.sample, draws_for_rows(rows, kValues), random);
  Prediction prediction = candidate.predict(draws, inputs, random, &at_draws_.limit());
  NamedRows replicates;
  for (const Observed& one : prediction.observed) {
    for (size_t i = 0; i < one.replicate.rows(); ++i)
      replicates.names.push_back(fmt::format("{}[{}]", one.name, i + 1));
    replicates.values.append_rows(one.replicate);
  }
  const NamedRows& some = replicates.names.empty() ? prediction.fitted : replicates;
  if (!some.names.empty() && some.values.cols() < draws.cols()) {
    inference.warnings.push_back(
        note("cut-short", {{"draws", 1.0 * some.values.cols()}}, "predictions"));
  }
  return {summarise_draws(std::move(replicates), inference),
          summarise_draws(std::move(prediction.fitted), inference)};
}

}  // namespace retrodict::impl
