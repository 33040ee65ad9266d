#pragma once

// When two cells name the same group.

#include <set>
#include <unordered_map>

#include "data/table.h"

namespace retrodict::impl {

/// A number as it names a group. That is its shortest form, but that it keeps the zeros which end a
/// fraction, and every digit of a whole number that is too long for a double.
std::string number_label(std::string_view cell, double value);

/// Gives each group one spelling in all of a problem's tables. Labels that print alike take the
/// first spelling seen. 1.10 is spelt 1.1, unless some column holds both.
class LabelSpellings {
 public:
  /// The spelling to use for `label`.
  const std::string& prefer(const std::string& label);
  /// To be called on every column before any is respelt.
  void survey(const Column& column);
  void respell(Column& column);

 private:
  std::unordered_map<std::string, std::string> by_appearance_;
  std::set<double> spelt_apart_;
};

}  // namespace retrodict::impl
