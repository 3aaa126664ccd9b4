#include <fmt/core.h>
#include <stridewise/api/models.hpp>
#include <stridewise/api/verdict.hpp>

namespace stridewise::api {

OnnxOptions onnx_options(const Json& request) {
  OnnxOptions options{verify_options(request)};
  for (const std::string& allowed : request.value("allow", std::vector<std::string>())) {
    if (allowed != "gelu-tanh")
      throw Error(fmt::format("'{}' is nothing that can be allowed: only gelu-tanh is", allowed));
    options.allow_gelu_tanh = true;
  }
  return options;
}

Report compare_models(const onnx::Model& before, const onnx::Model& after, const Json& request,
                      const std::string& name) {
  const OnnxVerdict result = verify_onnx(before, after, onnx_options(request));
  save_evidence(result.verdict, request, name);
  Report report = verdict_report(result.verdict, result.before, result.after, request);
  for (const OnnxVerdict& empty : result.when_empty)
    report.value["when_empty"].push_back(verdict_report(empty.verdict, empty.before, empty.after, request).value);
  return report;
}

}  // namespace stridewise::api
