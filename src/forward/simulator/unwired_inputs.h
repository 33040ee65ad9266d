#pragma once

#include "forward/simulator/simulator.h"

namespace retrodict::impl {

/// The same model, which also warns if its outputs never changed with one of its inputs, or with
/// any. It judges by the runs that are made anyway.
std::shared_ptr<ForwardModel> warn_of_unwired_inputs(std::shared_ptr<ForwardModel> model,
                                                     std::vector<Port> inputs);

}  // namespace retrodict::impl
