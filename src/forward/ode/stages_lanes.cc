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

/// The band matrices of one pack of lanes.
struct BandView {
  const OdeLanes& lanes;
  size_t w;
  size_t size = lanes.controlled, reach = lanes.reach, span = 2 * reach + 1;

  size_t first(size_t r) const { return r > reach ? r - reach : 0; }
  size_t end(size_t r) const { return r + reach < size ? r + reach + 1 : size; }
  double* factor(size_t r, size_t c) const {
    return lanes.factors + w * size * span + (r * span + reach + c - r) * kLanes;
  }
  /// `half` is 0 for the Jacobian and 1 for its change. An infinite slope, as of a square root at
  /// 0, is left out, and the error estimate makes up for it.
  Pack entry(size_t half, size_t r, size_t at) const {
    const Pack value = load(lanes.jacobian[(half * size + r) * (span + 1) + at] + w);
    return 0 * value == 0 ? value : Pack{};
  }
  Pack slope(size_t half, size_t r, size_t c) const { return entry(half, r, reach + c - r); }
  Pack drift(size_t half, size_t r) const { return entry(half, r, span); }
  double* stage(size_t half, size_t r, size_t index) const {
    return lanes.elements[half * size + lanes.order[r]].stages[index] + w;
  }
};

/// The LU factors of I/γ − hJ, with the pivots inverted. Lanes cannot each choose their pivots,
/// but a bad one shows as an error, and the shorter step that follows has a dominant diagonal.
void factorise(OdeLanes& lanes) {
  for (size_t w = 0; w < lanes.width; w += kLanes) {
    store(lanes.jacobian_time + w, clock(lanes, w, load(lanes.began + w)));
    for (size_t e = 0; e < lanes.size; ++e) {
      store(lanes.elements[e].jacobian_argument + w, load(lanes.elements[e].before + w));
    }
  }
  lanes.run_tape(lanes.jacobian_block);
  for (size_t w = 0; w < lanes.width; w += kLanes) {
    const BandView band{lanes, w};
    const Pack taken = load(lanes.taken + w);
    for (size_t r = 0; r < band.size; ++r) {
      for (size_t c = band.first(r); c < band.end(r); ++c) {
        Pack entry = (r == c ? 1 / Rodas::kGamma : 0) - taken * band.slope(0, r, c);
        for (size_t k = band.first(r > c ? r : c); k < r && k < c; ++k) {
          entry = multiply_add(-load(band.factor(r, k)), load(band.factor(k, c)), entry);
        }
        store(band.factor(r, c), c < r    ? entry * load(band.factor(c, c))
                                 : c == r ? 1 / entry
                                          : entry);
      }
    }
  }
}

/// Turns the rates kept for a stage into the stage itself. The derivatives obey the same equation
/// with the same matrix, plus the change in the Jacobian times the states' own stage.
void solve_stage(OdeLanes& lanes, size_t stage) {
  for (size_t half = 0; half * lanes.controlled < lanes.size; ++half) {
    for (size_t w = 0; w < lanes.width; w += kLanes) {
      const BandView band{lanes, w};
      const auto slot = [&](size_t r) { return band.stage(half, r, stage); };
      for (size_t r = 0; r < band.size; ++r) {
        Pack change = Rodas::kDrifts[stage] * band.drift(half, r);
        for (size_t c = band.first(r); half == 1 && c < band.end(r); ++c) {
          change = multiply_add(band.slope(1, r, c), load(band.stage(0, c, stage)), change);
        }
        Pack side = multiply_add(load(lanes.taken + w), change, load(slot(r)));
        for (size_t j = 0; j < stage; ++j) {
          side =
              multiply_add(splat(Rodas::kCouplings[stage][j]), load(band.stage(half, r, j)), side);
        }
        for (size_t c = band.first(r); c < r; ++c) {
          side = multiply_add(-load(band.factor(r, c)), load(slot(c)), side);
        }
        store(slot(r), side);
      }
      for (size_t r = band.size; r-- > 0;) {
        Pack side = load(slot(r));
        for (size_t c = r + 1; c < band.end(r); ++c) {
          side = multiply_add(-load(band.factor(r, c)), load(slot(c)), side);
        }
        store(slot(r), side * load(band.factor(r, r)));
      }
    }
  }
}

/// The end of the step being tried: exactly the stop, if it reaches that.
Pack end_of_step(const OdeLanes& lanes, size_t w) {
  const Pack began = load(lanes.began + w), taken = load(lanes.taken + w);
  const Pack stop = load(lanes.stop + w);
  return taken >= stop - began ? stop : began + taken;
}

template <class Method, size_t Stage>
void run_stage(OdeLanes& lanes) {
  const size_t width = lanes.width, size = lanes.size;
  for (size_t w = 0; w < width; w += kLanes) {
    const Pack taken = load(lanes.taken + w);
    set_time(lanes, w,
             Method::kTimes[Stage] == 1 ? end_of_step(lanes, w)
                                        : load(lanes.began + w) + Method::kTimes[Stage] * taken);
    for (size_t e = 0; e < size; ++e) {
      OdeLanes::Element& element = lanes.elements[e];
      Pack slope = Method::kWeights[Stage][0] * load(element.stages[0] + w);
#pragma GCC unroll 6
      for (size_t j = 1; j < Stage; ++j) {
        slope = multiply_add(splat(Method::kWeights[Stage][j]), load(element.stages[j] + w), slope);
      }
      store(element.argument + w, multiply_add(taken, slope, load(element.before + w)));
    }
  }
  lanes.run_tape(lanes.block);
  keep_stage(lanes, Stage);
  if constexpr (Method::kImplicit && Stage + 1 < kStages) solve_stage(lanes, Stage);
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
#pragma GCC unroll 7
    for (size_t j = 0; j < kStages; ++j) {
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
          accepted ? load(element.stages[kStages - 1] + w) : load(element.rate + w));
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
    solve_stage(lanes, 0);
  }
  run_stage<Method, 1>(lanes);
  run_stage<Method, 2>(lanes);
  run_stage<Method, 3>(lanes);
  run_stage<Method, 4>(lanes);
  run_stage<Method, 5>(lanes);
  run_stage<Method, 6>(lanes);
  Bits alarms{};
  for (size_t w = 0; w < lanes.width; w += kLanes) alarms |= conclude<Method>(lanes, w);
  std::uint64_t all = 0;
  for (size_t i = 0; i < kLanes; ++i) all |= alarms[i];
  return all;
}

}  // namespace

extern const OdeKernels kOdeKernels{begin, step<Tsitouras>, step<Rodas>};

}  // namespace retrodict::impl::RETRODICT_LANES
