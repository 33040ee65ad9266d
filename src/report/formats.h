#pragma once

// What the writers of a results folder share.

#include <functional>
#include <string_view>

#include "contract/result.h"

namespace retrodict::impl {

/// The version of the folder as a whole, given in summary.json.
inline constexpr int kResultsFormat = 1;

// How each file begins. These tell retrodict's own files from anyone else's, so they never change.
inline constexpr std::string_view kDrawsOpening =
    ".candidate,.chain,.draw,.log_likelihood,.log_prior";
inline constexpr std::string_view kPredictionsOpening = ".candidate,.kind,.name,.row";
inline constexpr std::string_view kReportOpening =
    "<!DOCTYPE html>\n<html lang=\"en\" data-program=\"retrodict\">";

/// The format of a summary.json that begins with `opening`; none if retrodict did not write it.
std::optional<int> summary_format(std::string_view opening);

/// A CSV cell. An apostrophe goes before what a spreadsheet would run as a formula, and before an
/// apostrophe, so that a reader can always take one off.
std::string text_cell(std::string_view text);

/// Hands draws.csv to `sink` piece by piece, so that a large one is never held whole.
void stream_draws(const Result& result, const std::function<void(std::string_view)>& sink);

}  // namespace retrodict::impl
