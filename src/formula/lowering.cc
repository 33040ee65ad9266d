#include "formula/lowering.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/instruction_set.h"
#include "core/vector_math.h"
#include "formula/loops/loop.h"

namespace retrodict::impl {

RETRODICT_DECLARE_PER_SET(extern const StepKernels kStepKernels)

namespace {

constexpr size_t kEveryIndex = ~size_t{0};

void run_spread(const Step& step) { std::fill_n(step.out + 1, kPack - 1, step.out[0]); }

void run_loop(const Step& step) { step.loop->run(); }

void run_special(const Step& step) {
  Vector copies[3];
  const double* arguments[3] = {};
  for (size_t k = 0; k < 3 && step.in[k] != nullptr; ++k) {
    arguments[k] = step.in[k];
    if (step.mask[k] == kEveryIndex) continue;
    copies[k].resize(step.count);
    for (size_t i = 0; i < step.count; ++i) copies[k][i] = step.in[k][i & step.mask[k]];
    arguments[k] = copies[k].data();
  }
  step.special->apply(arguments[0], arguments[1], arguments[2], step.out, step.count);
}

void run_gather_row(const Step& step) {
  for (size_t e = 0; e < step.count; ++e) step.out[e] = step.in[0][step.positions[e]];
}

void run_scatter_row(const Step& step) {
  if (!step.resumes) std::fill_n(step.out, step.rows, 0.0);
  // A group's rows often stand together, and their sum then stays in a register.
  for (size_t e = 0; e < step.count;) {
    const auto position = step.positions[e];
    double total = step.out[position] + step.in[0][e];
    while (++e < step.count && step.positions[e] == position) total += step.in[0][e];
    step.out[position] = total;
  }
}

double table_entry(const Step& step, const double* table, size_t position, size_t lane) {
  return table[step.plain ? position : position * step.width + lane];
}

bool is_position(double value, size_t size) {
  return value >= 0 && value < size && value == std::floor(value);
}

void run_gather_computed(const Step& step) {
  for (size_t i = 0; i < step.count * step.width; ++i) {
    const double at = step.in[1][i];
    step.out[i] = is_position(at, step.rows)
                      ? table_entry(step, step.in[0], static_cast<size_t>(at), i & (step.width - 1))
                      : kNaN;
  }
}

void run_scatter_computed(const Step& step) {
  std::fill_n(step.out, step.rows * step.width, 0.0);
  for (size_t i = 0; i < step.count * step.width; ++i) {
    const double at = step.in[1][i];
    if (!is_position(at, step.rows)) continue;
    step.out[static_cast<size_t>(at) * step.width + (i & (step.width - 1))] +=
        step.in[0][i & step.mask[0]];
  }
}

void run_locate(const Step& step) {
  for (size_t i = 0; i < step.count * step.width; ++i) {
    const double x = step.in[0][i & step.mask[0]];
    size_t low = 0;
    for (size_t high = step.rows - 1; high - low > 1;) {
      const size_t middle = (low + high) / 2;
      (table_entry(step, step.in[1], middle, i & (step.width - 1)) <= x ? low : high) = middle;
    }
    step.out[i] = low;
  }
}

void run_cumsum(const Step& step) {
  std::copy_n(step.in[0], step.width, step.out);
  for (size_t i = step.width; i < step.count * step.width; ++i) {
    step.out[i] = step.out[i - step.width] + step.in[0][i];
  }
}

// One matrix serves every lane in these three, so the lanes are just further columns.
void run_matmul(const Step& step) {
  vector_kernels().multiply(step.in[0], step.in[1], step.out, step.rows, step.inner,
                            step.cols * step.width);
}

template <bool Transposed>
void run_solve(const Step& step) {
  std::copy_n(step.in[1], step.rows * step.cols * step.width, step.out);
  vector_kernels().solve_lower(step.in[0], step.out, step.rows, step.cols * step.width, Transposed);
}

void run_cholesky(const Step& step) {
  if (!vector_kernels().cholesky(step.in[0], step.out, step.rows)) {
    std::fill_n(step.out, step.rows * step.rows, kNaN);
  }
}

size_t index_mask(const StepOperand& operand, size_t width) {
  if (operand.size > 1) return kEveryIndex;
  return operand.constant ? 0 : width - 1;
}

Link link_of(Op op, bool reversed) {
  // clang-format off
  switch (op) {
    case Op::add: return Link::add;
    case Op::subtract: return reversed ? Link::subtract_from : Link::subtract;
    case Op::multiply: return Link::multiply;
    case Op::divide: return reversed ? Link::divide_into : Link::divide;
    case Op::times: return Link::times;
    default: return Link::none;
  }
  // clang-format on
}

/// Completes a step that moves or combines elements; `step.run` starts as the vector kernel.
void choose_structural(Op op, const std::vector<StepOperand>& operands, Step& step) {
  const bool narrow = step.width == 1;
  const bool one_matrix = narrow || operands[0].constant;
  switch (op) {
    case Op::sum:
    case Op::dot:
      step.count = operands[0].size;
      break;
    case Op::gather:
      step.rows = operands[0].size;
      step.plain = operands[0].constant;
      step.positions = operands[1].positions;
      if (narrow) step.run = run_gather_row;
      if (!operands[1].constant) step.run = run_gather_computed;
      break;
    case Op::scatter:
      step.rows = std::exchange(step.count, operands[0].size);
      step.positions = operands[1].positions;
      if (narrow) step.run = run_scatter_row;
      if (!operands[1].constant) step.run = run_scatter_computed;
      break;
    case Op::locate:
      step.rows = operands[1].size;
      step.plain = operands[1].constant;
      step.run = run_locate;
      break;
    case Op::cumsum:
      step.run = run_cumsum;
      break;
    case Op::matmul:
      if (one_matrix) step.run = run_matmul;
      break;
    case Op::cholesky:
      if (one_matrix) step.run = run_cholesky;
      break;
    default:
      if (one_matrix) step.run = op == Op::solve ? run_solve<false> : run_solve<true>;
  }
}

}  // namespace

ConstantForm constant_form(Op op, size_t argument) {
  if (argument == 1 && (op == Op::gather || op == Op::scatter)) return ConstantForm::positions;
  if (op == Op::loop) return ConstantForm::plain;
  const bool takes_table = op == Op::gather || op >= Op::matmul;
  const bool plain = (takes_table && argument == 0) || (op == Op::locate && argument == 1);
  return plain ? ConstantForm::plain : ConstantForm::lanes;
}

Step bundle_step(Bundle kind, size_t width, const ScalarOperation* operations) {
  return {.run = RETRODICT_FOR_SET(instruction_set(), kStepKernels).bundle(kind, width),
          .operations = operations};
}

Step spread_step(double* scalar) { return {.run = run_spread, .out = scalar}; }

std::unique_ptr<LoopRun> lower(const NodeData& node, const std::vector<StepOperand>& operands,
                               double* out, size_t width, std::vector<Step>& steps) {
  if (node.op == Op::loop) {
    std::unique_ptr<LoopRun> loop = node.loop->bind(operands, out, width);
    steps.push_back({.run = run_loop, .loop = loop.get()});
    if (node.size * width == 1) steps.push_back(spread_step(out));
    return loop;
  }
  const StepKernels& kernels = RETRODICT_FOR_SET(instruction_set(), kStepKernels);
  if (node.op == Op::concatenate) {
    for (const StepOperand& part : operands) {
      steps.push_back({.run = kernels.copy,
                       .out = out,
                       .in = {part.values},
                       .mask = {index_mask(part, width)},
                       .count = part.size * width});
      out += part.size * width;
    }
    return nullptr;
  }
  Step step{.run = kernels.find(node.op),
            .out = out,
            .count = node.size,
            .width = width,
            .rows = node.rows,
            .inner = node.inner,
            .cols = node.cols,
            .special = node.special.get(),
            .links = {link_of(node.op, false)}};
  for (size_t k = 0; k < operands.size(); ++k) {
    step.in[k] = operands[k].values;
    step.mask[k] = index_mask(operands[k], width);
  }
  bool fills_pack = is_reduction(node.op);
  if (node.op == Op::special) {
    step.run = run_special;
    step.count *= width;
  } else if (is_elementwise(node.op)) {
    step.count = node.size * width == 1 ? kernels.lanes : node.size * width;
    fills_pack = true;
  } else {
    choose_structural(node.op, operands, step);
  }
  steps.push_back(step);
  if (node.size * width == 1 && !fills_pack) steps.push_back(spread_step(out));
  return nullptr;
}

size_t extend_chain(const NodeData& node, const std::vector<StepOperand>& operands, size_t running,
                    double* out, Step& last) {
  const Link link = link_of(node.op, running == 1);
  const size_t place = std::ranges::find(last.links, Link::none) - last.links + 1;
  // A result of one pack may share its memory with a scalar that the chain has still to spread.
  const bool long_enough = last.count == node.size * last.width && last.count > kPack;
  if (link == Link::none || place == 1 || place == kMostOperands || !long_enough) return 0;
  last.run = RETRODICT_FOR_SET(instruction_set(), kStepKernels).chain;
  last.out = out;
  last.links[place - 1] = link;
  last.in[place] = operands[1 - running].values;
  last.mask[place] = index_mask(operands[1 - running], last.width);
  return place;
}

Vector fold(const NodeData& node, const std::vector<Node>& arguments) {
  std::vector<StepOperand> operands;
  Vector packs(arguments.size() * kPack);
  std::vector<std::uint32_t> positions;
  for (size_t k = 0; k < arguments.size(); ++k) {
    const Vector& values = arguments[k].values();
    if (constant_form(node.op, k) == ConstantForm::positions) {
      positions.assign(values.begin(), values.end());
    }
    std::fill_n(&packs[k * kPack], kPack, values[0]);
    operands.push_back({values.size() == 1 ? &packs[k * kPack] : values.data(), values.size(), true,
                        positions.data()});
  }
  Vector result(std::max(node.size, kPack));
  std::vector<Step> steps;
  const std::unique_ptr<LoopRun> loop = lower(node, operands, result.data(), 1, steps);
  for (const Step& step : steps) step.run(step);
  result.resize(node.size);
  return result;
}

}  // namespace retrodict::impl
