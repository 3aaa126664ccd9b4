#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <stridewise/lowering/target.hpp>

namespace stridewise::lowering {
namespace {

using nlohmann::json;

constexpr std::string_view target_files =
#include "targets.inc"
    ;

DType read_type(const json& name) { return parse_dtype(name.get<std::string>()); }

TypeRule read_rule(const json& rule, const json& file) {
  std::vector<DType> results;
  for (const json& result : rule.at("results")) results.push_back(read_type(result));
  return {.inputs = read_type(rule.at("inputs")),
          .results = results,
          .compute = read_type(rule.at("compute")),
          .input_alignment = rule.value("input_alignment", 1),
          .result_alignment = rule.value("result_alignment", 1),
          .result_leading_alignment = rule.value("result_leading_alignment", rule.value("result_alignment", 1)),
          .extent_alignment = rule.value("extent_alignment", 1),
          .k_contiguous = rule.value("k_contiguous", false),
          .pointer_arrays = rule.value("pointer_array", true),
          .epilogue = rule.value("epilogue", file.at("epilogue"))};
}

Target read_target(const json& file) {
  const std::map<std::string, PointerArrays> arrays{
      {"none", PointerArrays::none}, {"any", PointerArrays::any}, {"aligned_by_k", PointerArrays::aligned_by_k}};
  const std::map<std::string, NegativeStride> negative{{"refused", NegativeStride::refused},
                                                       {"if_unused", NegativeStride::if_unused},
                                                       {"accepted", NegativeStride::accepted}};
  const json& limits = file.at("limits");
  Target target{.name = file.at("name"),
                .on_gpu = file.at("machine") == "gpu",
                .own_kernel = file.at("own_kernel"),
                .limits = {limits.at("m"), limits.at("n"), limits.at("k"), limits.at("batch"), limits.at("leading")},
                .least_leading = file.at("least_leading"),
                .least_batch = file.value("least_batch", 0),
                .negative_batch_stride = negative.at(file.at("negative_batch_stride")),
                .pointer_arrays = arrays.at(file.at("pointer_array")),
                .one_addend = file.value("one_addend", false)};
  for (const json& rule : file.at("types")) target.types.push_back(read_rule(rule, file));
  return target;
}

}  // namespace

bool Target::has(DType inputs, DType results) const {
  return std::ranges::any_of(types, [&](const TypeRule& rule) {
    return rule.inputs == inputs && std::ranges::count(rule.results, results) > 0;
  });
}

const TypeRule& Target::rule_for(DType inputs) const {
  if (const auto found = std::ranges::find(types, inputs, &TypeRule::inputs); found != types.end()) return *found;
  std::string known;
  for (const TypeRule& rule : types) known += fmt::format(" {}", info(rule.inputs).name);
  throw Error(fmt::format("{} has no GEMM for {}; its types are{}", name, info(inputs).name, known));
}

std::span<const Target> targets() {
  static const std::vector<Target> all = [] {
    std::vector<Target> read;
    for (const json& file : json::parse(target_files)) read.push_back(read_target(file));
    return read;
  }();
  return all;
}

const Target& find_target(std::string_view name) {
  std::string known;
  for (const Target& target : targets()) {
    if (target.name == name) return target;
    known += " " + target.name;
  }
  throw Error(fmt::format("unknown target '{}'; the targets are{}", name, known));
}

}  // namespace stridewise::lowering
