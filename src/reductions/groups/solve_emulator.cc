#include "reductions/groups/solve_emulator.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include "core/linalg.h"
#include "core/parallel.h"
#include "core/vector_math.h"
#include "diagnostics/weights.h"
#include "methods/ensemble.h"

namespace retrodict::impl::groups {
namespace {

constexpr double kLeastSpread = 1e-7;  // relative: a direction with less is fixed, but for rounding
constexpr size_t kMostDegree = 10;     // beyond it, the normal equations lose all their digits
constexpr double kRidge = 1e-12;
constexpr double kReachedShare = 0.98;  // of the runs, within the polynomial's reach

/// Takes the logs of the rows that are all positive, and says which those are.
std::vector<char> log_positive_rows(Matrix& values) {
  std::vector<char> logged;
  for (size_t i = 0; i < values.rows(); ++i) {
    logged.push_back(std::ranges::min(values.row(i)) > 0 ? 1 : 0);
    for (double& value : values.row(i)) value = logged[i] == 1 ? std::log(value) : value;
  }
  return logged;
}

/// The coefficients that give `values` from the rows of `basis`; 0 if those are degenerate.
Matrix least_squares(const Matrix& basis, const Matrix& values) {
  const Matrix design = transpose(basis);
  Matrix normal = gram(design);
  for (size_t i = 0; i < normal.rows(); ++i) normal(i, i) *= 1 + kRidge;
  const std::optional<Matrix> lower = cholesky(normal);
  if (!lower) return {values.rows(), basis.rows()};
  return transpose(solve_cholesky(*lower, transpose(values * design)));
}

}  // namespace

Matrix rows_of(const Matrix& all, const Indices& rows) {
  Matrix some(rows.size(), all.cols());
  for (size_t i = 0; i < rows.size(); ++i) std::ranges::copy(all.row(rows[i]), some.row(i).data());
  return some;
}

SolveEmulator::SolveEmulator(const ForwardModel& model, const Indices& used)
    : inputs_(model.traits().inputs), outputs_(used.size()) {
  for (const ForwardSolve& solve : model.solves()) {
    Indices own;
    for (size_t k = std::ranges::lower_bound(used, solve.first_output) - used.begin();
         k < used.size() && used[k] < solve.first_output + solve.outputs; ++k)
      own.push_back(k);
    if (!own.empty()) unfitted_.push_back({solve.inputs, own});
  }
}

void SolveEmulator::add_patch(const Matrix& inputs, const Matrix& outputs) {
  std::vector<Polynomial>& patch = patches_.emplace_back(unfitted_);
  parallel_for(patch.size(), 0.02 * std::pow(inputs.cols(), 3),
               [&](size_t s) { patch[s].fit(inputs, outputs); });
}

void SolveEmulator::Polynomial::fit(const Matrix& all_inputs, const Matrix& all_outputs) {
  Matrix x = rows_of(all_inputs, inputs), y = rows_of(all_outputs, outputs);
  Indices solved;
  for (size_t c = 0; c < y.cols(); ++c) {
    if (all_finite(x.column(c)) && all_finite(y.column(c))) solved.push_back(c);
  }
  if (solved.empty()) solved = {0};  // its NaNs then show that the emulator is of no use
  x = x.columns(solved);
  y = y.columns(solved);
  logs_input = log_positive_rows(x);
  logs_output = log_positive_rows(y);
  centre = column_mean(x);
  Vector units(x.rows(), 1.0);
  for (size_t i = 0; i < x.rows(); ++i) {
    if (logs_input[i] == 0 && norm(x.row(i)) > 0) units[i] = std::sqrt(x.cols()) / norm(x.row(i));
  }
  Vector spreads;
  whitening = Matrix(0, x.rows());
  if (x.rows() > 0) {
    const Spectrum spectrum =
        symmetric_spectrum(weighted_moments(Matrix::diagonal(units) * x, {}).covariance);
    for (size_t k = 0; k < x.rows(); ++k) {
      if (!(spectrum.values[k] > kLeastSpread * kLeastSpread)) continue;
      spreads.push_back(std::sqrt(spectrum.values[k]));
      const Vector axis = Matrix::diagonal(units) * spectrum.vectors.column(k);
      whitening.append_rows({1, x.rows(), (1 / spreads.back()) * axis});
    }
  }
  const Matrix white =
      spreads.empty() ? Matrix(0, x.cols()) : whitening * shifted(x, -1.0 * centre);
  reach = std::sqrt(weighted_quantiles(squared_lengths(white), {}, {kReachedShare})[0]);
  choose_terms(spreads, solved.size() / kRunsPerTerm);
  if (!spreads.empty()) {
    linear = least_squares(white, y);
    y = std::move(y) - linear * white;
  }
  coefficients = least_squares(basis(white), y);
}

// A term is about as large as the product of its coordinates' spreads, so the largest go first.
void SolveEmulator::Polynomial::choose_terms(const Vector& spreads, size_t count) {
  struct Term {
    double size;
    size_t degree, parent, coordinate;
    bool operator<(const Term& other) const { return size < other.size; }
  };
  std::priority_queue<Term> waiting;
  const auto add_children = [&](const Term& term) {
    for (size_t k = term.coordinate; k < spreads.size() && term.degree < kMostDegree; ++k)
      waiting.push({term.size * spreads[k] / (1 + spreads[k]), term.degree + 1, terms.size(), k});
  };
  add_children({1, 0, 0, 0});
  while (terms.size() + 1 < count && !waiting.empty()) {
    const Term term = waiting.top();
    waiting.pop();
    terms.emplace_back(term.parent, term.coordinate);
    add_children(term);
  }
}

Matrix SolveEmulator::Polynomial::basis(Matrix white) const {
  const size_t count = white.cols();
  Vector shares = squared_lengths(white);
  for (double& share : shares) share = 1 / std::max(reach, std::sqrt(share));
  for (size_t k = 0; k < white.rows(); ++k) {
    for (size_t c = 0; c < count; ++c) white(k, c) *= shares[c];
  }
  Matrix values(terms.size() + 1, count, 1);
  for (size_t t = 0; t < terms.size(); ++t) {
    const double* parent = values.row(terms[t].first).data();
    const double* coordinate = white.row(terms[t].second).data();
    double* own = values.row(t + 1).data();
    for (size_t c = 0; c < count; ++c) own[c] = parent[c] * coordinate[c];
  }
  return values;
}

Matrix SolveEmulator::Polynomial::features(const Matrix& all, const Matrix& logs) const {
  Matrix white(whitening.rows(), all.cols());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double* values = (logs_input[i] == 1 ? logs : all).row(inputs[i]).data();
    for (size_t k = 0; k < white.rows(); ++k) {
      const double weight = whitening(k, i), middle = centre[i];
      double* own = white.row(k).data();
      for (size_t c = 0; c < white.cols(); ++c) own[c] += weight * (values[c] - middle);
    }
  }
  return white;
}

Matrix SolveEmulator::Polynomial::values(const Matrix& white) const {
  Matrix found = coefficients * basis(white);
  if (white.rows() > 0) found = std::move(found) + linear * white;
  const Vector raised = exp_each(found.values());
  for (size_t k = 0; k < found.rows(); ++k) {
    if (logs_output[k] == 1)
      std::copy_n(&raised[k * found.cols()], found.cols(), found.row(k).data());
  }
  return found;
}

Matrix SolveEmulator::operator()(const Matrix& inputs) const {
  const size_t count = inputs.cols();
  const Matrix logs(inputs.rows(), count, log_each(inputs.values()));
  Matrix outputs(outputs_, count);
  for (size_t s = 0; s < unfitted_.size(); ++s) {
    Matrix values;
    Vector nearest;
    for (const std::vector<Polynomial>& patch : patches_) {
      const Matrix white = patch[s].features(inputs, logs);
      if (values.empty()) {
        values = patch[s].values(white);
        if (patches_.size() > 1) nearest = squared_lengths(white);
        continue;
      }
      const Vector squares = squared_lengths(white);
      Indices nearer;
      for (size_t c = 0; c < squares.size(); ++c) {
        if (squares[c] < nearest[c]) nearer.push_back(c);
      }
      if (nearer.empty()) continue;
      const Matrix own = patch[s].values(white.columns(nearer));
      for (size_t k = 0; k < nearer.size(); ++k) {
        nearest[nearer[k]] = squares[nearer[k]];
        values.set_column(nearer[k], own.column(k));
      }
    }
    for (size_t k = 0; k < values.rows(); ++k)
      std::ranges::copy(values.row(k), outputs.row(unfitted_[s].outputs[k]).data());
  }
  return outputs;
}

double SolveEmulator::nanoseconds() const {
  double total = 0;
  for (const Polynomial& polynomial : patches_[0]) {
    const double outputs = polynomial.outputs.size();
    total += 20 + 3 * outputs + polynomial.terms.size() * (0.4 + 0.06 * outputs);
  }
  return total;
}

}  // namespace retrodict::impl::groups
