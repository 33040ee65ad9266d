#pragma once

#include "contract/result.h"
#include "contract/target.h"
#include "data/table.h"
#include "problem/description.h"

namespace retrodict::impl {

class ForwardModel;
class Model;

/// Quantities at a batch of points: a row for each name, a column for each point.
struct NamedRows {
  std::vector<std::string> names;
  Matrix values;
};

/// One observed name at a batch of points: each matrix has a row for each of its elements.
struct Observed {
  std::string name;
  Vector data;            ///< NaN where missing, and at new inputs
  Matrix centre;          ///< the noise-free value: the distribution's location, or its mean
  Matrix replicate;       ///< a new observation, noise included
  Matrix log_likelihood;  ///< of each datum, NaN where missing; empty if they are not independent
};

/// New values for input columns, by name. Every column has the same length.
using NewInputs = std::vector<Column>;

struct Prediction {
  std::vector<Observed> observed;
  NamedRows fitted;  ///< the model's formulas and states that vary with the inputs
};

/// Which of a candidate's quantities. The brief ones are the random parameters, then the fixed and
/// derived values that are short enough to keep in the draws. The lengthy ones are the rest.
enum class Quantities { brief, lengthy, all_but_random };

/// The points with a finite density at which the model had no finite derivative.
struct UndefinedGradients {
  size_t count = 0;
  Matrix latest;  ///< some of them, as parameters
  /// The one with the highest likelihood, and the position of a parameter that had no derivative.
  Vector example;
  double log_likelihood = -kInfinity;
  size_t parameter = 0;
};

/// One prior with its model, checked and ready to run. `parameters` below is a batch of values of
/// the random parameters. Only the target counts against the budget; the other calls never start
/// a simulator, and give NaN where its answer is not stored. Where a `limit` stops one of them, its
/// matrices hold the first points alone, perhaps none.
class Candidate {
 public:
  virtual ~Candidate() = default;

  struct Tunable {
    std::string name;
    double lower = 0, upper = 0;
    double value = 0;  ///< in this candidate: mid-range, until it is retuned
  };
  std::string name;
  std::string family;  ///< the name without the values of `each`
  double belief = 1;   ///< normalised
  NamedValues each;
  std::vector<Tunable> tunables;
  Indices improper;  ///< the random parameters whose prior is flat()
  /// That of its target's traits, known without compiling the target.
  size_t likelihood_id = 0;

  virtual TargetPtr target() const = 0;
  /// The same candidate with other values for its tunables.
  virtual std::shared_ptr<const Candidate> retuned(const Vector& values) const = 0;
  /// The same candidate with another model in its simulator's place. With a budget, it counts its
  /// runs there and logs its own failures; without, it shares this one's.
  virtual std::shared_ptr<const Candidate> with_stand_in(std::shared_ptr<ForwardModel> stand_in,
                                                         std::shared_ptr<Budget> budget) const = 0;

  virtual NamedRows quantities(const Matrix& parameters, Quantities which = Quantities::brief,
                               const Budget* limit = nullptr) const = 0;
  virtual Vector stored_log_likelihood(const Matrix& parameters,
                                       const Budget* limit = nullptr) const = 0;
  virtual std::vector<Observed> observe(const Matrix& parameters, Random& random,
                                        const Budget* limit = nullptr) const = 0;
  /// The same, but a recurrence is fed each new observation in place of the datum.
  virtual std::vector<Observed> simulate(const Matrix& parameters, Random& random) const = 0;
  /// Throws InputError where the model cannot be run at new inputs, as with a simulator, or where
  /// it needs a column that `inputs` lacks. A point's replicates share their noise between rows,
  /// so they are for summaries of one row at a time.
  virtual Prediction predict(const Matrix& parameters, const NewInputs& inputs, Random& random,
                             const Budget* limit = nullptr) const = 0;
  /// The data columns that an observed name's distribution depends on, an ODE's time first.
  virtual std::vector<Column> input_columns(const std::string& observed) const = 0;

  /// Where the model has failed so far, by cause; and the latest of those points, as parameters,
  /// but for those with the cause that is given.
  virtual std::vector<Failure> failures() const = 0;
  virtual Matrix failed_points(std::string_view but) const = 0;
  /// For whoever runs its simulator directly.
  virtual void log_failure(const std::string& cause, const Vector& parameters) const = 0;
  virtual UndefinedGradients undefined_gradients() const = 0;
  /// Its graph, for a reduction to rewrite.
  virtual std::shared_ptr<const Model> model() const = 0;
};

using CandidatePtr = std::shared_ptr<const Candidate>;

/// Throws InputError if it has too many parameters for a method to take them all at once.
void refuse_unreduced(const Candidate& candidate);

/// Which joint normal priors a method takes as fields, whose matrices are not formed.
struct FieldRule {
  size_t least = std::numeric_limits<size_t>::max();  ///< elements
  /// Whether it can have other parameters beside a field that is seen linearly, or nonlinearly.
  bool others_if_linear = true, others_if_nonlinear = true;
};

struct ProblemSetup {
  std::shared_ptr<Budget> budget = std::make_shared<Budget>();
  std::filesystem::path results;  ///< for a simulator's store; empty: in memory
  size_t workers = 1;
  /// Other values for observed names, each as long as the one that it replaces.
  std::map<std::string, Vector> observations;
  double solver_tolerance_factor = 1;  ///< scales an ODE's rtol and atol
  FieldRule fields;
};

struct Problem {
  std::string title;
  std::vector<CandidatePtr> candidates;
  /// [data] under the name "", then each of [tables], after `where`, with the inline vectors.
  std::vector<std::pair<std::string, Table>> tables;
  NewInputs prediction_inputs;    ///< [predict]
  std::vector<Warning> warnings;  ///< such as missing observations
  /// What its simulators have to say; to be asked once, after the run.
  std::function<std::vector<Warning>()> model_warnings;
};

/// Checks a description and compiles it. Throws InputError, or Stopped if the budget ends a long
/// load.
Problem load_problem(const Description& description, const ProblemSetup& setup = {});

}  // namespace retrodict::impl
