#include "problem/report_batch.h"

#include <algorithm>

#include "distributions/strata.h"
#include "formula/tape.h"

namespace retrodict::impl {
namespace {

// Points go in parts that double in size, so that even a short limit leaves some done. The sizes
// follow from the model alone, so results do not depend on the clock.
constexpr double kFirstPartNanoseconds = 2e6;  // so slight that it is done whatever the limit
constexpr double kLargestPartNanoseconds = 1e8;
constexpr size_t kLargestPartDoubles = 1 << 22;
constexpr size_t kFirstRuns = 8;  // the fewest lanes of the ODE solver

/// A forward model's outputs along a batch of its inputs.
class OutputStream {
 public:
  OutputStream(ForwardModel& model, Matrix inputs, const Budget* limit)
      : model_(model), inputs_(std::move(inputs)), relay_({.interrupted = [limit] {
          if (limit != nullptr) limit->require(0);
          return false;
        }}) {}

  /// At up to `most` columns from `first` on, and at least one. Throws Stopped.
  Matrix from(size_t first, size_t most) {
    Indices distinct;
    Indices source;
    for (size_t c = first; c < first + most; ++c) {
      if (c == first || differs_from_previous(c)) {
        if (distinct.size() == runs_) break;
        distinct.push_back(c);
      }
      source.push_back(distinct.size() - 1);
    }
    runs_ = std::min(2 * runs_, inputs_.cols());
    if (Matrix inputs = inputs_.columns(distinct); inputs != last_inputs_) {
      last_outputs_ = model_.traits().costly ? model_.recall(inputs)
                                             : model_.run(inputs, false, relay_).outputs;
      last_inputs_ = std::move(inputs);
    }
    return last_outputs_.columns(source);
  }

 private:
  bool differs_from_previous(size_t column) const {
    for (size_t row = 0; row < inputs_.rows(); ++row) {
      if (inputs_(row, column) != inputs_(row, column - 1)) return true;
    }
    return false;
  }

  ForwardModel& model_;
  Matrix inputs_, last_inputs_, last_outputs_;
  Budget relay_;  ///< passes on the order to stop, and keeps these runs out of the count
  size_t runs_ = kFirstRuns;
};

}  // namespace

Node ReportBatch::noise(size_t size) {
  return spread(noises_.emplace_back(model_.graph().input(kind_ == Noise::shared ? 1 : size)),
                size);
}

Matrix ReportBatch::draw_noise(size_t rows, size_t count, Random& random) const {
  if (kind_ == Noise::independent) return random.normals(rows, count);
  const Vector strata = normal_strata(random.uniforms(count));
  Matrix normals(rows, count);
  for (size_t row = 0; row < rows; ++row) {
    std::ranges::copy(pick(strata, random.permutation(count)), normals.row(row).begin());
  }
  return normals;
}

std::vector<Matrix> ReportBatch::run(const Matrix& parameters,
                                     const std::optional<ForwardPart>& forward, Random* random,
                                     const Budget* limit) const {
  const size_t count = parameters.cols();
  std::vector<Matrix> results;
  size_t rows = 1;
  for (const Node node : outputs_) rows += results.emplace_back(node.size(), count).rows();
  if (count == 0) return results;

  const Matrix points = parameters.rows() > 0 ? parameters : Matrix(1, count);
  const Node point = model_.build->input("[point]", points.rows());
  std::map<Node, Node> sources = model_.parameters_from(point);
  size_t size = 0;
  for (const Node part : noises_) size += part.size();
  const Node all_noise = model_.build->input("[noise]", size + 1);
  const Matrix normals =
      random != nullptr ? draw_noise(size + 1, count, *random) : Matrix(1, count);
  for (const Node part : noises_)
    sources[part] = slice(all_noise, size -= part.size(), part.size());
  std::optional<OutputStream> stream;
  Node answer = model_.build->input("[no outputs]", 1);
  if (forward && std::ranges::any_of(
                     outputs_, [&](Node node) { return depends_on(node, {forward->outputs}); })) {
    answer = forward->outputs;
    stream.emplace(
        *forward->model,
        Tape({point, all_noise}, substitute({forward->inputs}, sources))({&points, &normals})[0],
        limit);
  }
  const Tape tape({point, answer, all_noise}, substitute(outputs_, sources));

  const double each = 1 + tape.nanoseconds();
  const size_t largest =
      std::max<size_t>(1, std::min(static_cast<size_t>(kLargestPartNanoseconds / each),
                                   kLargestPartDoubles / (rows + answer.size())));
  const bool slight = !stream && each < kFirstPartNanoseconds;
  size_t done = 0;
  try {
    for (size_t wanted = 1 + static_cast<size_t>(kFirstPartNanoseconds / each); done < count;
         wanted *= 2) {
      if (limit != nullptr && (done > 0 || !slight)) limit->require(0);
      wanted = std::min({wanted, largest, count - done});
      const Matrix outputs = stream ? stream->from(done, wanted) : Matrix(1, wanted);
      const Matrix part = points.columns(done, outputs.cols());
      const Matrix part_normals = normals.columns(done, outputs.cols());
      const std::vector<Matrix> values = tape({&part, &outputs, &part_normals});
      for (size_t k = 0; k < results.size(); ++k) results[k].set_columns(done, values[k]);
      done += outputs.cols();
    }
  } catch (const Stopped&) {
    if (limit == nullptr) throw;
    for (Matrix& result : results) result = result.columns(0, done);
  }
  return results;
}

}  // namespace retrodict::impl
