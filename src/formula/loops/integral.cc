#include <algorithm>
#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <cmath>

#include "formula/build.h"
#include "formula/derivatives.h"
#include "formula/loops/calculus.h"
#include "formula/loops/loop.h"

namespace retrodict::impl {
namespace {

constexpr size_t kNodeLanes = 32;  // the 31 nodes of a rule lie on the lanes
/// On |Kronrod − Gauss|, as a share of ∫|f|. That is about the error at a kink or a jump, and far
/// above it where f is smooth.
constexpr double kQuadratureTolerance = 1e-8;
constexpr size_t kMostPanels = 500;
/// While f has been 0 at every node, the search for where it is not goes on to this many panels.
constexpr size_t kPanelsOfZeros = 32;

/// Gauss-Kronrod 15/31 on [0, 1].
struct KronrodRule {
  double nodes[kNodeLanes] = {}, kronrod[kNodeLanes] = {}, gauss[kNodeLanes] = {};

  KronrodRule() {
    using Fine = boost::math::quadrature::gauss_kronrod<double, 31>;
    using Coarse = boost::math::quadrature::gauss<double, 15>;
    for (size_t lane = 0; lane < kNodeLanes; ++lane) {
      const size_t k = lane / 2;
      const double share = k == 0 ? 0.25 : 0.5;  // the centre has two lanes
      nodes[lane] = 0.5 + (lane % 2 == 0 ? 0.5 : -0.5) * Fine::abscissa()[k];
      kronrod[lane] = share * Fine::weights()[k];
      gauss[lane] = k % 2 == 0 ? share * Coarse::weights()[k / 2] : 0;
    }
  }
};

/// Bisects the panel with the largest error, as QUADPACK's QAG does, for one lane after another.
class IntegralRun final : public LoopRun {
 public:
  IntegralRun(const Tape& tape, std::vector<StepOperand> operands, double* out, size_t width)
      : block_(tape.block(kNodeLanes)), operands_(std::move(operands)), out_(out), width_(width) {}

  void run() override {
    for (size_t w = 0; w < width_; ++w) {
      for (size_t k = 2; k < operands_.size(); ++k) {
        for (size_t e = 0; e < operands_[k].size; ++e) {
          std::fill_n(block_.input(k - 1) + e * kNodeLanes, kNodeLanes,
                      lane_value(operands_[k], e, w, width_));
        }
      }
      out_[w] =
          between(lane_value(operands_[0], 0, w, width_), lane_value(operands_[1], 0, w, width_));
    }
  }

 private:
  struct Panel {
    double start = 0, length = 1;
    double value = 0, error = 0, magnitude = 0;
  };

  double between(double a, double b) {
    if (a == b) return 0;
    if (std::isnan(a) || std::isnan(b)) return kNaN;
    if (std::isinf(a)) return std::isinf(b) ? between(0, b) - between(0, a) : -between(b, a);
    panels_ = {measured({}, a, b)};
    while (panels_.size() < kMostPanels) {
      Panel all;
      for (const Panel& panel : panels_) {
        all.value += panel.value;
        all.error += panel.error;
        all.magnitude += panel.magnitude;
      }
      if (!std::isfinite(all.magnitude)) return kNaN;
      const bool searching = all.magnitude == 0 && panels_.size() < kPanelsOfZeros;
      if (!searching && all.error <= kQuadratureTolerance * all.magnitude) return all.value;
      Panel& worst =
          *std::ranges::max_element(panels_, {}, searching ? &Panel::length : &Panel::error);
      const double start = worst.start, half = worst.length / 2;
      worst = measured({start, half}, a, b);
      panels_.push_back(measured({start + half, half}, a, b));
    }
    return kNaN;
  }

  /// x runs from a to b as u runs from 0 to 1, and like u² at the ends. That removes a singularity
  /// like 1/√x, and lets one panel of an infinite range span twelve decades.
  Panel measured(Panel panel, double a, double b) {
    static const KronrodRule kRule;
    double slopes[kNodeLanes];
    double* const x = block_.input(0);
    const bool infinite = std::isinf(b);
    const double scale = infinite ? std::copysign(1.0, b) : b - a;
    for (size_t i = 0; i < kNodeLanes; ++i) {
      const double u = panel.start + panel.length * kRule.nodes[i], v = 1 - u;
      x[i] = a + scale * u * u * (infinite ? 1 / (v * v) : 3 - 2 * u);
      slopes[i] = panel.length * scale * u * (infinite ? 2 / (v * v * v) : 6 * v);
    }
    block_.run();
    const double* const f = block_.output(0);
    for (size_t i = 0; i < kNodeLanes; ++i) {
      const double term = f[i] * slopes[i];
      panel.value += kRule.kronrod[i] * term;
      panel.error += (kRule.kronrod[i] - kRule.gauss[i]) * term;
      panel.magnitude += kRule.kronrod[i] * std::abs(term);
    }
    panel.error = std::abs(panel.error);
    return panel;
  }

  Tape::Block block_;
  std::vector<StepOperand> operands_;
  double* out_;
  size_t width_;
  std::vector<Panel> panels_;
};

class IntegralLoop final : public Loop {
 public:
  explicit IntegralLoop(LoopBody given) : Loop(std::move(given), "integral") {}

  std::unique_ptr<LoopRun> bind(std::vector<StepOperand> operands, double* out,
                                size_t width) const override {
    return std::make_unique<IntegralRun>(body.tape(), std::move(operands), out, width);
  }

  /// By Leibniz's rule.
  std::vector<Node> pull_back(Node result, Node weight,
                              const std::vector<bool>& wanted) const override {
    const std::vector<Node> variables = body.variables(result.graph());
    const std::vector<Node> arguments = result.arguments();
    const std::vector<Node> values(arguments.begin() + 1, arguments.end());
    const std::vector<Node> slopes =
        substitute(gradient(body.at(variables)[0], variables), paired(variables, values, 1));
    const auto f_at = [&](Node limit) {
      std::vector<Node> point = values;
      point[0] = limit;
      return body.at(point)[0];
    };
    std::vector<Node> shares(arguments.size());
    if (wanted[0]) shares[0] = -times(weight, f_at(arguments[0]));
    if (wanted[1]) shares[1] = times(weight, f_at(arguments[1]));
    for (size_t k = 2; k < arguments.size(); ++k) {
      std::vector<Node> parts;
      for (size_t e = 0; wanted[k] && e < arguments[k].size(); ++e) {
        parts.push_back(
            integral(slice(slopes[k - 1], e, 1), variables[0], arguments[0], arguments[1]));
      }
      if (wanted[k]) shares[k] = times(weight, concatenate(parts));
    }
    return shares;
  }

  double nanoseconds(size_t width) const override {
    constexpr double kPanels = 3, kRule = 60;
    return kPanels * width * (body.tape().block_nanoseconds(kNodeLanes) + kRule);
  }

  std::string_view failure() const override {
    return "an integral that does not converge, or whose formula is undefined between its limits";
  }
};

}  // namespace

Node integral(Node f, Node x, Node lower, Node upper) {
  std::vector<Node> arguments{lower, upper};
  auto loop = std::make_shared<const IntegralLoop>(LoopBody({x}, {f}, arguments));
  return call(std::move(loop), arguments, 1);
}

}  // namespace retrodict::impl
