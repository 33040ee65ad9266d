#pragma once

#include "report/svg.h"
#include "report/text_table.h"

namespace retrodict::impl {

/// A web page in one file, which loads nothing. Every argument is plain text.
class Page {
 public:
  explicit Page(std::string_view title);

  /// The answer that opens the page.
  void lead(std::string_view headline, std::string_view detail);
  enum class Tone { good, caution, bad };
  void callout(Tone tone, std::string_view heading, const std::vector<std::string>& items);
  void section(std::string_view heading);
  void paragraph(std::string_view text);
  void list(const std::vector<std::string>& items);
  /// Nothing is added for a table with no rows.
  void table(std::string_view caption, const TextTable& table);
  /// The same, folded away until it is clicked.
  void folded_table(std::string_view summary, const TextTable& table);
  void listing(std::string_view text);
  void figures(const std::vector<Figure>& figures);

  std::string finish() &&;

 private:
  void element(std::string_view tag, std::string_view text, std::string_view attributes = {});

  std::string html_;
  int figure_count_ = 0;
};

}  // namespace retrodict::impl
