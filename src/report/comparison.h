#pragma once

#include <filesystem>

#include "contract/comparison.h"

namespace retrodict::impl {

std::string comparison_text(const Comparison& comparison, bool colour = false);
std::string comparison_json(const Comparison& comparison);
/// A page with the table and a picture of it.
std::string comparison_html(const Comparison& comparison);
/// Writes that page into a results folder, as compare.html.
void write_comparison(const std::filesystem::path& folder, const Comparison& comparison);

}  // namespace retrodict::impl
