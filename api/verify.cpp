#include <stridewise/api/dumps.hpp>
#include <stridewise/api/graph_file.hpp>
#include <stridewise/api/models.hpp>
#include <stridewise/api/outputs.hpp>
#include <stridewise/api/page.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/api/verify.hpp>
#include <stridewise/verifier/model.hpp>

namespace stridewise::api {

Report compare_files(const Json& request) {
  const VerifyOptions options = verify_options(request);
  // The first is read before the second is opened, since one program may fill two pipes in that order.
  InputFile first(request.at("before").get<std::string>());
  const onnx::ModelPointer model = is_onnx(first) ? onnx::load(first) : nullptr;
  GraphFile before_file = model ? GraphFile() : load_graph(first);
  InputFile second(request.at("after").get<std::string>());
  if (model && is_onnx(second)) return compare_models(*model, *onnx::load(second), request);
  if (request.contains("allow")) throw Error("--allow needs two ONNX models");
  const bool with_model = model || is_onnx(second);
  if (with_model && options.allow_empty)
    throw Undecided("empty sizes are not modelled between an ONNX model and another format");
  if (model) before_file = onnx::to_graph(*model);
  const GraphFile after_file = load_graph(second);
  if (std::holds_alternative<migraphx::Dump>(before_file) || std::holds_alternative<migraphx::Dump>(after_file))
    return compare_with_dump(before_file, after_file, request);
  const auto& before = std::get<Graph>(before_file);
  const auto& after = std::get<Graph>(after_file);
  const Verdict verdict = (with_model ? verify_model : verify_exactly)(before, after, options);
  save_evidence(verdict, request);
  return verdict_report(verdict, before, after, request);
}

Report verify(const Json& request) {
  check_outputs(request, {request.at("before").get<std::string>(), request.at("after").get<std::string>()});
  Report report = compare_files(request);
  Page page(request);
  page.offer(report, request.at("before"), request.at("after"));
  page.save();
  return report;
}

}  // namespace stridewise::api
