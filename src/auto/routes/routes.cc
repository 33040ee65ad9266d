#include "auto/routes/route.h"

namespace retrodict::impl {

const std::vector<const Route*>& routes() {
  static const std::vector<const Route*> kRoutes{
      &exact_route(),     &importance_route(), &population_route(),
      &chain_route(true), &tempering_route(),  &chain_route(false),
  };
  return kRoutes;
}

}  // namespace retrodict::impl
