#include <stridewise/api/graph_file.hpp>
#include <stridewise/api/verdict.hpp>
#include <stridewise/api/verify.hpp>

namespace stridewise::api {

Report verify(const Json& request) {
  const VerifyOptions options = verify_options(request);
  const Graph before = load_graph(request.at("before").get<std::string>());
  const Graph after = load_graph(request.at("after").get<std::string>());
  const Verdict verdict = stridewise::verify(before, after, options);
  save_evidence(verdict, request);
  return verdict_report(verdict, before, after, request);
}

}  // namespace stridewise::api
