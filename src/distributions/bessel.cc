#include "distributions/bessel.h"

#include "distributions/scalar_functions.h"
#include "formula/build.h"

namespace retrodict::impl {
namespace {

/// From the neighbouring orders (DLMF 10.6.1 and 10.29.1).
Node bessel_slope(Bessel kind, Node order, Node x) {
  const Node below = bessel(kind, order - 1, x), above = bessel(kind, order + 1, x);
  if (kind == Bessel::j || kind == Bessel::y) return 0.5 * (below - above);
  return (kind == Bessel::i ? 0.5 : -0.5) * (below + above);
}

std::shared_ptr<const Special> bessel_special(Bessel kind, double (*function)(double, double)) {
  return std::make_shared<const Special>(Special{
      [function](const double* order, const double* x, const double*, double* out, size_t count) {
        for (size_t i = 0; i < count; ++i) out[i] = function(order[i], x[i]);
      },
      [kind](const std::vector<Node>& at, Node, size_t which) {
        return which == 1 ? bessel_slope(kind, at[0], at[1]) : Node{};
      }});
}

}  // namespace

Node bessel(Bessel kind, Node order, Node x) {
  static const std::shared_ptr<const Special> kSpecials[] = {
      bessel_special(Bessel::j, scalar::bessel_j), bessel_special(Bessel::y, scalar::bessel_y),
      bessel_special(Bessel::i, scalar::bessel_i), bessel_special(Bessel::k, scalar::bessel_k)};
  return call(kSpecials[static_cast<size_t>(kind)], {order, x});
}

Node exponential_integral(Node x) {
  static const auto kSpecial = std::make_shared<const Special>(
      Special{[](const double* at, const double*, const double*, double* out, size_t count) {
                for (size_t i = 0; i < count; ++i) out[i] = scalar::exponential_integral(at[i]);
              },
              [](const std::vector<Node>& at, Node, size_t) { return exp(at[0]) / at[0]; }});
  return call(kSpecial, {x});
}

}  // namespace retrodict::impl
