#include <algorithm>

#include <fmt/core.h>
#include <stridewise/api/graph_file.hpp>
#include <stridewise/api/outputs.hpp>
#include <stridewise/graph/formats/names.hpp>
#include <stridewise/graph/formats/output.hpp>

namespace stridewise::api {
namespace {

namespace fs = std::filesystem;

/// Each rule and each step of a trace has a folder within the one that is named.
constexpr int folder_depth = 2;

/// The files that are there already, and whose names ours may take.
void add_namesakes(const fs::path& folder, const fs::path& extension, int depth, Paths& files) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
    if (depth > 1 && entry.is_directory(unreadable)) add_namesakes(entry.path(), extension, depth - 1, files);
  }
}

void check_apart(const Paths& outputs, const fs::path& input, const std::string& role) {
  std::error_code absent;
  for (const fs::path& output : outputs) {
    if (fs::equivalent(input, output, absent))
      throw Error(fmt::format("{}: this file {}, and is never replaced: name another output", output.string(), role));
  }
}

fs::path resolved(const fs::path& path) {
  std::error_code unreadable;
  return fs::weakly_canonical(fs::absolute(path / "", unreadable), unreadable) / "";
}

}  // namespace

void check_outputs(const Json& request, const Paths& inputs, Paths files) {
  if (request.contains("report")) files.emplace_back(request.at("report").get<std::string>());
  Paths replaced = files;
  for (const auto& [key, extension] : {std::pair("save_inputs", ".npy"), std::pair("emit_smt", ".smt2")}) {
    if (!request.contains(key)) continue;
    const fs::path folder = request.at(key).get<std::string>();
    check_writable_folder(folder);
    add_namesakes(folder, extension, folder_depth, replaced);
    for (const fs::path& file : files) {
      if (resolved(file) == resolved(folder)) throw Error(file.string() + ": it is named as a file and as a folder");
      if (resolved(file.parent_path()) == resolved(folder)) made_folder(folder);
    }
  }
  std::ranges::for_each(files, check_writable_file);

  std::error_code absent;
  std::erase_if(replaced, [&](const fs::path& file) { return !fs::is_regular_file(file, absent); });
  if (replaced.empty()) return;
  for (const fs::path& input : inputs) {
    check_apart(replaced, input, "is the input " + input.string());
    if (!fs::is_regular_file(input, absent)) continue;  // A pipe cannot be read twice.
    InputFile file(input);
    if (!is_onnx(file)) continue;
    for (const fs::path& data : onnx::data_files(file))
      check_apart(replaced, data, "holds the weights of " + input.string());
  }
}

bool writes_standard_output(const Json& request) {
  return std::ranges::any_of(std::array{"output", "report", "save"}, [&](const char* key) {
    return request.contains(key) && request[key].is_string() && is_standard_output(request[key].get<std::string>());
  });
}

Json for_a_terminal(const Json& report) {
  if (report.is_string()) return visible(report.get_ref<const std::string&>());
  if (!report.is_structured()) return report;
  Json shown(report.type());
  for (const auto& [key, value] : report.items()) {
    // Code has several lines, and its own spelling of names.
    const bool is_code = value.is_string() && (key == "source" || key == "numpy");
    (report.is_array() ? shown.emplace_back() : shown[visible(key)]) = is_code ? value : for_a_terminal(value);
  }
  return shown;
}

}  // namespace stridewise::api
