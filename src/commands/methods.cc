#include "commands/methods.h"

#include "methods/mcmc/chain_methods.h"
#include "methods/optimize/optimisers.h"
#include "methods/transport/grid.h"
#include "methods/transport/importance.h"
#include "methods/transport/smc.h"

namespace retrodict::impl {

const std::vector<Method>& methods() {
  static const std::vector<Method> kMethods{
      // Optimisation
      {"mle", run_mle},
      {"map", run_map},

      // Transport
      {"grid", run_grid},
      {"importance", run_importance},
      {"smc", run_smc},

      // Markov chains
      {"metropolis", run_metropolis},
      {"pcn", run_pcn},
      {"mala", run_mala},
      {"nuts", run_nuts},

      // Kalman and variational
  };
  return kMethods;
}

}  // namespace retrodict::impl
