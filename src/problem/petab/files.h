#pragma once

// A PEtab problem's YAML file, and the files that it names.

#include <filesystem>

#include "problem/petab/plugin.h"
#include "problem/petab/tsv.h"

namespace retrodict::impl::petab {

/// Tables of one kind are joined.
struct Files {
  int version = 1;
  SourceLocation place;  ///< of the YAML file
  std::string model_id;
  SbmlModel model;
  Rows parameters, conditions, experiments, observables, measurements, mappings;
};

/// `named_at` is where the user named the file. Throws InputError.
Files read_files(const std::filesystem::path& yaml, const std::string& encoding,
                 const SourceLocation& named_at);

}  // namespace retrodict::impl::petab
