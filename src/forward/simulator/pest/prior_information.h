#pragma once

#include "forward/simulator/pest/control_sections.h"

namespace retrodict::impl::pest {

/// An equation of prior information: the sum of the terms is about `value`.
struct PriorEquation {
  struct Term {
    double factor = 0;
    Field parameter;
    bool is_log = false;  ///< to base 10
  };
  std::string label;
  std::vector<Term> terms;
  double value = 0, weight = 0;
};

std::vector<PriorEquation> read_prior_information(const ControlSections& sections);

}  // namespace retrodict::impl::pest
