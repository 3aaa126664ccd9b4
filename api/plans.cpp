#include <fmt/core.h>
#include <stridewise/api/plans.hpp>
#include <stridewise/lowering/describe.hpp>
#include <stridewise/lowering/emit/emit.hpp>
#include <stridewise/lowering/foreign_call.hpp>
#include <stridewise/lowering/planner/programs.hpp>
#include <stridewise/lowering/single_call.hpp>

namespace stridewise::api {
namespace {

using namespace lowering;

Layout<Int> constant_layout(RequestReader& reader, const std::string& field) {
  const Layout<Size> layout = reader.layout(reader.field(field), field);
  if (const std::optional<Layout<Int>> fixed = constant(layout)) return *fixed;
  throw Undecided(fmt::format("calls are judged at constant sizes only, and {} is {}", field, to_string(layout)));
}

Contraction one_contraction(const OperationRequest& asked) {
  if (auto contraction = contraction_of(at_sizes(asked.operation, asked.sizes))) return *contraction;
  throw Undecided("only an einsum of two operands has its result judged");
}

Json loops_json(const LoopsOf<Size>& loops) {
  Json list = Json::array();
  for (const LoopOf<Size>& loop : loops) {
    Json& entry = list.emplace_back(Json{{"extent", size_json(loop.extent)}});
    for (const Size& stride : loop.strides) entry["strides"].push_back(size_json(stride));
  }
  return list;
}

Json pointer_json(const PointerOf<Size>& pointer) {
  return {{"buffer", buffer_name(pointer.buffer)}, {"offset", size_json(pointer.offset)}};
}

template <class Place, class ToJson>
Json epilogue_json(const Epilogue<Place>& epilogue, const ToJson& place_json) {
  Json fields{{"scale", epilogue.scale}, {"activation", name_of(epilogue.activation)}};
  for (const Addend addend : all_addends) {
    if (const auto& place = epilogue.addends[addend]) fields[std::string(name_of(addend))] = place_json(*place);
  }
  return fields;
}

Json step_json(const NestOf<Size>& nest) {
  Json step{{"kind", nest.copy ? "copy" : "kernel"}, {"a", pointer_json(nest.starts[left])}};
  if (!nest.copy) step["b"] = pointer_json(nest.starts[right]);
  step["c"] = pointer_json(nest.starts[result]);
  step["loops"] = loops_json(nest.kept);
  if (!nest.copy) step["summed"] = loops_json(nest.summed);
  return step;
}

Json step_json(const FinishOf<Size>& finish) {
  Json step = step_json(finish.copy);
  step["kind"] = "epilogue";
  step["epilogue"] = epilogue_json(finish.epilogue, [](const Layout<Size>& layout) { return layout_json(layout); });
  return step;
}

Json step_json(const GemmOf<Size>& gemm) {
  Json step{{"kind", "gemm"}, {"calls", size_json(count_calls(gemm))}};
  for (const auto& [name, extent] : {std::pair("m", &gemm.m), {"n", &gemm.n}, {"k", &gemm.k}, {"batch", &gemm.batch}}) {
    step[name] = size_json(extent->total);
    if (const std::optional<Size> piece = piece_of(*extent)) step[std::string(name) + "_per_call"] = size_json(*piece);
  }
  for (const Operand operand : all_operands) {
    const MatrixOf<Size>& matrix = gemm.matrices[operand];
    Json& entry = step[buffer_name(operand)] = pointer_json(matrix.start);
    entry["ld"] = size_json(matrix.leading);
    entry["stride"] = size_json(matrix.batch_stride);
    entry["transposed"] = matrix.transposed;
  }
  step["pointer_array"] = loops_json(gemm.pointer_array);
  step["repeats"] = loops_json(gemm.repeats);
  step["accumulations"] = loops_json(gemm.accumulations);
  if (!gemm.epilogue.empty()) {
    step["epilogue"] =
        epilogue_json(gemm.epilogue, [](const Size& offset) { return Json{{"offset", size_json(offset)}}; });
  }
  return step;
}

Json outline_json(const std::string& summary, const Counts& counts) {
  return {{"summary", summary},
          {"copied_bytes", size_json(counts.copied_bytes)},
          {"launches", size_json(counts.launches)},
          {"steps", Json::array()},
          {"scratch", Json::array()}};
}

Json plan_json(const ContractionOf<Size>& contraction, const PlanOf<Size>& plan) {
  Json report = outline_json(summary(plan), counts_of(contraction, plan));
  const std::vector<std::string> words = describe_steps(contraction, plan);
  for (std::size_t number = 0; number < plan.steps.size(); ++number) {
    report["steps"].push_back(std::visit([](const auto& step) { return step_json(step); }, plan.steps[number]));
    report["steps"].back()["text"] = words[number];
  }
  for (const auto& [dtype, elements] : plan.scratch) {
    report["scratch"].push_back({{"dtype", info(dtype).name}, {"elements", size_json(elements)}});
  }
  return report;
}

Json stage_json(const Stage& stage, std::size_t inputs) {
  const ContractionOf<Size>& contraction = stage.plan.contraction();
  Json report{{"einsum", contraction.equation}};
  for (const Operand operand : all_operands) {
    if (!contraction.has(operand)) continue;
    report[buffer_name(operand)] = {{"tensor", slot_name(stage.slots[operand], inputs)},
                                    {"layout", layout_json(contraction.layouts[operand])}};
  }
  for (const auto& [guard, plan] : stage.plan.cases()) {
    report["cases"].emplace_back(Json{{"when", to_string(guard)}}).update(plan_json(contraction, plan));
  }
  return report;
}

Json walk_json(const TileWalk& walk) {
  return {{"longest", walk.longest},
          {"count", size_json(walk.count)},
          {"begin", size_json(walk.begin)},
          {"end", size_json(walk.end)}};
}

Json as_proved(const Json& plan, const Target& target, const Operation& operation) {
  Json report{{"verdict", "proved"}};
  report.update(plan);
  report["target"] = target.name;
  report["contraction"] = to_json(operation);
  return report;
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
                   .offset_bits = integer_field(call, "offset_bits", 64),
                   .b_first = call.value("b_first", false)};
  for (const Operand operand : all_operands) {
    read.leading[operand] = integer_field(call, "ld" + buffer_name(operand));
    const std::string stride = "stride_" + buffer_name(operand);
    if (read.batch > 1 && !call.contains(stride))
      throw Error(fmt::format("a batch of {} needs {}, which is 0 for a matrix that all share", read.batch, stride));
    read.batch_strides[operand] = integer_field(call, stride, 0);
  }
  return read;
}

bool is_right_with_b_first(const Contraction& contraction, const Target& target, ForeignCall call) {
  if (std::exchange(call.b_first, true)) return false;
  try {
    return !find_fault(contraction, target, call);
  } catch (const Undecided&) {
    return false;
  }
}

}  // namespace

PlanRequest::PlanRequest(const Json& request, const std::string& default_target)
    : PlanRequest(OperationRequest(request, default_target)) {}

PlanRequest::PlanRequest(const OperationRequest& asked)
    : target(asked.target), contraction(one_contraction(asked)), preferences(asked.preferences) {}

Json to_json(const Contraction& contraction) { return to_json(operation_of(contraction)); }

Json to_json(const ProvedPlan& proved) {
  return as_proved(plan_json(with_symbols(proved.contraction()), with_symbols(proved.plan())), proved.target(),
                   operation_of(proved.contraction()));
}

Json to_json(const ProvedProgram& proved) {
  const auto& [temporaries, stages, fused] = proved.program();
  const std::size_t inputs = proved.operation().inputs.size();
  Json report = as_proved(outline_json(summary(proved), counts_of(proved)), proved.target(), proved.operation());
  if (fused) {
    report["steps"].push_back({{"kind", "fused"},
                               {"rows", walk_json(fused->rows)},
                               {"produced", walk_json(fused->produced)},
                               {"consumed", walk_json(fused->consumed)},
                               {"text", describe(*fused)}});
  }
  Json listed = Json::array();
  for (const Stage& stage : stages) {
    const Json first = listed.emplace_back(stage_json(stage, inputs))["cases"][0];
    for (const char* field : {"steps", "scratch"})
      report[field].insert(report[field].end(), first[field].begin(), first[field].end());
  }
  const bool has_symbols = !proved.space().symbols.empty();
  if (has_symbols) {
    report["symbols"] = proved.space().symbols;
    report["when"] = to_string(proved.space().facts.stated() && proved.guard());
  }
  // One contraction at constant sizes is all in its steps.
  const bool plain = stages.size() == 1 && inputs == 2 && std::holds_alternative<Einsum>(proved.operation().kind);
  if (!stages.empty() && (has_symbols || !plain)) report["stages"] = listed;
  for (std::size_t slot = input_slots + inputs; const auto& [dtype, layout] : temporaries) {
    report["temporaries"].push_back(
        {{"name", slot_name(slot++, inputs)}, {"dtype", info(dtype).name}, {"layout", layout_json(layout)}});
  }
  return report;
}

Report plan(const Json& request) {
  const auto [target, operation, preferences, sizes] = OperationRequest(request, "cublas");
  const ProvedProgram proved = lower(operation, target, preferences, sizes);
  Json report = to_json(proved);
  if (request.value("emit", false)) report["source"] = emit(proved, request.value("name", "contract"));
  if (std::optional<Contraction> contraction = contraction_of(operation);
      contraction && request.value("explain", false)) {
    contraction->epilogue = {};
    if (const auto reason = why_no_single_call(*contraction, target)) report["no_single_call"] = *reason;
  }
  return {report};
}

Report check_gemm(const Json& request) {
  const Target& target = find_target(request.value("target", "cublas"));
  RequestReader reader(request);
  Contraction contraction;
  auto& [a, b, c] = contraction.layouts;
  a = constant_layout(reader, "a");
  b = constant_layout(reader, "b");
  c = constant_layout(reader, "c");
  contraction.equation = matmul_equation(a.shape, b.shape);
  read_types(contraction, request, target);
  const ForeignCall call = read_call(reader.field("call"));
  const std::optional<CallFault> fault = find_fault(contraction, target, call);
  if (!fault) {
    return {{{"verdict", "proved"},
             {"reason", target.name + " accepts the call, and it writes exactly c, each element with the right sum"},
             {"witness", nullptr}}};
  }
  Json witness = Json::object();
  if (fault->element) witness["index"] = integers_json(*fault->element);
  if (fault->position) witness["position"] = integers_json(*fault->position);
  Json report{{"verdict", "refuted"}, {"reason", fault->reason}, {"witness", witness}};
  if (call.column_major && is_right_with_b_first(contraction, target, call))
    report["hint"] = "these arguments are proved for a call that passes b before a: --b-first, or \"b_first\": true";
  return {report, Status::refuted};
}

}  // namespace stridewise::api
