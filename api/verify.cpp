#include <stridewise/api/dumps.hpp>
#include <stridewise/api/graph_file.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/api/verify.hpp>

namespace stridewise::api {

Report verify(const Json& request) {
  const VerifyOptions options = verify_options(request);
  const GraphFile before_file = load_graph(request.at("before").get<std::string>());
  const GraphFile after_file = load_graph(request.at("after").get<std::string>());
  if (std::holds_alternative<migraphx::Dump>(before_file) || std::holds_alternative<migraphx::Dump>(after_file))
    return compare_with_dump(before_file, after_file, request);
  const auto& before = std::get<Graph>(before_file);
  const auto& after = std::get<Graph>(after_file);
  const Verdict verdict = stridewise::verify(before, after, options);
  save_evidence(verdict, request);
  return verdict_report(verdict, before, after, request);
}

}  // namespace stridewise::api
