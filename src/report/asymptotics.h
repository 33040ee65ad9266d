#pragma once

// The ways to show how a posterior nears its Gaussian limit (docs/synthetic-data.md).

#include <filesystem>

#include "contract/asymptotics.h"

namespace retrodict::impl {

/// In the order of Route::Kind.
const std::vector<std::string>& growth_route_names();

std::string asymptotics_text(const Asymptotics& study, bool colour);
std::string asymptotics_json(const Asymptotics& study);
/// Writes a page with the picture into a results folder, as asymptotics.html.
void write_asymptotics(const std::filesystem::path& folder, const Asymptotics& study);

}  // namespace retrodict::impl
