#include "forward/simulator/pest/prior_information.h"

#include "data/cell.h"

namespace retrodict::impl::pest {
namespace {

/// Takes the words of "1.0 * log(a) - 2.0 * b = 3.0 …" in turn.
class EquationWords {
 public:
  EquationWords(std::vector<Field> words, SourceLocation start)
      : words_(std::move(words)), last_(std::move(start)) {}

  const Field& take() {
    if (next_ == words_.size()) refuse();
    last_ = words_[next_].place;
    return words_[next_++];
  }

  /// Up to the value after "=".
  PriorEquation take_equation(const Field& label) {
    PriorEquation equation{fold_case(label.text)};
    for (std::string sign = "+"; sign != "="; sign = take().text) {
      if (sign != "+" && sign != "-") refuse();
      const double factor = take().number();
      if (take().text != "*") refuse();
      Field name = take();
      name.text = fold_case(name.text);
      const bool is_log = name.text.starts_with("log(") && name.text.ends_with(')');
      if (is_log) name.text = name.text.substr(4, name.text.size() - 5);
      equation.terms.push_back({sign == "-" ? -factor : factor, std::move(name), is_log});
    }
    equation.value = take().number();
    return equation;
  }

 private:
  [[noreturn]] void refuse() const {
    last_.fail(
        "prior information has blanks between its items, and ends with a weight and a group: "
        "pi1 1.0 * log(a) - 2.0 * b = 3.0 1.0 group");
  }

  std::vector<Field> words_;
  size_t next_ = 0;
  SourceLocation last_;
};

}  // namespace

std::vector<PriorEquation> read_prior_information(const ControlSections& sections) {
  const std::string title = "prior information";
  std::vector<PriorEquation> equations;
  const std::vector<Field>& lines = sections.lines(title);
  for (auto line = lines.begin(); line != lines.end();) {
    std::vector<Field> all = words_of(*line);
    const SourceLocation& start = line->place;
    while (++line != lines.end() && line->text.starts_with('&')) {
      for (Field& word : words_of(*line, "& \t")) all.push_back(std::move(word));
    }
    EquationWords words(std::move(all), start);
    equations.push_back(words.take_equation(words.take()));
    equations.back().weight = words.take().number();
  }
  for (const Record& record : sections.records(title, {})) {
    EquationWords words(words_of(record.at("equation")), record.place);
    equations.push_back(words.take_equation(record.at("pilbl")));
    equations.back().weight = record.at("weight").number();
  }
  return equations;
}

}  // namespace retrodict::impl::pest
