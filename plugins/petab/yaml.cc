// A YAML file as a tree of ConfigNode.

#include <yaml-cpp/yaml.h>

#include <set>

#include "core/limits.h"
#include "problem/petab/plugin.h"

namespace {

using retrodict::impl::ConfigNode;
using retrodict::impl::SourceLocation;
using retrodict::impl::petab::Fault;

class YamlReader {
 public:
  explicit YamlReader(const SourceLocation& file) : file_(file) {}

  SourceLocation place_of(const YAML::Mark& mark) const {
    return file_.after(std::min<size_t>(std::max(mark.pos, 0), file_.source->text.size()));
  }

  ConfigNode convert(const YAML::Node& node, size_t depth) {
    // An alias repeats a whole subtree, so a short file could unfold without end.
    constexpr size_t kMostBytes = 1 << 22, kBytesOfEntry = 32;
    bytes_ += kBytesOfEntry + (node.IsScalar() ? node.Scalar().size() : 0);
    if (bytes_ > kMostBytes || depth > retrodict::impl::kMaxNesting)
      throw YAML::Exception(node.Mark(), "the file is too long, or nested too deep");
    ConfigNode entry{.kind = ConfigNode::Kind::list, .place = place_of(node.Mark())};
    entry.key_place = entry.place;
    if (node.IsScalar()) {
      entry.kind = ConfigNode::Kind::text;
      entry.string = node.Scalar();
    } else if (node.IsSequence()) {
      for (const YAML::Node& item : node) entry.children.push_back(convert(item, depth + 1));
    } else if (node.IsMap()) {
      entry.kind = ConfigNode::Kind::table;
      std::set<std::string> keys;
      for (const auto& pair : node) {
        const ConfigNode key = convert(pair.first, depth + 1);
        if (!keys.insert(key.string).second)
          throw YAML::Exception(pair.first.Mark(), "this key is given twice");
        ConfigNode& child = entry.children.emplace_back(convert(pair.second, depth + 1));
        child.key = key.string;
        child.key_place = key.place;
      }
    }
    return entry;
  }

 private:
  const SourceLocation& file_;
  size_t bytes_ = 0;
};

}  // namespace

bool retrodict_read_yaml(const SourceLocation& file, ConfigNode& root, Fault& fault) {
  YamlReader reader(file);
  try {
    root = reader.convert(YAML::Load(file.source->text), 0);
    return true;
  } catch (const YAML::Exception& error) {
    fault = {reader.place_of(error.mark), error.msg};
    return false;
  }
}
