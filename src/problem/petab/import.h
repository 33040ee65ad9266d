#pragma once

// A PEtab problem as an ordinary one (docs/petab.md). Each observable ID becomes a table of its
// measurements, the outputs ID and ID.noise, and a line of [likelihood].

#include "problem/forward_section.h"

namespace retrodict::impl {

class Model;

/// The description with what its `petab` entry stands for put in; itself if it has none, or if that
/// has been done. The methods mle and map take the priors as PEtab means them to. Throws
/// InputError.
Description with_petab(Description description, const std::string& method = "");

/// Whether a file is taken for a PEtab problem's.
bool is_petab_file(const std::filesystem::path& file);
/// The problem file that says no more than `petab.file`.
Description petab_description(const std::filesystem::path& yaml);

/// The columns of the observables' tables, if there are any.
std::vector<Datum> petab_columns(const Description& description, std::vector<Warning>& warnings);

std::unique_ptr<ForwardSection> make_petab_section(BuildContext& build, const CandidateSpec& spec,
                                                   Scope& scope,
                                                   const std::vector<Column>& new_inputs);

/// What turns the log prior of a candidate's parameters into a density on the scales on which
/// PEtab states it, which is the one that map is to maximise. It is 0 for any other method.
Node petab_scale_term(const Model& model);

}  // namespace retrodict::impl
