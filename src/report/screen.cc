#include "report/screen.h"

#include <fmt/core.h>

namespace retrodict::impl {

void Screen::line(std::string_view text, std::optional<Ink> ink) {
  if (text.empty()) return;
  text_ += inked(wrapped(printable_line(text)), ink.value_or(Ink::bold), colour_ && ink) + '\n';
}

void Screen::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

void Screen::table(std::string_view heading, const TextTable& table) {
  if (table.rows.empty()) return;
  gap();
  line(heading);
  text_ += terminal_table(table, colour_);
}

void Screen::warnings(const std::vector<Warning>& warnings) {
  constexpr size_t kMostOfEachKind = 12;
  gap();
  for (bool flags : {true, false}) {
    const std::string_view label = flags ? "Failed:" : "Note:";
    size_t count = 0;
    for (const Warning& warning : warnings) {
      if (warning.flags != flags || ++count > kMostOfEachKind) continue;
      text_ += fmt::format("{} {}\n", inked(label, flags ? Ink::bad : Ink::warning, colour_),
                           wrapped(printable_line(warning.message), label.size() + 1));
    }
    if (count > kMostOfEachKind) line(fmt::format("… and {} more.", count - kMostOfEachKind));
  }
}

std::string Screen::text() const { return text_.substr(0, text_.size() - text_.ends_with("\n\n")); }

}  // namespace retrodict::impl
