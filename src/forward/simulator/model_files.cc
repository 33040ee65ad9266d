#include "forward/simulator/model_files.h"

#include <fmt/core.h>

#include <algorithm>

namespace retrodict::impl {

bool stays_inside(const std::filesystem::path& path) {
  const std::filesystem::path normal = path.lexically_normal();
  return !normal.empty() && normal.is_relative() && *normal.begin() != "..";
}

std::filesystem::path name_in_run(const std::filesystem::path& file) {
  const std::filesystem::path normal = (file / "").lexically_normal().parent_path();
  return stays_inside(normal) ? normal : normal.filename();
}

std::vector<FilePair> file_pairs(const ConfigNode& list, const std::vector<std::string>& endings) {
  std::vector<FilePair> pairs;
  const auto add_lone = [&](const std::string& name, const SourceLocation& place) {
    std::filesystem::path model = name_in_run(name);
    if (std::ranges::count(endings, model.extension().string()) > 0) model.replace_extension();
    pairs.push_back({name, model, place});
  };
  if (list.kind != ConfigNode::Kind::list) {
    for (const std::string& name : list.texts()) add_lone(name, list.place);
    return pairs;
  }
  for (const ConfigNode& item : list.children) {
    if (item.kind == ConfigNode::Kind::text) {
      add_lone(item.text(), item.place);
    } else if (item.kind == ConfigNode::Kind::list && item.children.size() == 2) {
      const std::filesystem::path model = item.children[1].text();
      pairs.push_back({item.children[0].text(), model.lexically_normal(), item.place});
    } else {
      item.place.fail(
          fmt::format(R"(each of '{}' is a file's name, or a pair such as ["flow{}", "flow.dat"])",
                      list.key, endings.front()));
    }
  }
  return pairs;
}

}  // namespace retrodict::impl
