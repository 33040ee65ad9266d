#include "distributions/rows.h"

#include <algorithm>
#include <numeric>

namespace retrodict::impl {

RowVectors RowVectors::columns(const Indices& chosen) const {
  Indices positions;
  for (size_t row = 0; row < count(); ++row) {
    for (const size_t column : chosen) positions.push_back(row * width + column);
  }
  return {gather(values, positions), chosen.size()};
}

RowVectors RowVectors::columns(size_t first, size_t number) const {
  Indices chosen(number);
  std::iota(chosen.begin(), chosen.end(), first);
  return columns(chosen);
}

RowVectors RowVectors::rows(const Indices& chosen) const {
  Indices positions;
  for (const size_t row : chosen) {
    for (size_t column = 0; column < width; ++column) positions.push_back(row * width + column);
  }
  return {gather(values, positions), width};
}

Node RowVectors::at(Node positions) const {
  Vector starts(count());
  for (size_t row = 0; row < starts.size(); ++row) starts[row] = row * width;
  return gather(values, positions + values.graph().constant(std::move(starts)));
}

Node RowVectors::sums() const {
  if (count() == 1) return sum(values);
  return matmul(values, values.graph().constant(Vector(width, 1.0)), count(), width, 1);
}

// A node for each row or for each column, whichever are fewer. Differences of one running sum
// through all the rows would lose the digits of small elements.
RowVectors RowVectors::running_sums() const {
  if (count() <= width) {
    std::vector<Node> each;
    each.reserve(count());
    for (size_t row = 0; row < count(); ++row) each.push_back(cumsum(rows({row}).values));
    return {concatenate(each), width};
  }
  std::vector<RowVectors> each{columns(0, 1)};
  for (size_t k = 1; k < width; ++k) each.push_back({each.back().values + columns(k, 1).values});
  return join_columns(each);
}

RowVectors RowVectors::sums_after() const {
  Indices backwards(width);
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  const RowVectors from_the_end = columns({backwards.begin(), backwards.end() - 1}).running_sums();
  return from_the_end.columns({backwards.begin() + 1, backwards.end()});
}

Node fill_rows(Node values, size_t width) {
  return RowVectors{values}.columns(Indices(width, 0)).values;
}

Node repeat_row(Node row, size_t count) {
  return RowVectors{row, row.size()}.rows(Indices(count, 0)).values;
}

RowVectors join_columns(const std::vector<RowVectors>& parts) {
  const size_t count = parts[0].count();
  std::vector<Node> nodes;
  Indices positions;
  for (const RowVectors& part : parts) nodes.push_back(part.values);
  for (size_t row = 0; row < count; ++row) {
    size_t first = 0;
    for (const RowVectors& part : parts) {
      for (size_t k = 0; k < part.width; ++k) positions.push_back(first + row * part.width + k);
      first += part.values.size();
    }
  }
  return {gather(concatenate(nodes), positions), positions.size() / count};
}

Node colour_rows(Node factor, const RowVectors& white) {
  const size_t n = white.width;
  if (white.count() == 1) return matmul(factor, white.values, n, n, 1);
  return matmul(white.values, transpose(factor, n, n), white.count(), n, n);
}

Node whiten_rows(Node factor, const RowVectors& offsets) {
  const size_t n = offsets.width;
  const size_t count = offsets.count();
  return transpose(solve_lower(factor, transpose(offsets.values, count, n), n), n, count);
}

}  // namespace retrodict::impl
