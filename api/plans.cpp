#include <fmt/core.h>
#include <stridewise/api/layout_json.hpp>
#include <stridewise/api/plans.hpp>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/foreign_call.hpp>
#include <stridewise/lowering/single_call.hpp>

namespace stridewise::api {
namespace {

using namespace lowering;

/// `[2, 3]`, `[2, 3]:[3, 1]` or `[2, 3]:[3, 1] + 5`, as a layout's fields.
Json layout_fields(const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::size_t close = text.rfind(']');
  const std::size_t end =
      close == std::string::npos || (colon != std::string::npos && close < colon) ? text.size() : close + 1;
  Json fields{{"shape", text.substr(0, std::min(colon, end))}};
  if (colon != std::string::npos) fields["strides"] = text.substr(colon + 1, end - colon - 1);
  if (text.find_first_not_of(' ', end) != std::string::npos) fields["offset"] = text.substr(end);
  return fields;
}

Layout<Int> constant_layout(RequestReader& reader, const Json& value, const std::string& where) {
  const Layout<Size> layout = reader.layout(value.is_string() ? layout_fields(value.get<std::string>()) : value, where);
  if (const std::optional<Layout<Int>> fixed = constant(layout)) return *fixed;
  throw Undecided(fmt::format("plans are made for constant sizes only, and {} is {}", where, to_string(layout)));
}

Int integer_field(const Json& object, const std::string& name, std::optional<Int> otherwise = std::nullopt) {
  if (otherwise && !object.contains(name)) return *otherwise;
  RequestReader reader(object);
  if (const std::optional<Int> value = reader.size(name).constant()) return *value;
  throw Undecided(fmt::format("{} is symbolic, and only constants are supported here", name));
}

void read_types(Contraction& contraction, const Json& request, const Target& target) {
  contraction.dtype = parse_dtype(request.value("dtype", "f32"));
  contraction.result_dtype = target.rule_for(contraction.dtype).results[0];
  if (request.contains("output_dtype")) contraction.result_dtype = parse_dtype(request.value("output_dtype", ""));
  contraction.alignment = integer_field(request, "alignment", contraction.alignment);
}

Json loops_json(const Loops& loops) {
  Json list = Json::array();
  for (const Loop& loop : loops) list.push_back({{"extent", loop.extent}, {"strides", loop.strides}});
  return list;
}

Json pointer_json(const Pointer& pointer) {
  return {{"buffer", buffer_name(pointer.buffer)}, {"offset", pointer.offset}};
}

Json step_json(const Nest& nest) {
  Json step{{"kind", nest.copy ? "copy" : "kernel"}, {"a", pointer_json(nest.starts[left])}};
  if (!nest.copy) step["b"] = pointer_json(nest.starts[right]);
  step["c"] = pointer_json(nest.starts[result]);
  step["loops"] = loops_json(nest.kept);
  if (!nest.copy) step["summed"] = loops_json(nest.summed);
  return step;
}

Json step_json(const Finish& finish) { return step_json(finish.copy); }

Json step_json(const Gemm& gemm) {
  Json step{{"kind", "gemm"}, {"calls", count_calls(gemm)}};
  for (const auto& [name, extent] : {std::pair("m", &gemm.m), {"n", &gemm.n}, {"k", &gemm.k}, {"batch", &gemm.batch}}) {
    step[name] = extent->total;
    if (extent->per_call < extent->total) step[std::string(name) + "_per_call"] = extent->per_call;
  }
  for (const Operand operand : all_operands) {
    const Matrix& matrix = gemm.matrices[operand];
    Json& entry = step[buffer_name(operand)] = pointer_json(matrix.start);
    entry["ld"] = matrix.leading;
    entry["stride"] = matrix.batch_stride;
    entry["transposed"] = matrix.transposed;
  }
  step["pointer_array"] = loops_json(gemm.pointer_array);
  step["repeats"] = loops_json(gemm.repeats);
  step["accumulations"] = loops_json(gemm.accumulations);
  return step;
}

ForeignCall read_call(const Json& call) {
  if (!call.is_object()) throw Error("call: expected an object");
  const std::string order = call.value("order", "row");
  if (order != "row" && order != "col") throw Error("'order' must be \"row\" or \"col\"");
  ForeignCall read{.m = integer_field(call, "m"),
                   .n = integer_field(call, "n"),
                   .k = integer_field(call, "k"),
                   .batch = integer_field(call, "batch", 1),
                   .transpose_a = call.value("trans_a", false),
                   .transpose_b = call.value("trans_b", false),
                   .column_major = order == "col",
                   .offset_bits = integer_field(call, "offset_bits", 64)};
  for (const Operand operand : all_operands) {
    read.leading[operand] = integer_field(call, "ld" + buffer_name(operand));
    const std::string stride = "stride_" + buffer_name(operand);
    read.batch_strides[operand] = integer_field(call, stride, read.batch > 1 ? std::nullopt : std::optional<Int>(0));
  }
  return read;
}

}  // namespace

PlanRequest::PlanRequest(const Json& request, const std::string& default_target)
    : target(find_target(request.value("target", default_target))) {
  RequestReader reader(request);
  const Json& operands = reader.field("operands");
  if (!operands.is_array() || operands.empty()) throw Error("'operands' must be a list of layouts");
  if (operands.size() != 2)
    throw Undecided(fmt::format("only contractions of two operands are planned, not of {}", operands.size()));
  auto& [a, b, c] = contraction.layouts;
  a = constant_layout(reader, operands[0], "a");
  b = constant_layout(reader, operands[1], "b");
  contraction.equation = request.contains("einsum") ? request.value("einsum", "") : matmul_equation(a.shape, b.shape);
  c = request.contains("output") ? constant_layout(reader, request["output"], "output")
                                 : dense(result_shape(contraction.equation, a.shape, b.shape));
  read_types(contraction, request, target);
  const std::string preferred = request.value("prefer", "time");
  if (preferred != "time" && preferred != "no-copy") throw Error("'prefer' must be \"time\" or \"no-copy\"");
  preferences = {.no_copy = preferred == "no-copy", .library_only = request.value("library_only", false)};
}

Json to_json(const Contraction& contraction) {
  const auto& [a, b, c] = contraction.layouts;
  return {{"einsum", contraction.equation},
          {"operands", Json::array({layout_json(symbolic(a)), layout_json(symbolic(b))})},
          {"output", layout_json(symbolic(c))},
          {"dtype", info(contraction.dtype).name},
          {"output_dtype", info(contraction.result_dtype).name},
          {"alignment", contraction.alignment}};
}

Json to_json(const ProvedPlan& proved) {
  const Plan& plan = proved.plan();
  const Cost cost = cost_of(plan, proved.contraction(), proved.target());
  Json report{{"verdict", "proved"},       {"summary", summary(plan)}, {"copied_bytes", cost.copied_bytes},
              {"launches", cost.launches}, {"steps", Json::array()},   {"scratch", Json::array()}};
  const std::vector<std::string> words = describe_steps(proved);
  for (std::size_t number = 0; number < plan.steps.size(); ++number) {
    report["steps"].push_back(std::visit([](const auto& step) { return step_json(step); }, plan.steps[number]));
    report["steps"].back()["text"] = words[number];
  }
  for (const Scratch& scratch : plan.scratch) {
    report["scratch"].push_back({{"dtype", info(scratch.dtype).name}, {"elements", scratch.elements}});
  }
  report["target"] = proved.target().name;
  report["contraction"] = to_json(proved.contraction());
  return report;
}

Report plan(const Json& request) {
  const auto [target, contraction, preferences] = PlanRequest(request, "cublas");
  Json report = to_json(lower(contraction, target, preferences));
  if (request.value("explain", false)) {
    if (const auto reason = why_no_single_call(contraction, target)) report["no_single_call"] = *reason;
  }
  return {report};
}

Report check_gemm(const Json& request) {
  const Target& target = find_target(request.value("target", "cublas"));
  RequestReader reader(request);
  Contraction contraction;
  auto& [a, b, c] = contraction.layouts;
  a = constant_layout(reader, reader.field("a"), "a");
  b = constant_layout(reader, reader.field("b"), "b");
  c = constant_layout(reader, reader.field("c"), "c");
  contraction.equation = matmul_equation(a.shape, b.shape);
  read_types(contraction, request, target);
  const std::optional<CallFault> fault = find_fault(contraction, target, read_call(reader.field("call")));
  if (!fault) {
    return {{{"verdict", "proved"},
             {"reason", target.name + " accepts the call, and it writes exactly c, each element with the right sum"},
             {"witness", nullptr}}};
  }
  Json witness = Json::object();
  if (fault->element) witness["index"] = integers_json(*fault->element);
  if (fault->position) witness["position"] = integers_json(*fault->position);
  return {{{"verdict", "refuted"}, {"reason", fault->reason}, {"witness", witness}}, Status::refuted};
}

}  // namespace stridewise::api
