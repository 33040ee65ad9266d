#include "problem/petab/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/limits.h"
#include "data/cell.h"
#include "data/file_text.h"
#include "forward/simulator/plugins.h"

namespace retrodict::impl::petab {
namespace {

namespace fs = std::filesystem;

SourceLocation text_of(const fs::path& file, const std::string& encoding,
                       const SourceLocation& named_at) {
  std::error_code fault;
  const std::uintmax_t size = fs::file_size(file, fault);
  if (fault) named_at.fail(fmt::format("cannot read '{}': {}", file.string(), fault.message()));
  if (size > kMaxProblemBytes) {
    named_at.fail(fmt::format("'{}' is larger than the limit of {} MiB", file.string(),
                              kMaxProblemBytes >> 20));
  }
  return SourceLocation::in_text(file.string(), read_data_text(file, encoding, named_at));
}

template <class Document>
Document read_by_plugin(const char* function, const SourceLocation& file) {
  using Reader = bool (*)(const SourceLocation&, Document&, Fault&);
  Document document;
  Fault fault;
  const auto read = reinterpret_cast<Reader>(load_plugin("petab.so", function, "reading PEtab"));
  if (!read(file, document, fault)) fault.place.fail(fault.message);
  return document;
}

/// A lone item counts as a list of one.
std::vector<const ConfigNode*> items_of(const ConfigNode* list) {
  if (list == nullptr) return {};
  if (list->kind != ConfigNode::Kind::list) return {list};
  std::vector<const ConfigNode*> items;
  items.reserve(list->children.size());
  for (const ConfigNode& item : list->children) items.push_back(&item);
  return items;
}

const ConfigNode& only_item(const ConfigNode& list, std::string_view what) {
  const std::vector<const ConfigNode*> items = items_of(&list);
  if (items.empty()) list.key_place.fail(fmt::format("'{}' is empty", list.key));
  if (items.size() > 1) items[1]->place.fail(fmt::format("several {} are not supported", what));
  return *items[0];
}

int version_of(const ConfigNode& entry) {
  const std::string& text = entry.text();
  const std::string major = text.substr(0, text.find('.'));
  if (major != "1" && major != "2")
    entry.place.fail(fmt::format("PEtab's format_version {} is not supported", quote_cell(text)));
  return major == "1" ? 1 : 2;
}

/// One that says it is not required changes nothing in the problem.
void refuse_extensions(const ConfigNode& root) {
  const ConfigNode* extensions = root.find("extensions");
  if (extensions == nullptr) return;
  for (const ConfigNode& extension : extensions->children) {
    const ConfigNode* required =
        extension.kind == ConfigNode::Kind::table ? extension.find("required") : nullptr;
    if (required != nullptr && fold_case(required->string) == "false") continue;
    extension.place.fail(
        fmt::format("the PEtab extension {} is not supported", quote_cell(extension.key)));
  }
}

class FileReader {
 public:
  FileReader(fs::path folder, std::string encoding)
      : folder_(std::move(folder)), encoding_(std::move(encoding)) {}

  void read_first_version(const ConfigNode& root, Files& files) {
    root.allow_only({"format_version", "parameter_file", "problems", "extensions"});
    const ConfigNode& problem = only_item(root.at("problems"), "problems in one file");
    problem.allow_only({"sbml_files", "condition_files", "measurement_files", "observable_files",
                        "visualization_files"});
    files.model = model(only_item(problem.at("sbml_files"), "models"));
    files.parameters = tables(&root.at("parameter_file"));
    files.conditions = tables(&problem.at("condition_files"));
    files.observables = tables(&problem.at("observable_files"));
    files.measurements = tables(&problem.at("measurement_files"));
  }

  void read_second_version(const ConfigNode& root, Files& files) {
    root.allow_only({"format_version", "id", "parameter_files", "model_files", "condition_files",
                     "experiment_files", "observable_files", "measurement_files", "mapping_files",
                     "visualization_files", "extensions"});
    const std::vector<ConfigNode>& models = root.at("model_files").table();
    if (models.empty()) root.at("model_files").key_place.fail("'model_files' is empty");
    if (models.size() > 1) models[1].key_place.fail("several models are not supported");
    const ConfigNode& language = models[0].at("language");
    if (language.text() != "sbml") {
      language.place.fail(fmt::format("the model language {} is not supported; only sbml is",
                                      quote_cell(language.string)));
    }
    files.model_id = models[0].key;
    files.model = model(models[0].at("location"));
    files.parameters = tables(&root.at("parameter_files"));
    files.conditions = tables(root.find("condition_files"));
    files.experiments = tables(root.find("experiment_files"));
    files.observables = tables(&root.at("observable_files"));
    files.measurements = tables(&root.at("measurement_files"));
    files.mappings = tables(root.find("mapping_files"));
  }

 private:
  SourceLocation text(const ConfigNode& entry, const std::string& encoding) {
    std::string name = entry.text();
    if (name.find("://") != std::string::npos)
      entry.place.fail("a URL is not supported; download the file, and give its path");
    std::error_code unreadable;
    if (!fs::exists(folder_ / name, unreadable)) std::ranges::replace(name, '\\', '/');
    SourceLocation file = text_of(folder_ / name, encoding, entry.place);
    if (!read_.insert(fs::weakly_canonical(folder_ / name)).second)
      entry.place.fail("this file is named twice");
    return file;
  }

  SbmlModel model(const ConfigNode& entry) {
    return read_by_plugin<SbmlModel>("retrodict_read_sbml", text(entry, "UTF-8"));
  }

  Rows tables(const ConfigNode* list) {
    Rows rows;
    for (const ConfigNode* entry : items_of(list))
      std::ranges::move(read_tsv(text(*entry, encoding_)), std::back_inserter(rows));
    return rows;
  }

  fs::path folder_;
  std::string encoding_;
  std::set<fs::path> read_;
};

}  // namespace

Files read_files(const fs::path& yaml, const std::string& encoding,
                 const SourceLocation& named_at) {
  Files files{.place = text_of(yaml, "UTF-8", named_at)};
  auto root = read_by_plugin<ConfigNode>("retrodict_read_yaml", files.place);
  if (root.kind != ConfigNode::Kind::table || root.find("format_version") == nullptr)
    files.place.fail("this is no PEtab problem: it has no format_version");
  root.key = "the PEtab problem";
  files.version = version_of(root.at("format_version"));
  refuse_extensions(root);
  FileReader reader(yaml.parent_path(), encoding);
  files.version == 1 ? reader.read_first_version(root, files)
                     : reader.read_second_version(root, files);
  return files;
}

}  // namespace retrodict::impl::petab
