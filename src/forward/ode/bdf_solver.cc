#include "forward/ode/bdf_solver.h"

#include <cvodes/cvodes.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_band.h>
#include <sunlinsol/sunlinsol_dense.h>

#include <algorithm>
#include <cmath>

namespace retrodict::impl {
namespace {

constexpr size_t kUsualStiffSteps = 5'000;
constexpr size_t kDirectionLanes = 8;

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

Owned<SUNContext> quiet_context() {
  SUNContext context = nullptr;
#if SUNDIALS_VERSION_MAJOR >= 7
  SUNContext_Create(SUN_COMM_NULL, &context);
  SUNContext_ClearErrHandlers(context);
  SUNLogger logger = nullptr;
  SUNContext_GetLogger(context, &logger);
  SUNLogger_SetWarningFilename(logger, "/dev/null");
#else
  SUNContext_Create(nullptr, &context);
#endif
  if (context == nullptr) throw std::bad_alloc();
  return {context, [](SUNContext owned) { SUNContext_Free(&owned); }};
}

}  // namespace

/// CVODES' vectors hold the states in the band's order, and its time runs from the last stop, so
/// that the tiny first steps after an event are not lost to rounding.
class BdfSolver::Session {
 public:
  Session(SolveBatch& batch, const Dynamics& dynamics)
      : batch_(batch),
        system_(batch.system),
        order_(dynamics.band.order),
        tolerance_(tolerance_of(system_.settings)),
        setup_(batch, dynamics),
        rates_(dynamics.rates.port(1, false)),
        tangents_(dynamics.rates.port(kDirectionLanes, true)),
        context_(quiet_context()),
        states_(new_vector()),
        memory_(CVodeCreate(CV_BDF, context_.get()), [](void* owned) { CVodeFree(&owned); }) {
    // CVODES judges the root mean square error, which hides one state's among many, and it
    // estimates the error of the step taken, where the lanes' methods estimate a worse step's.
    tolerance_.relative = std::max(0.2 * tolerance_.relative / std::sqrt(order_.size()), 1e-14);
    const auto size = static_cast<sunindextype>(order_.size());
    const auto reach = static_cast<sunindextype>(dynamics.band.reach);
    const bool banded = 3 * reach + 1 < size;
    matrix_ = {banded ? SUNBandMatrix(size, reach, reach, context_.get())
                      : SUNDenseMatrix(size, size, context_.get()),
               SUNMatDestroy};
    if (!memory_ || !matrix_) throw std::bad_alloc();
    linear_ = {
        (banded ? SUNLinSol_Band : SUNLinSol_Dense)(states_.get(), matrix_.get(), context_.get()),
        SUNLinSolFree};
#if SUNDIALS_VERSION_MAJOR < 7
    CVodeSetErrFile(cvode(), nullptr);
#endif
    CVodeInit(cvode(), give_rates, 0, states_.get());
    CVodeSetUserData(cvode(), this);
    CVodeWFtolerances(cvode(), give_weights);
    CVodeSetLinearSolver(cvode(), linear_.get(), matrix_.get());
    CVodeSetMaxErrTestFails(cvode(), 30);
    CVodeSetMaxConvFails(cvode(), 30);
  }

  Outcome solve(const Solve& solve) {
    solve_ = solve;
    Outcome outcome = setup_.plan(solve, storage_, schedule_);
    if (outcome != Outcome::solved) return outcome;
    start();
    if (setup_.has_triggers()) outcome = setup_.arm(solve, triggers_, scratch_);
    steps_left_ =
        step_limit(system_.settings, *solve.group, *schedule_, system_.patience * kUsualStiffSteps);
    for (const Breakpoint& stop : schedule_->breakpoints) {
      due_ = stop.outputs;
      if (outcome == Outcome::solved) outcome = advance(stop.when.time);
      if (outcome != Outcome::solved || output_ == solve.group->times.size()) return outcome;
      if (setup_.changes_states(stop)) outcome = cross(*schedule_, stop);
    }
    return outcome == Outcome::solved ? settle() : outcome;
  }

 private:
  void* cvode() const { return memory_.get(); }
  Owned<N_Vector> new_vector() const {
    Owned<N_Vector> vector(N_VNew_Serial(static_cast<sunindextype>(order_.size()), context_.get()),
                           N_VDestroy);
    if (!vector) throw std::bad_alloc();
    N_VConst(0, vector.get());
    return vector;
  }
  size_t directions() const { return slopes_.size(); }

  void set_directions(size_t count) {
    if (count == directions()) return;
    if (directions() > 0) CVodeSensFree(cvode());
    owned_slopes_.clear();
    slopes_.clear();
    for (size_t k = 0; k < count; ++k) {
      slopes_.push_back(owned_slopes_.emplace_back(new_vector()).get());
    }
    if (count == 0) return;
    CVodeSensInit(cvode(), static_cast<int>(count), CV_STAGGERED, give_slopes, slopes_.data());
    Vector floors(count, 1e-100);
    CVodeSensSStolerances(cvode(), tolerance_.relative, floors.data());
    CVodeSetSensErrCon(cvode(), SUNFALSE);
  }

  /// Between CVODES' vectors and a SolveSetup's.
  void put(size_t direction, bool with_states) {
    for (size_t i = 0; i < order_.size(); ++i) {
      if (with_states) NV_Ith_S(states_, i) = scratch_[order_[i]];
      if (direction != kNoIndex)
        NV_Ith_S(slopes_[direction], i) = scratch_[order_.size() + order_[i]];
    }
  }
  void get(size_t direction) {
    for (size_t i = 0; i < order_.size(); ++i) {
      scratch_[order_[i]] = NV_Ith_S(states_, i);
      if (direction != kNoIndex)
        scratch_[order_.size() + order_[i]] = NV_Ith_S(slopes_[direction], i);
    }
  }

  void start() {
    set_directions(batch_.derivatives ? solve_.group->directions.size() : 0);
    rates_.set_inputs(setup_.inputs(solve_, kNoIndex).data());
    setup_.initial_states(solve_, kNoIndex, scratch_);
    put(kNoIndex, true);
    direction_inputs_.resize(directions());
    for (size_t k = 0; k < directions(); ++k) {
      direction_inputs_[k] = setup_.inputs(solve_, k);
      setup_.initial_states(solve_, k, scratch_);
      put(k, false);
    }
    peaks_.assign(order_.size(), 0);
    origin_ = solve_.group->span.start;
    output_ = 0;
    CVodeSetMaxStep(cvode(), std::isfinite(schedule_->longest_step) ? schedule_->longest_step : 0);
  }

  /// A breakpoint or a firing, as SolveSetup takes them: each direction, and last the states.
  template <class... Place>
  Outcome cross(const Place&... place) {
    const TriggerState before = triggers_;
    Outcome outcome = Outcome::solved;
    for (size_t k = 0; k <= directions(); ++k) {
      const size_t direction = k < directions() ? k : kNoIndex;
      triggers_ = before;
      get(direction);
      outcome = setup_.cross(solve_, direction, place..., triggers_, scratch_);
      put(direction, direction == kNoIndex);
    }
    return outcome;
  }

  void report() {
    const SolveGroup& group = *solve_.group;
    const size_t count = system_.states, first = output_++ * count;
    get(kNoIndex);
    for (size_t i = 0; i < count; ++i) {
      batch_.outputs(group.first_output + first + order_[i], solve_.point) =
          reflected_within_error(scratch_[order_[i]], peaks_[i], system_.settings);
    }
    for (size_t direction = 0; direction < directions(); ++direction) {
      const size_t row = group.first_sensitivity + direction * system_.outputs_of(group) + first;
      get(direction);
      for (size_t k = 0; k < count; ++k) {
        batch_.sensitivities(row + k, solve_.point) = scratch_[order_.size() + k];
      }
    }
  }

  /// That of the next output before the stop, or infinity.
  double next_time() const { return output_ < due_ ? solve_.group->times[output_] : kInfinity; }

  void report_until(double time) {
    while (next_time() <= time + schedule_->span.blur) report();
  }

  /// Integrates from the origin to a stop, reporting on the way.
  Outcome advance(double stop) {
    const double from = origin_, blur = schedule_->span.blur;
    Vector pauses;
    for (report_until(origin_); origin_ < stop; report_until(origin_)) {
      if (setup_.has_timers() && (origin_ == from || setup_.has_triggers())) {
        get(kNoIndex);
        pauses = setup_.find_pauses(solve_, {origin_, stop, blur}, scratch_);
      }
      const double halt = pauses.empty() ? stop : pauses.back();
      if (!pauses.empty()) pauses.pop_back();
      latest_ = halt - blur;
      CVodeReInit(cvode(), 0, states_.get());
      if (directions() > 0) CVodeSensReInit(cvode(), CV_STAGGERED, slopes_.data());
      CVodeSetStopTime(cvode(), halt - origin_);
      const Outcome outcome = setup_.has_triggers() ? run_to_firing(halt) : run_to(halt);
      if (outcome != Outcome::solved) return outcome;
      if (origin_ != halt || halt == stop) continue;
      get(kNoIndex);
      origin_ = setup_.pass_pause(solve_, halt, blur, scratch_);
      put(kNoIndex, true);
    }
    return Outcome::solved;
  }

  Outcome run_to(double stop) {
    long steps = 0;
    for (double goal = origin_; goal < stop;) {
      goal = next_time() < latest_ ? next_time() : stop;
      if (steps_left_ <= static_cast<size_t>(steps)) return Outcome::too_many_steps;
      CVodeSetMaxNumSteps(cvode(), static_cast<long>(steps_left_) - steps);
      double reached = 0;
      const int flag = CVode(cvode(), goal - origin_, states_.get(), &reached, CV_NORMAL);
      if (flag < 0) return failure_of(flag);
      if (directions() > 0) CVodeGetSens(cvode(), &reached, slopes_.data());
      CVodeGetNumSteps(cvode(), &steps);
      report_until(goal);
    }
    steps_left_ -= std::min<size_t>(steps_left_, steps);
    origin_ = stop;
    return Outcome::solved;
  }

  /// Step by step, up to the stop or to just after the first firing, which becomes the origin.
  Outcome run_to_firing(double stop) {
    double began = 0, reached = 0;  // the last step, from the origin
    const auto move_to = [&](double time, bool with_slopes) {
      const double since = std::clamp(time - origin_, began, reached);
      CVodeGetDky(cvode(), since, 0, states_.get());
      if (with_slopes && directions() > 0) CVodeGetSensDky(cvode(), since, 0, slopes_.data());
    };
    const double blur = schedule_->span.blur;
    StepPath path{
        origin_, origin_, origin_ + 3 * blur, latest_, blur, [&](double time, Vector& states) {
          move_to(time, false);
          for (size_t i = 0; i < order_.size(); ++i) states[order_[i]] = NV_Ith_S(states_, i);
        }};
    std::optional<Firing> firing;
    while (!firing && path.to < stop) {
      if (steps_left_ == 0) return Outcome::too_many_steps;
      --steps_left_;
      began = reached;
      const int flag = CVode(cvode(), stop - origin_, states_.get(), &reached, CV_ONE_STEP);
      if (flag < 0) return failure_of(flag);
      path.from = path.to;
      path.to = flag == CV_TSTOP_RETURN ? stop : std::min(origin_ + reached, stop);
      firing = setup_.find_firing(solve_, triggers_, path);
      if (firing) path.to = firing->time;
      while (next_time() <= path.to + blur) {
        move_to(next_time(), true);
        report();
      }
    }
    move_to(path.to, true);
    origin_ = path.to;
    return firing ? cross(*firing) : Outcome::solved;
  }

  /// From the last breakpoint to the steady state.
  Outcome settle() {
    CVodeSetMaxStep(cvode(), 0);
    get(kNoIndex);
    Settling settling = setup_.begin_settling(solve_, schedule_->span, scratch_);
    std::optional<Outcome> outcome;
    while (!outcome) {
      const Outcome advanced = advance(settling.next_check());
      if (advanced == Outcome::too_many_steps) return Outcome::no_steady_state;
      if (advanced != Outcome::solved) return advanced;
      get(kNoIndex);
      outcome = setup_.check(solve_, settling, scratch_);
    }
    put(kNoIndex, true);
    report();
    return *outcome;
  }

  static Outcome failure_of(int flag) {
    if (flag == CV_TOO_MUCH_WORK) return Outcome::too_many_steps;
    const bool no_rate =
        flag == CV_RHSFUNC_FAIL || flag == CV_FIRST_RHSFUNC_ERR || flag == CV_REPTD_RHSFUNC_ERR;
    return no_rate ? Outcome::not_a_number : Outcome::bdf_failed;
  }

  double clock(double since_origin) const {
    return std::max(std::min(origin_ + since_origin, latest_), origin_ + 3 * schedule_->span.blur);
  }

  /// A positive answer asks CVODES for a shorter step.
  static int give_rates(double time, N_Vector states, N_Vector rates, void* session) {
    Session& self = *static_cast<Session*>(session);
    const Indices& order = self.order_;
    *self.rates_.time = self.clock(time);
    for (size_t i = 0; i < order.size(); ++i) *self.rates_.states[order[i]] = NV_Ith_S(states, i);
    self.rates_.block.run();
    double total = 0;
    for (size_t i = 0; i < order.size(); ++i) {
      total += NV_Ith_S(rates, i) = *self.rates_.results[order[i]];
    }
    return std::isfinite(total) ? 0 : 1;
  }

  static int give_slopes(int count, double time, N_Vector states, N_Vector /*rates*/,
                         N_Vector* slopes, N_Vector* changes, void* session, N_Vector /*spare*/,
                         N_Vector /*spare*/) {
    Session& self = *static_cast<Session*>(session);
    OdeFunction::Port& port = self.tangents_;
    const Indices& order = self.order_;
    const size_t size = order.size();
    for (size_t first = 0; first < static_cast<size_t>(count); first += kDirectionLanes) {
      const size_t lanes = std::min(kDirectionLanes, count - first);
      for (size_t w = 0; w < lanes; ++w) {
        port.time[w] = self.clock(time);
        port.set_inputs(self.direction_inputs_[first + w].data(), w);
        for (size_t i = 0; i < size; ++i) {
          port.states[order[i]][w] = NV_Ith_S(states, i);
          port.states[size + order[i]][w] = NV_Ith_S(slopes[first + w], i);
        }
      }
      port.block.run();
      for (size_t w = 0; w < lanes; ++w) {
        for (size_t i = 0; i < size; ++i) {
          NV_Ith_S(changes[first + w], i) = port.results[size + order[i]][w];
        }
      }
    }
    return 0;
  }

  static int give_weights(N_Vector states, N_Vector weights, void* session) {
    Session& self = *static_cast<Session*>(session);
    const Tolerance& tolerance = self.tolerance_;
    double highest = 1e-30;
    for (size_t i = 0; i < self.peaks_.size(); ++i) {
      self.peaks_[i] = std::max(self.peaks_[i], std::abs(NV_Ith_S(states, i)));
      highest = std::max(highest, self.peaks_[i]);
    }
    for (size_t i = 0; i < self.peaks_.size(); ++i) {
      const double size = std::abs(NV_Ith_S(states, i)) + tolerance.own * self.peaks_[i] +
                          tolerance.shared * highest;
      NV_Ith_S(weights, i) = 1 / (std::max(tolerance.absolute, 1e-100) + tolerance.relative * size);
    }
    return 0;
  }

  SolveBatch& batch_;
  const OdeSystem& system_;
  const Indices& order_;
  Tolerance tolerance_;
  SolveSetup setup_;
  OdeFunction::Port rates_, tangents_;

  Owned<SUNContext> context_;
  Owned<N_Vector> states_;
  std::vector<Owned<N_Vector>> owned_slopes_;
  std::vector<N_Vector> slopes_;
  Owned<SUNMatrix> matrix_;
  Owned<SUNLinearSolver> linear_;
  Owned<void*> memory_;

  Solve solve_;
  EventSchedule storage_;
  const EventSchedule* schedule_ = nullptr;
  TriggerState triggers_;
  std::vector<Vector> direction_inputs_;
  Vector scratch_, peaks_;
  double origin_ = 0, latest_ = 0;
  size_t output_ = 0, due_ = 0;  ///< the next, and how many come before the stop
  size_t steps_left_ = 0;
};

BdfSolver::BdfSolver(SolveBatch& batch, const Dynamics& dynamics)
    : session_(std::make_unique<Session>(batch, dynamics)) {}
BdfSolver::~BdfSolver() = default;
Outcome BdfSolver::solve(const Solve& solve) { return session_->solve(solve); }

}  // namespace retrodict::impl
