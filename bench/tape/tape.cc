// An enzyme's log posterior, from formulas and written by hand, on one thread.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <cmath>

#include "core/instruction_set.h"
#include "core/parallel.h"
#include "core/random.h"
#include "problem/problem.h"

namespace retrodict::impl {

RETRODICT_DECLARE_PER_SET(void enzyme_by_hand(const double* conc, const double* rate, size_t rows,
                                              const double* points, size_t count, double* out))

namespace {

/// Points have rows for Vm, K and log σ, each with a standard normal prior.
struct Enzyme {
  explicit Enzyme(size_t rows) {
    Random random(1);
    conc = random.uniforms(rows);
    for (const double c : conc) rate.push_back(c / (0.1 + c) + 0.1 * random.normal());
    const size_t count = rows < 1000 ? 1024 : 16;
    points = Matrix(3, count, random.uniforms(3 * count));
  }

  TargetPtr target() const {
    const std::string toml = fmt::format(
        "data = {{ conc = [{}], rate = [{}] }}\n"
        "likelihood.rate = 'normal(Vm * conc / (K + conc), exp(s))'\n"
        "prior = {{ Vm = 'normal(0, 1)', K = 'normal(0, 1)', s = 'normal(0, 1)' }}",
        fmt::join(conc, ","), fmt::join(rate, ","));
    return load_problem(parse_description(toml, "enzyme.toml", ".")).candidates[0]->target();
  }

  Vector by_scalar_loop() const {
    Vector out(points.cols());
    for (size_t p = 0; p < out.size(); ++p) {
      const double top = points(0, p);
      const double half = points(1, p);
      const double log_sd = points(2, p);
      double squares = 0;
      for (size_t r = 0; r < conc.size(); ++r) {
        const double gap = rate[r] - top * conc[r] / (half + conc[r]);
        squares += gap * gap;
      }
      out[p] = -0.5 * (squares * std::exp(-2 * log_sd) + top * top + half * half + log_sd * log_sd +
                       (conc.size() + 3) * kLogTwoPi) -
               conc.size() * log_sd;
    }
    return out;
  }

  Vector by_vector_loop() const {
    Vector out(points.cols());
    RETRODICT_FOR_SET(instruction_set(), enzyme_by_hand)
    (conc.data(), rate.data(), conc.size(), points.data(), out.size(), out.data());
    return out;
  }

  Vector conc, rate;
  Matrix points;
};

enum class Way { tape, scalar, vector };

void posterior(benchmark::State& state, Way way) {
  const Enzyme enzyme(state.range(0));
  const TargetPtr target = enzyme.target();
  const Evaluation values = target->evaluate(enzyme.points);
  const double expected = values.log_likelihood[0] + values.log_prior[0];
  for (const double value : {enzyme.by_scalar_loop()[0], enzyme.by_vector_loop()[0]}) {
    if (std::abs(value / expected - 1) > 1e-9) state.SkipWithError("the three ways disagree");
  }
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(way == Way::tape     ? target->evaluate(enzyme.points).log_likelihood
                             : way == Way::scalar ? enzyme.by_scalar_loop()
                                                  : enzyme.by_vector_loop());
  }
  state.SetItemsProcessed(state.iterations() * state.range(0) * enzyme.points.cols());
}

}  // namespace
}  // namespace retrodict::impl

int main(int count, char** arguments) {
  using retrodict::impl::Way;
  for (const auto& [name, way] :
       {std::pair{"tape", Way::tape}, {"scalar", Way::scalar}, {"vector", Way::vector}}) {
    benchmark::RegisterBenchmark(name, retrodict::impl::posterior, way)->Arg(12)->Arg(100'000);
  }
  benchmark::Initialize(&count, arguments);
  retrodict::impl::with_threads(1, [] { benchmark::RunSpecifiedBenchmarks(); });
}
