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

/// An infinite slope, as of a square root at 0, is left out, and the error estimate makes up for
/// it.
Pack jacobian_entry(const OdeLanes& lanes, size_t index, size_t w) {
  const Pack entry = load(lanes.jacobian[index] + w);
  return 0 * entry == 0 ? entry : Pack{};
}

/// The LU factors of I/γ − hJ, with the pivots inverted. Lanes cannot each choose their pivots,
/// but a bad one shows as an error, and the shorter step that follows has a dominant diagonal.
void factorise(OdeLanes& lanes) {
  const size_t n = lanes.controlled;
  for (size_t w = 0; w < lanes.width; w += kLanes) {
    store(lanes.jacobian_time + w, clock(lanes, w, load(lanes.began + w)));
    for (size_t e = 0; e < lanes.size; ++e) {
      store(lanes.elements[e].jacobian_argument + w, load(lanes.elements[e].before + w));
    }
  }
  lanes.run_tape(lanes.jacobian_block);
  for (size_t w = 0; w < lanes.width; w += kLanes) {
    const auto at = [&](size_t r, size_t c) {
      return lanes.factors + w * n * n + (r * n + c) * kLanes;
    };
    const Pack taken = load(lanes.taken + w);
    for (size_t r = 0; r < n; ++r) {
      for (size_t c = 0; c < n; ++c) {
        Pack entry = (r == c ? 1 / Rodas::kGamma : 0) - taken * jacobian_entry(lanes, c * n + r, w);
        for (size_t k = 0; k < r && k < c; ++k) {
          entry = multiply_add(-load(at(r, k)), load(at(k, c)), entry);
        }
        store(at(r, c), c < r ? entry * load(at(c, c)) : c == r ? 1 / entry : entry);
      }
    }
  }
}

/// Turns the rates kept for a stage into the stage itself. The derivatives obey the same equation
/// with the same matrix, plus the change in the Jacobian times the states' own stage.
void solve_stage(OdeLanes& lanes, size_t stage) {
  const size_t n = lanes.controlled;
  for (size_t first = 0; first < lanes.size; first += n) {
    for (size_t w = 0; w < lanes.width; w += kLanes) {
      const auto factor = [&](size_t r, size_t c) {
        return load(lanes.factors + w * n * n + (r * n + c) * kLanes);
      };
      const auto slot = [&](size_t e) { return lanes.elements[e].stages[stage] + w; };
      const size_t entries = first * (n + 1);
      for (size_t r = 0; r < n; ++r) {
        Pack change = Rodas::kDrifts[stage] * jacobian_entry(lanes, entries + n * n + r, w);
        for (size_t c = 0; c < first; ++c) {
          change =
              multiply_add(jacobian_entry(lanes, entries + c * n + r, w), load(slot(c)), change);
        }
        Pack side = multiply_add(load(lanes.taken + w), change, load(slot(first + r)));
        for (size_t j = 0; j < stage; ++j) {
          side = multiply_add(splat(Rodas::kCouplings[stage][j]),
                              load(lanes.elements[first + r].stages[j] + w), side);
        }
        for (size_t c = 0; c < r; ++c)
          side = multiply_add(-factor(r, c), load(slot(first + c)), side);
        store(slot(first + r), side);
      }
      for (size_t r = n; r-- > 0;) {
        Pack side = load(slot(first + r));
        for (size_t c = r + 1; c < n; ++c)
          side = multiply_add(-factor(r, c), load(slot(first + c)), side);
        store(slot(first + r), side * factor(r, r));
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
