#pragma once

// PEST's templates, joined to a simulator's inputs.

#include "forward/simulator/model_files.h"
#include "forward/simulator/pest/template_file.h"

namespace retrodict::impl::pest {

/// One for each file. They are made together because a parameter is written alike in all of them,
/// to suit its narrowest space. A space's name is a key of `parameters`, or else an input's.
std::vector<std::unique_ptr<InputTemplate>> make_templates(std::vector<TemplateFile> files,
                                                           const SimulatorSetup& setup);

}  // namespace retrodict::impl::pest
