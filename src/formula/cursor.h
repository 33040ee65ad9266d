#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.h"
#include "core/source_location.h"

namespace retrodict::impl {

/// Where a recursive-descent parser is in a formula, and how deep.
class FormulaCursor {
 public:
  FormulaCursor(std::string_view text, SourceLocation start)
      : text_(text), start_(std::move(start)) {}

 protected:
  /// Each of these first moves past any spaces.
  std::string_view rest() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return text_.substr(at_);
  }
  SourceLocation here() {
    rest();
    return start_.after(at_);
  }

  void descend() {
    if (++depth_ > kMaxNesting)
      here().fail(fmt::format("the formula is nested more than {} deep", kMaxNesting));
  }

  std::string_view text_;
  SourceLocation start_;
  size_t at_ = 0, depth_ = 0;
};

}  // namespace retrodict::impl
