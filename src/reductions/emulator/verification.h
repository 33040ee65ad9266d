#pragma once

// How far an emulator's evidence is from the model's. A round's runs are compared with the emulator
// that came before them, which cannot have learnt them:
//   Z = Z(latest) × Z(earlier) / Z(latest) × the posterior mean of L(true) / L(earlier).

#include "reductions/emulator/emulator.h"

namespace retrodict::impl {

/// Points at which to run the model. The first are draws from a known density, and verify.
struct Design {
  Matrix parameters;
  Vector log_proposal;  ///< of those first ones, as a density of the parameters
};

/// A candidate's log-likelihood and log prior at values of the parameters.
struct Densities {
  Vector log_likelihood, log_prior;
  Vector log_jacobian;  ///< add it for a density in the target's coordinates

  Vector log_posterior() const;  ///< in those coordinates
};
Densities emulated_densities(const Candidate& candidate, const Emulator& emulator,
                             const Matrix& parameters);

/// Whether it derives some quantity from the model's outputs.
bool has_forecasts(const Candidate& candidate);

struct Verified {
  double correction = 0;         ///< to the emulator's log evidence
  double error = kInfinity;      ///< of that
  double spread = kInfinity;     ///< of log(true / emulated likelihood) over the posterior
  double effective = 0;          ///< verifying runs
  double untested = 0;           ///< the error from posterior mass far from any run
  double untested_variance = 0;  ///< the error from outliers, as a share of a parameter's variance
  double unknown = 1;            ///< the share of the posterior where the emulator is a guess
  /// The derived quantity that is emulated worst, and its error in posterior sds.
  std::string worst_quantity;
  double quantity_error = 0;
  Matrix doubtful;  ///< points that the error comes from, and how much from each
  Vector doubts;
};

class Verifier {
 public:
  Verifier(std::vector<CandidatePtr> candidates, const EmulatorPolicy& policy)
      : candidates_(std::move(candidates)),
        policy_(policy),
        log_likelihoods_(candidates_.size()),
        gaps_(candidates_.size()) {}

  /// `runs` are the design's, which the emulator was not fitted to. With none, they do not verify.
  void add(const std::shared_ptr<Emulator>& emulator, const Design& design, const RunLog& log,
           const Indices& runs);
  void clear() { rounds_.clear(); }

  /// For the answer that `latest` gave for one candidate.
  Verified judge(size_t k, const Emulator& latest, const Sample& posterior, Random random) const;
  /// log(true / emulated likelihood) at each verifying run that bore on the candidate, in order.
  const Vector& gaps(size_t k) const { return gaps_[k]; }

 private:
  struct Tally {
    double log_ratio = 0, variance = 0, effective = 0;
    std::pair<double, std::string> worst_quantity;
  };
  struct Round {
    std::shared_ptr<const Emulator> emulator;
    size_t first = 0, verifying = 0;  ///< its verifying runs, among them all
    std::vector<Tally> tallies;       ///< by candidate
  };
  void pool(size_t k, const Emulator& latest, const Matrix& draws, Verified& verified) const;

  std::vector<CandidatePtr> candidates_;
  const EmulatorPolicy& policy_;
  std::vector<Round> rounds_;            ///< the latest few
  Matrix parameters_;                    ///< of every round's runs
  std::vector<Vector> log_likelihoods_;  ///< the true ones there, by candidate
  std::vector<Vector> gaps_;
};

}  // namespace retrodict::impl
