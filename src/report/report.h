#pragma once

// A result as text, as files and as a folder of them (docs/results.md).

#include <filesystem>
#include <string>
#include <string_view>

#include "contract/plot_data.h"

namespace retrodict::impl {

/// The answer in a sentence, its tables and the warnings. `colour` adds a terminal's codes.
std::string result_text(const Result& result, bool colour = false);
std::string summary_json(const Result& result);
std::string draws_csv(const Result& result);
/// Empty where the problem has no [predict].
std::string predictions_csv(const Result& result);
std::string report_html(const Result& result, const PlotData& plot_data);

/// A PEtab problem's own tables at the best point; empty for any other problem.
struct PetabTables {
  std::string parameters, simulations;
};

/// Throws InputError if results cannot be written to `folder`, or would replace a file that
/// retrodict did not write. Call it before the run; it leaves nothing behind.
void check_results_folder(const std::filesystem::path& folder);
/// Makes the folder if need be, writes each file whole, and removes those of an earlier run that
/// this one does not have.
void write_results(const std::filesystem::path& folder, const Result& result,
                   const PlotData& plot_data, const PetabTables& tables = {});

}  // namespace retrodict::impl
