#include "commands/methods.h"

#include "checks/audit.h"
#include "methods/kalman/kalman.h"
#include "methods/mcmc/chain_methods.h"
#include "methods/optimize/optimisers.h"
#include "methods/transport/grid.h"
#include "methods/transport/importance.h"
#include "methods/transport/smc.h"
#include "methods/variational/variational.h"

namespace retrodict::impl {

const std::vector<Method>& methods() {
  static const std::vector<Method> kMethods{
      // Optimisation
      {"mle", run_mle},
      {"map", run_map},
      {"laplace", audited<fit_laplace>},

      // Transport
      {"grid", run_grid},
      {"importance", run_importance},
      {"smc", run_smc},
      {"flow", audited<fit_normalising_flow>},

      // Markov chains
      {"metropolis", run_metropolis},
      {"pcn", run_pcn},
      {"mala", run_mala},
      {"nuts", run_nuts},

      // Kalman and variational
      {"uki", audited<fit_uki>},
      {"eki", audited<fit_eki>},
      {"es-mda", audited<fit_es_mda>},
      {"aldi", audited<fit_aldi>},
      {"gmki", audited<fit_gmki>},
      {"vi", audited<fit_vi>},
      {"gmvi", audited<fit_gmvi>},
      {"svgd", audited<fit_svgd>},
  };
  return kMethods;
}

}  // namespace retrodict::impl
