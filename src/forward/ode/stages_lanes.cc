#include "core/lanes.h"
#include "forward/ode/ode_lanes.h"

namespace retrodict::impl::RETRODICT_LANES {
namespace {

using Bits = std::uint64_t __attribute__((vector_size(sizeof(Pack))));

Pack larger(Pack a, Pack b) { return a > b ? a : b; }
Pack smaller(Pack a, Pack b) { return a < b ? a : b; }
Pack magnitude(Pack x) { return Pack(Bits(x) & ~Bits(splat(-0.0))); }

/// About x^(−1/5), from the bits of a double being nearly linear in its logarithm.
Pack inverse_fifth_root(Pack x) {
  const auto fifth = [](Bits bits) { return (bits >> 2) - (bits >> 4) + (bits >> 6); };
  const Bits one = Bits(splat(1));
  return Pack(one + fifth(one) - fifth(Bits(x)));
}

Pack clock(const OdeLanes& lanes, size_t w, Pack time) {
  return larger(smaller(time, load(lanes.latest + w)), load(lanes.earliest + w));
}

void set_time(OdeLanes& lanes, size_t w, Pack time) {
  store(lanes.time_argument + w, clock(lanes, w, time));
}

void begin(OdeLanes& lanes) {
  for (size_t w = 0; w < lanes.width; w += kLanes) set_time(lanes, w, load(lanes.time + w));
  for (size_t e = 0; e < lanes.size; ++e) {
    OdeLanes::Element& element = lanes.elements[e];
    for (size_t w = 0; w < lanes.width; w += kLanes) {
      store(element.argument + w, load(element.now + w));
    }
  }
  lanes.run_tape(lanes.block);
  for (size_t e = 0; e < lanes.size; ++e) {
    OdeLanes::Element& element = lanes.elements[e];
    for (size_t w = 0; w < lanes.width; w += kLanes) {
      store(element.rate + w, load(element.result + w));
    }
  }
}

/// Keeps the rates that the tape has just given. They must all be read before any argument is
/// written, since a rate may be a state itself.
void keep_stage(OdeLanes& lanes, size_t stage) {
  const size_t width = lanes.width, size = lanes.size;
  for (size_t e = 0; e < size; ++e) {
    const double* result = lanes.elements[e].result;
    double* kept = lanes.elements[e].stages[stage];
    for (size_t w = 0; w < width; w += kLanes) store(kept + w, load(result + w));
  }
}

/// A strip of lanes in registers. Its packs share the work of following the plan.
struct Packs {
  static constexpr size_t kCount = kLeastOdeLanes / kLanes;
  Pack packs[kCount];

  template <class Function>
  static Packs each(Function function) {
    Packs result;
#pragma GCC unroll 4
    for (size_t p = 0; p < kCount; ++p) result.packs[p] = function(p);
    return result;
  }
  static Packs at(const double* from) {
    return each([&](size_t p) { return load(from + p * kLanes); });
  }
  static Packs at(const OdeLanes::Strip& from) { return at(from.lanes); }
  static Packs all(double value) {
    return each([&](size_t) { return splat(value); });
  }
  void put(double* to) const {
#pragma GCC unroll 4
    for (size_t p = 0; p < kCount; ++p) store(to + p * kLanes, packs[p]);
  }
  Packs plus(const Packs& a, const Packs& b) const {
    return each([&](size_t p) { return multiply_add(a.packs[p], b.packs[p], packs[p]); });
  }
  Packs minus(const Packs& a, const Packs& b) const {
    return each([&](size_t p) { return multiply_add(-a.packs[p], b.packs[p], packs[p]); });
  }
  Packs times(const Packs& other) const {
    return each([&](size_t p) { return packs[p] * other.packs[p]; });
  }
  Packs inverse() const {
    return each([&](size_t p) { return 1 / packs[p]; });
  }
  /// An infinite slope, as of a square root at 0, is left out. The error estimate makes up for it.
  Packs finite() const {
    return each([&](size_t p) { return 0 * packs[p] == 0 ? packs[p] : Pack{}; });
  }
};

/// The matrices of one strip of lanes.
struct StripView {
  const OdeLanes& lanes;
  size_t w;
  OdeLanes::Plan plan = lanes.plan;
  size_t size = lanes.controlled, entries = plan.row_starts[size];
  size_t count = (entries + size) * (lanes.size > size ? 2 : 1);
  OdeLanes::Strip* factors = lanes.factors + w / kLeastOdeLanes * count;

  /// The LU factors of I/γ − hJ, with the pivots inverted, and h times the other derivatives.
  /// Lanes cannot each choose their pivots, but a bad one shows as an error, and the shorter step
  /// that follows has a dominant diagonal.
  void factorise() const {
    const Packs taken = Packs::at(lanes.taken + w);
    const auto slope = [&](size_t e) { return Packs::at(lanes.jacobian[e] + w).finite(); };
    for (size_t r = 0, e = 0, k = 0; r < size; ++r) {
      for (const size_t end = plan.row_starts[r + 1]; e < end; ++e) {
        const size_t c = plan.columns[e];
        Packs entry = Packs::all(c == r ? 1 / Rodas::kGamma : 0).minus(taken, slope(e));
        for (; k < plan.product_starts[e + 1]; k += 2)
          entry = entry.minus(Packs::at(factors[plan.products[k]]),
                              Packs::at(factors[plan.products[k + 1]]));
        if (c < r) entry = entry.times(Packs::at(factors[plan.diagonals[c]]));
        if (c == r) entry = entry.inverse();
        entry.put(factors[e].lanes);
      }
    }
    for (size_t e = entries; e < count; ++e) taken.times(slope(e)).put(factors[e].lanes);
  }

  /// Turns a stage's rates into the stage itself. `Half` is 0 for the states and 1 for their
  /// derivatives, which obey the same equation with the same matrix, plus the change in the
  /// Jacobian times the states' own stage.
  template <size_t Stage, size_t Half>
  void solve() const {
    OdeLanes::Element* const elements = lanes.elements + Half * size;
    OdeLanes::Strip* const unknowns = lanes.unknowns + Half * size;
    const OdeLanes::Strip* const slopes = factors + Half * (entries + size);
    for (size_t r = 0; r < size; ++r) {
      const OdeLanes::Element& element = elements[plan.order[r]];
      Packs side = Packs::at((Stage == 0 ? element.rate : element.result) + w);
      if constexpr (Rodas::kDrifts[Stage] != 0)
        side = side.plus(Packs::all(Rodas::kDrifts[Stage]), Packs::at(slopes[entries + r]));
#pragma GCC unroll 8
      for (size_t j = 0; j != Stage; ++j)
        side = side.plus(Packs::all(Rodas::kCouplings[Stage][j]), Packs::at(element.stages[j] + w));
      for (size_t e = plan.row_starts[r]; Half == 1 && e < plan.row_starts[r + 1]; ++e)
        side = side.plus(Packs::at(slopes[e]), Packs::at(lanes.unknowns[plan.columns[e]]));
      for (size_t e = plan.row_starts[r]; e < plan.diagonals[r]; ++e)
        side = side.minus(Packs::at(factors[e]), Packs::at(unknowns[plan.columns[e]]));
      side.put(unknowns[r].lanes);
    }
    for (size_t r = size; r-- > 0;) {
      Packs side = Packs::at(unknowns[r]);
      for (size_t e = plan.row_starts[r + 1] - 1; e > plan.diagonals[r]; --e)
        side = side.minus(Packs::at(factors[e]), Packs::at(unknowns[plan.columns[e]]));
      side = side.times(Packs::at(factors[plan.diagonals[r]]));
      side.put(unknowns[r].lanes);
      side.put(elements[plan.order[r]].stages[Stage] + w);
    }
  }
};

void factorise(OdeLanes& lanes) {
  for (size_t w = 0; w < lanes.width; w += kLanes) {
    store(lanes.jacobian_time + w, clock(lanes, w, load(lanes.began + w)));
    for (size_t e = 0; e < lanes.size; ++e) {
      store(lanes.elements[e].jacobian_argument + w, load(lanes.elements[e].before + w));
    }
  }
  lanes.run_tape(lanes.jacobian_block);
  for (size_t w = 0; w < lanes.width; w += kLeastOdeLanes) StripView{lanes, w}.factorise();
}

template <size_t Stage>
void solve_stage(OdeLanes& lanes) {
  for (size_t w = 0; w < lanes.width; w += kLeastOdeLanes) {
    const StripView strip{lanes, w};
    strip.solve<Stage, 0>();
    if (lanes.size > lanes.controlled) strip.solve<Stage, 1>();
  }
}

/// The end of the step being tried: exactly the stop, if it reaches that.
Pack end_of_step(const OdeLanes& lanes, size_t w) {
  const Pack began = load(lanes.began + w), taken = load(lanes.taken + w);
  const Pack stop = load(lanes.stop + w);
  return taken >= stop - began ? stop : began + taken;
}

/// From this one on.
template <class Method, size_t Stage>
void run_stages(OdeLanes& lanes) {
  const size_t width = lanes.width, size = lanes.size;
  for (size_t w = 0; w < width; w += kLanes) {
    const Pack taken = load(lanes.taken + w);
    set_time(lanes, w,
             Method::kTimes[Stage] == 1 ? end_of_step(lanes, w)
                                        : load(lanes.began + w) + Method::kTimes[Stage] * taken);
    for (size_t e = 0; e < size; ++e) {
      OdeLanes::Element& element = lanes.elements[e];
      Pack slope = Method::kWeights[Stage][0] * load(element.stages[0] + w);
#pragma GCC unroll 8
      for (size_t j = 1; j < Stage; ++j) {
        slope = multiply_add(splat(Method::kWeights[Stage][j]), load(element.stages[j] + w), slope);
      }
      store(element.argument + w, multiply_add(taken, slope, load(element.before + w)));
    }
  }
  lanes.run_tape(lanes.block);
  constexpr bool kIsLast = Stage + 1 == Method::kStages;
  if constexpr (Method::kImplicit && !kIsLast) {
    solve_stage<Stage>(lanes);
  } else {
    keep_stage(lanes, Stage);
  }
  if constexpr (!kIsLast) run_stages<Method, Stage + 1>(lanes);
}

void choose_steps(OdeLanes& lanes) {
  for (size_t w = 0; w < lanes.width; w += kLanes) {
    const Pack time = load(lanes.time + w), step = load(lanes.step + w);
    const Pack room = load(lanes.stop + w) - time;
    store(lanes.began + w, time);
    // Rounded as the time will be, so that a large origin of time costs no accuracy.
    store(lanes.taken + w, 1.05 * step >= room ? room : (time + step) - time);
    for (size_t e = 0; e < lanes.size; ++e) {
      OdeLanes::Element& element = lanes.elements[e];
      store(element.before + w, load(element.now + w));
      store(element.stages[0] + w, load(element.rate + w));
    }
  }
}

/// The largest error of a state over what it is allowed; infinite if any is not a number.
template <class Method>
Pack step_error(const OdeLanes& lanes, size_t w) {
  const Pack taken = load(lanes.taken + w);
  const auto is_slight = taken <= load(lanes.slight + w);
  const Pack shared = lanes.shared * load(lanes.peak + w);
  Pack worst{}, poison{};
  for (size_t e = 0; e < lanes.controlled; ++e) {
    const OdeLanes::Element& element = lanes.elements[e];
    Pack slope{};
#pragma GCC unroll 9
    for (size_t j = 0; j < Method::kStages; ++j) {
      slope = multiply_add(splat(Method::kErrors[j]), load(element.stages[j] + w), slope);
    }
    const Pack after = magnitude(load(element.argument + w)), peak = load(element.peak + w);
    const Pack size =
        larger(magnitude(load(element.before + w)), after) + lanes.own * peak + shared;
    const Pack error = magnitude(taken * slope) / (lanes.absolute + lanes.relative * size);
    worst = is_slight & (peak == 0) ? worst : larger(error, worst);
    poison += 0 * (slope + after);
  }
  return poison == 0 ? worst : splat(__builtin_inf());
}

/// Moves the lanes whose step was good, and gives the bits of those that need attention.
template <class Method>
Bits conclude(OdeLanes& lanes, size_t w) {
  const Pack error = step_error<Method>(lanes, w), taken = load(lanes.taken + w);
  const auto accepted = error <= 1;
  Pack highest = load(lanes.peak + w);
  for (size_t e = 0; e < lanes.size; ++e) {
    OdeLanes::Element& element = lanes.elements[e];
    const Pack now = accepted ? load(element.argument + w) : load(element.now + w);
    store(element.now + w, now);
    store(element.rate + w,
          accepted ? load(element.stages[Method::kStages - 1] + w) : load(element.rate + w));
    if (e >= lanes.controlled) continue;
    store(element.peak + w, larger(magnitude(now), load(element.peak + w)));
    highest = larger(magnitude(now), highest);
  }
  store(lanes.peak + w, highest);

  const Pack time = accepted ? end_of_step(lanes, w) : load(lanes.began + w);
  const Pack most = load(lanes.error + w) <= 1 ? splat(6) : splat(1);
  Pack step = taken * larger(smaller(0.85 * inverse_fifth_root(error), most), splat(0.1));
  // A step that a stop cut short says little against the step that was planned.
  step = accepted & (time == load(lanes.stop + w)) ? larger(step, load(lanes.step + w)) : step;
  const Pack countdown = load(lanes.countdown + w) - 1;
  store(lanes.time + w, time);
  store(lanes.step + w, smaller(step, load(lanes.cap + w)));
  store(lanes.error + w, error);
  store(lanes.countdown + w, countdown);

  Bits own_bit{};
  for (size_t i = 0; i < kLanes; ++i) own_bit[i] = std::uint64_t{1} << i;
  return Bits((time >= load(lanes.alarm + w)) | (countdown <= 0)) & (own_bit << w);
}

template <class Method>
std::uint64_t step(OdeLanes& lanes) {
  choose_steps(lanes);
  if constexpr (Method::kImplicit) {
    factorise(lanes);
    solve_stage<0>(lanes);
  }
  run_stages<Method, 1>(lanes);
  Bits alarms{};
  for (size_t w = 0; w < lanes.width; w += kLanes) alarms |= conclude<Method>(lanes, w);
  std::uint64_t all = 0;
  for (size_t i = 0; i < kLanes; ++i) all |= alarms[i];
  return all;
}

}  // namespace

extern const OdeKernels kOdeKernels{begin, step<Tsitouras>, step<Rodas>};

}  // namespace retrodict::impl::RETRODICT_LANES
