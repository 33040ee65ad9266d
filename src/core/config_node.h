#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/matrix.h"
#include "core/source_location.h"

namespace retrodict::impl {

/// One value of a problem's description, whether it came from TOML, C++ or Python. The readers
/// throw InputError, pointing at the entry, where it is not of the kind asked for.
struct ConfigNode {
  enum class Kind {
    table,    ///< `children`, in the user's order
    list,     ///< `children`
    numbers,  ///< `values`: a list of numbers, held compactly
    number,
    boolean,
    text
  };
  Kind kind = Kind::table;
  std::string key;
  SourceLocation key_place;
  SourceLocation place;  ///< of the value; for text, of its first character
  double scalar = 0;
  std::string string;
  Vector values;
  std::vector<ConfigNode> children;

  static ConfigNode of(double number);
  static ConfigNode of(Vector numbers);
  static ConfigNode of_text(std::string text);
  static ConfigNode of_flag(bool flag);

  double number() const;
  double number(double least, double most) const;
  size_t count(size_t least, size_t most) const;
  bool flag() const;
  const std::string& text() const;
  /// The position of the text among `choices`.
  size_t choice(const std::vector<std::string>& choices) const;
  /// A list of numbers; a lone number counts as a list of one.
  Vector numbers() const;
  /// A list of texts; a lone text counts as a list of one.
  std::vector<std::string> texts() const;
  const std::vector<ConfigNode>& table() const;

  /// The table's entry of that key, or null.
  const ConfigNode* find(std::string_view name) const;
  const ConfigNode& at(std::string_view name) const;
  /// The table's entry of that key, or an empty table.
  const ConfigNode& section(std::string_view name) const;
  /// Replaces or adds a table's entry.
  ConfigNode& set(std::string name, ConfigNode value);
  /// Refuses any other key, suggesting the nearest.
  void allow_only(const std::vector<std::string>& keys) const;

  // An optional key of a table, with its default.
  double number_or(std::string_view name, double otherwise, double least, double most) const;
  size_t count_or(std::string_view name, size_t otherwise, size_t least, size_t most) const;
  bool flag_or(std::string_view name, bool otherwise) const;
  /// The first choice is the default.
  size_t choice_or_first(std::string_view name, const std::vector<std::string>& choices) const;
};

}  // namespace retrodict::impl
