#include "formula/tape.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/instruction_set.h"
#include "core/parallel.h"
#include "formula/lowering.h"
#include "formula/schedule.h"

namespace retrodict::impl {
namespace {

constexpr std::array<size_t, 5> kWidths{1, 8, 16, 32, 64};
constexpr size_t kMostWideElements = 2 * kTile;
/// Where most of the work can be shared, points go side by side until a value fills 16 MB.
constexpr size_t kMostSharingElements = 1 << 18;
constexpr size_t kCachedDoubles = 512;  // of one value, so that several fit in the first cache

struct alignas(kPack * sizeof(double)) AlignedPack {
  double values[kPack];
};

class AlignedDoubles {
 public:
  explicit AlignedDoubles(size_t count) : packs_(count / kPack + 1) {}
  double* data() { return packs_.front().values; }

 private:
  std::vector<AlignedPack> packs_;
};

/// What the blocks of one width share: where values lie, and the constants as steps want them.
struct RegisterLayout {
  Indices offsets;
  std::map<size_t, AlignedDoubles> lanes;
  std::map<size_t, std::vector<std::uint32_t>> positions;

  StepOperand constant(size_t index, const Vector& values, ConstantForm form, size_t width) {
    StepOperand operand{values.data(), values.size(), true};
    if (form == ConstantForm::positions) {
      operand.positions =
          positions.try_emplace(index, values.begin(), values.end()).first->second.data();
    } else if (form == ConstantForm::lanes && (width > 1 || values.size() == 1)) {
      const size_t copies = values.size() == 1 ? std::max(kPack, width) : width;
      const auto [stored, is_new] = lanes.try_emplace(index, values.size() * copies);
      double* spread = stored->second.data();
      for (size_t e = 0; is_new && e < values.size(); ++e) {
        std::fill_n(spread + e * copies, copies, values[e]);
      }
      operand.values = spread;
    }
    return operand;
  }
};

/// Steps that work through a long vector a tile at a time.
struct TileLoop {
  struct Moves {
    bool out = false;
    bool in[kMostOperands] = {};
  };
  size_t first = 0;  ///< among the block's steps
  size_t length = 0;
  std::vector<Moves> moves;  ///< for each step, the pointers that advance with the tile

  void run(const Step* steps) const {
    for (size_t at = 0; at < length; at += kTile) {
      for (size_t s = 0; s < moves.size(); ++s) {
        Step step = steps[first + s];
        step.count = std::min(kTile, length - at);
        step.resumes = at > 0;
        if (moves[s].out) step.out += at;
        for (size_t k = 0; k < kMostOperands; ++k) step.in[k] += moves[s].in[k] ? at : 0;
        if (step.positions != nullptr) step.positions += at;
        step.run(step);
      }
    }
  }
};

}  // namespace

struct Tape::Block::State {
  AlignedDoubles memory;
  InstructionSet set = instruction_set();
  std::vector<Step> steps;
  std::vector<ScalarOperation> operations;
  std::vector<TileLoop> loops;
  std::vector<std::unique_ptr<LoopRun>> bodies;
  std::vector<double*> inputs, outputs;
  std::shared_ptr<const Program> program;  ///< set only while a caller holds the block

  void run() {
    const Step* next = steps.data();
    for (const TileLoop& loop : loops) {
      for (; next != steps.data() + loop.first; ++next) next->run(*next);
      loop.run(steps.data());
      next += loop.moves.size();
    }
    for (const Step* end = steps.data() + steps.size(); next != end; ++next) next->run(*next);
  }
};

struct Tape::Program {
  using State = Block::State;
  Schedule schedule;
  std::array<double, kWidths.size()> cost{};
  bool mostly_shared = false;
  std::mutex mutex;
  std::map<size_t, RegisterLayout> layouts;
  std::map<size_t, std::vector<std::unique_ptr<State>>> idle;

  /// The cheapest width for a batch, which never depends on the number of threads.
  size_t choose(size_t points) const {
    // Width 1 adds in another order. The baseline serves simulators, whose inputs must not vary
    // by a bit from one batch to another.
    const bool steady = instruction_set() == InstructionSet::baseline;
    size_t best = steady && schedule.largest <= kMostWideElements ? 1 : 0;
    const auto total = [&](size_t k) {
      const size_t blocks = (points + kWidths[k] - 1) / kWidths[k];
      return blocks * cost[k];
    };
    const size_t most = mostly_shared ? kMostSharingElements : kMostWideElements;
    for (size_t k = 1; k < kWidths.size() && schedule.largest <= most; ++k) {
      if (k > 1 && schedule.largest * kWidths[k] > kCachedDoubles) break;
      if (total(k) < total(best)) best = k;
    }
    return best;
  }

  std::unique_ptr<State> take(size_t width) {
    const std::scoped_lock lock(mutex);
    auto& spare = idle[width];
    std::erase_if(spare, [](const auto& state) { return state->set != instruction_set(); });
    if (spare.empty()) return bind(width);
    std::unique_ptr<State> state = std::move(spare.back());
    spare.pop_back();
    return state;
  }

  void give_back(size_t width, std::unique_ptr<State> state) {
    const std::scoped_lock lock(mutex);
    idle[width].push_back(std::move(state));
  }

 private:
  std::unique_ptr<State> bind(size_t width) {
    RegisterLayout& layout = layouts[width];
    if (layout.offsets.empty()) layout.offsets = schedule.offsets(width);
    auto state = std::make_unique<State>(State{AlignedDoubles(layout.offsets.back())});
    const auto address = [&](size_t v) { return state->memory.data() + layout.offsets[v]; };
    state->steps.reserve(schedule.values.size());
    state->operations.reserve(schedule.values.size());  // steps point into it
    std::vector<StepOperand> operands;
    size_t previous = schedule.values.size();  // the value that the last step computes
    for (size_t v = 0; v < schedule.values.size(); ++v) {
      const NodeData& node = schedule.values[v].node;
      if (node.op == Op::input && node.size * width == 1) {
        state->steps.push_back(spread_step(address(v)));
        previous = schedule.values.size();
      }
      if (node.op == Op::input || node.op == Op::constant) continue;
      operands.clear();
      for (const size_t from : node.arguments) {
        const NodeData& argument = schedule.values[from].node;
        operands.push_back(argument.values
                               ? layout.constant(from, *argument.values,
                                                 constant_form(node.op, operands.size()), width)
                               : StepOperand{address(from), argument.size});
      }
      const size_t before = std::exchange(previous, v);
      if (bundle(before, v, operands, address(v), width, *state)) continue;
      if (chain(before, v, operands, address(v), *state)) continue;
      if (width == 1 && schedule.values[v].loop > 0) join_loop(v, *state);
      if (auto body = lower(node, operands, address(v), width, state->steps))
        state->bodies.push_back(std::move(body));
    }
    for (const size_t input : schedule.inputs) state->inputs.push_back(address(input));
    for (const size_t output : schedule.outputs) state->outputs.push_back(address(output));
    return state;
  }

  /// Adds v to the bundle before it, or begins one.
  bool bundle(size_t before, size_t v, const std::vector<StepOperand>& operands, double* out,
              size_t width, State& state) const {
    const Schedule::Slot& value = schedule.values[v];
    if (value.bundle == Bundle::none) return false;
    const ScalarOperation& added = state.operations.emplace_back(ScalarOperation{
        out, operands[0].values, operands[1].values, value.node.op == Op::subtract ? -1.0 : 1.0});
    if (before == schedule.values.size() || schedule.values[before].bundle != value.bundle)
      state.steps.push_back(bundle_step(value.bundle, width, &added));
    ++state.steps.back().rows;
    return true;
  }

  /// Joins v's arithmetic to the step before, where only v reads that step's value.
  bool chain(size_t before, size_t v, const std::vector<StepOperand>& operands, double* out,
             State& state) const {
    const Schedule::Slot& value = schedule.values[v];
    const size_t running =
        std::ranges::find(value.node.arguments, before) - value.node.arguments.begin();
    if (running == operands.size() || schedule.values[before].readers != 1 ||
        schedule.values[before].loop != value.loop)
      return false;
    Step& last = state.steps.back();
    const size_t place = extend_chain(value.node, operands, running, out, last);
    if (place > 0 && last.width == 1 && value.loop > 0) {
      const Schedule::Slot& other = schedule.values[value.node.arguments[1 - running]];
      TileLoop::Moves& moves = state.loops.back().moves.back();
      moves.out = !value.local;
      moves.in[place] = other.node.size > 1 && !other.local;
    }
    return place > 0;
  }

  void join_loop(size_t v, State& state) const {
    const Schedule::Slot& value = schedule.values[v];
    if (schedule.values[v - 1].loop != value.loop) {
      state.loops.push_back({state.steps.size(), value.length});
    }
    TileLoop::Moves moves{.out = streams_result(value.node.op) && !value.local};
    for (size_t k = 0; k < value.node.arguments.size(); ++k) {
      const Schedule::Slot& from = schedule.values[value.node.arguments[k]];
      moves.in[k] = streams_argument(value.node, k, from.node.size) && !from.local;
    }
    state.loops.back().moves.push_back(moves);
  }
};

namespace {

/// Lanes beyond the batch's end repeat its last point.
void load_lanes(const Matrix& batch, size_t first, size_t width, double* lanes) {
  const size_t count = std::min(width, batch.cols() - first);
  for (size_t e = 0; e < batch.rows(); ++e, lanes += width) {
    const double* row = batch.row(e).data() + first;
    std::copy_n(row, count, lanes);
    for (size_t w = count; w < width; ++w) lanes[w] = row[count - 1];
  }
}

void store_lanes(const double* lanes, size_t first, size_t width, Matrix& batch) {
  const size_t count = std::min(width, batch.cols() - first);
  for (size_t e = 0; e < batch.rows(); ++e, lanes += width) {
    double* row = batch.row(e).data() + first;
    std::copy_n(lanes, count, row);
  }
}

}  // namespace

Tape::Tape(const std::vector<Node>& inputs, const std::vector<Node>& outputs)
    : program_(std::make_shared<Program>()) {
  program_->schedule = make_schedule(inputs, outputs);
  for (size_t k = 0; k < kWidths.size(); ++k) {
    program_->cost[k] = program_->schedule.nanoseconds(kWidths[k]);
  }
  program_->mostly_shared = 2 * program_->schedule.shared_nanoseconds(1) > program_->cost[0];
}

std::vector<Matrix> Tape::operator()(std::initializer_list<const Matrix*> inputs) const {
  const size_t points = (*inputs.begin())->cols();
  const Schedule& schedule = program_->schedule;
  std::vector<Matrix> outputs;
  outputs.reserve(schedule.outputs.size());
  for (const size_t output : schedule.outputs) {
    outputs.emplace_back(schedule.values[output].node.size, points);
  }
  const size_t choice = program_->choose(points);
  const size_t width = kWidths[choice];
  const auto run_blocks = [&](size_t first, size_t last) {
    std::unique_ptr<Block::State> state = program_->take(width);
    for (size_t block = first; block < last; ++block) {
      for (size_t k = 0; k < inputs.size(); ++k) {
        load_lanes(*inputs.begin()[k], block * width, width, state->inputs[k]);
      }
      state->run();
      for (size_t k = 0; k < outputs.size(); ++k) {
        store_lanes(state->outputs[k], block * width, width, outputs[k]);
      }
    }
    program_->give_back(width, std::move(state));
  };
  parallel_ranges((points + width - 1) / width, program_->cost[choice], std::cref(run_blocks));
  return outputs;
}

double Tape::nanoseconds() const {
  const size_t choice = program_->choose(kWidths.back());
  return program_->cost[choice] / kWidths[choice];
}

double Tape::block_nanoseconds(size_t width) const {
  return program_->cost[std::ranges::find(kWidths, width) - kWidths.begin()];
}

Tape::Block Tape::block(size_t width) const {
  std::unique_ptr<Block::State> state = program_->take(width);
  state->program = program_;
  return Block(std::move(state));
}

Tape::Block::Block(std::unique_ptr<State> state) : state_(std::move(state)) {}
Tape::Block::Block(Block&&) noexcept = default;
Tape::Block& Tape::Block::operator=(Block&&) noexcept = default;
Tape::Block::~Block() = default;
double* Tape::Block::input(size_t index) { return state_->inputs[index]; }
const double* Tape::Block::output(size_t index) const { return state_->outputs[index]; }
void Tape::Block::run() { state_->run(); }

}  // namespace retrodict::impl
