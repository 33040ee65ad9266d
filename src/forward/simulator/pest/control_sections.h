#pragma once

// The layout of a PEST control file: its sections, their rows, and PEST++'s options.

#include <functional>
#include <map>

#include "forward/simulator/pest/syntax.h"

namespace retrodict::impl::pest {

/// A word of a control file, or a cell of a table that it names.
struct Field {
  std::string text;
  SourceLocation place;

  /// Throws InputError unless it is a finite number.
  double number() const;
  /// As a file's name, with slashes for Windows' backslashes.
  std::string path() const;
};

/// One row of a section, by the names that PEST's manual gives its variables.
struct Record {
  std::map<std::string, Field, std::less<>> fields;
  SourceLocation place;

  /// Null where the value is missing.
  const Field* find(std::string_view variable) const;
  const Field& at(std::string_view variable) const;
};

/// The words of a line, which any of `separators` set apart unless they are in quotes.
std::vector<Field> words_of(const Field& line, std::string_view separators = " \t");

/// Reads a file that the control file names.
using OpenFile = std::function<SourceLocation(const Field& name)>;

class ControlSections {
 public:
  ControlSections(const SourceLocation& file, OpenFile open);

  /// The titles in lower case, without "external" or "keyword".
  std::vector<std::string> titles() const;
  /// A section's own lines, without comments; none where there is no such section.
  const std::vector<Field>& lines(const std::string& title) const;
  /// Its lines, whose words are `variables` in order, and then the rows of its external tables.
  /// With no `variables`, only the latter.
  std::vector<Record> records(const std::string& title,
                              const std::vector<std::string>& variables) const;
  /// The values of ++name(value) and of "control data keyword", by name in lower case.
  const std::map<std::string, Field>& options() const { return options_; }

 private:
  struct Section {
    std::vector<Field> lines;
    std::vector<Field> externals;  ///< lines that each name a table
  };
  void read_options(const Field& line);
  void divide_model_files(const SourceLocation& file);
  std::vector<Record> read_external(const Field& line, std::string_view title) const;

  OpenFile open_;
  std::map<std::string, Section> sections_;
  std::map<std::string, Field> options_;
};

}  // namespace retrodict::impl::pest
