#pragma once

#include <optional>

#include "report/text.h"
#include "report/text_table.h"

namespace retrodict::impl {

/// Builds the text for a terminal. Every argument is plain text, and cannot steer the terminal.
class Screen {
 public:
  explicit Screen(bool colour) : colour_(colour) {}

  /// A wrapped paragraph; nothing if `text` is empty.
  void line(std::string_view text, std::optional<Ink> ink = {});
  /// One blank line, however often it is asked for.
  void gap();
  /// Nothing is added for a table with no rows.
  void table(std::string_view heading, const TextTable& table);
  /// Those that flag come first.
  void warnings(const std::vector<Warning>& warnings);

  std::string text() const;

 private:
  bool colour_;
  std::string text_;
};

}  // namespace retrodict::impl
