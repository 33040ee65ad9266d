#include <algorithm>
#include <cmath>

#include "formula/build.h"
#include "formula/derivatives.h"
#include "formula/loops/calculus.h"
#include "formula/loops/loop.h"

namespace retrodict::impl {
namespace {

/// Chandrupatla's method (Advances in Engineering Software 28, 1997): inverse quadratic
/// interpolation where it is safe, and else bisection.
class RootBracket {
 public:
  void start(double lower, double at_lower, double upper, double at_upper) {
    a_ = {lower, at_lower};
    b_ = {upper, at_upper};
    largest_ = std::max(std::abs(at_lower), std::abs(at_upper));
    const bool crosses = (at_lower <= 0 && at_upper >= 0) || (at_lower >= 0 && at_upper <= 0);
    failed_ = !crosses || !std::isfinite(upper - lower);
    done_ = failed_ || at_lower == 0 || at_upper == 0;
    next_ = std::lerp(lower, upper, 0.5);
  }

  bool done() const { return done_; }
  double next() const { return next_; }
  /// At a pole, f grows as the bracket shrinks.
  double root() const { return failed_ || std::abs(best().f) > largest_ ? kNaN : best().x; }

  void update(double value) {
    const bool same_side = (value < 0) == (a_.f < 0);
    const Point c = same_side ? a_ : b_;
    if (!same_side) b_ = a_;
    a_ = {next_, value};
    const double least = (kTolerance * std::abs(best().x) + kTiny) / std::abs(b_.x - a_.x);
    failed_ = std::isnan(value);
    done_ = failed_ || value == 0 || least > 0.5;
    if (done_) return;
    const double xi = (a_.x - b_.x) / (c.x - b_.x), phi = (a_.f - b_.f) / (c.f - b_.f);
    double share = 0.5;
    if (phi * phi < xi && (1 - phi) * (1 - phi) < 1 - xi) {
      share = a_.f / (b_.f - a_.f) * c.f / (b_.f - c.f) +
              (c.x - a_.x) / (b_.x - a_.x) * a_.f / (c.f - a_.f) * b_.f / (c.f - b_.f);
    }
    next_ = a_.x + std::clamp(share, least, 1 - least) * (b_.x - a_.x);
  }

 private:
  static constexpr double kTolerance = 2 * std::numeric_limits<double>::epsilon();
  static constexpr double kTiny = std::numeric_limits<double>::min();
  struct Point {
    double x = 0, f = 0;
  };
  const Point& best() const { return std::abs(a_.f) < std::abs(b_.f) ? a_ : b_; }

  Point a_, b_;
  double next_ = 0, largest_ = 0;
  bool done_ = false, failed_ = false;
};

/// Each lane has a bracket of its own.
class RootRun final : public LoopRun {
 public:
  RootRun(const Tape& tape, std::vector<StepOperand> operands, double* out, size_t width)
      : block_(tape.block(width)),
        operands_(std::move(operands)),
        out_(out),
        brackets_(width),
        at_lower_(width) {}

  void run() override {
    constexpr size_t kMostSteps = 2200;  // bisection crosses the whole range of doubles in fewer
    const size_t width = brackets_.size();
    for (size_t k = 2; k < operands_.size(); ++k)
      load_whole(operands_[k], width, block_.input(k - 1));
    double* const x = block_.input(0);
    const double* const f = block_.output(0);
    load_whole(operands_[0], width, x);
    block_.run();
    std::copy_n(f, width, at_lower_.begin());
    load_whole(operands_[1], width, x);
    block_.run();
    for (size_t w = 0; w < width; ++w)
      brackets_[w].start(lane_value(operands_[0], 0, w, width), at_lower_[w], x[w], f[w]);
    for (size_t step = 0; step < kMostSteps && !std::ranges::all_of(brackets_, &RootBracket::done);
         ++step) {
      for (size_t w = 0; w < width; ++w) x[w] = brackets_[w].next();
      block_.run();
      for (size_t w = 0; w < width; ++w) {
        if (!brackets_[w].done()) brackets_[w].update(f[w]);
      }
    }
    for (size_t w = 0; w < width; ++w) out_[w] = brackets_[w].done() ? brackets_[w].root() : kNaN;
  }

 private:
  Tape::Block block_;
  std::vector<StepOperand> operands_;
  double* out_;
  std::vector<RootBracket> brackets_;
  Vector at_lower_;
};

class RootLoop final : public Loop {
 public:
  explicit RootLoop(LoopBody given) : Loop(std::move(given), "root") {}

  std::unique_ptr<LoopRun> bind(std::vector<StepOperand> operands, double* out,
                                size_t width) const override {
    return std::make_unique<RootRun>(body.tape(), std::move(operands), out, width);
  }

  /// By the implicit function theorem, ∂x/∂a = −(∂f/∂a) / (∂f/∂x).
  std::vector<Node> pull_back(Node result, Node weight,
                              const std::vector<bool>& /*wanted*/) const override {
    const std::vector<Node> variables = body.variables(result.graph());
    std::vector<Node> values = result.arguments();
    values.erase(values.begin());
    values[0] = result;
    const std::vector<Node> slopes =
        substitute(gradient(body.at(variables)[0], variables), paired(variables, values));
    std::vector<Node> shares(2);
    for (size_t k = 1; k < slopes.size(); ++k)
      shares.push_back(times(weight, -(slopes[k] / slopes[0])));
    return shares;
  }

  double nanoseconds(size_t width) const override {
    constexpr double kSteps = 12, kUpdate = 10;
    return kSteps * (body.tape().block_nanoseconds(width) + kUpdate * width);
  }

  std::string_view failure() const override {
    return "a root whose formula is undefined, or does not pass through 0, between its limits";
  }
};

}  // namespace

Node root(Node f, Node x, Node lower, Node upper) {
  std::vector<Node> arguments{lower, upper};
  auto loop = std::make_shared<const RootLoop>(LoopBody({x}, {f}, arguments));
  return call(std::move(loop), arguments, 1);
}

}  // namespace retrodict::impl
