// libFuzzer's entry to the parser that the variable PARSER names. Error and Undecided are answers; all else is a fault.
#include <cstdlib>
#include <map>

#include <stridewise/algebra/time_limit.hpp>
#include <stridewise/api/oracle.hpp>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/input.hpp>
#include <stridewise/graph/formats/migraphx.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/formats/onnx.hpp>
#include <stridewise/graph/formats/sw.hpp>
#include <stridewise/graph/ops/einsum_labels.hpp>
#include <sys/mman.h>
#include <unistd.h>

namespace stridewise {
namespace {

/// Time spent reasoning is time in which no parser runs.
constexpr std::chrono::milliseconds time_to_reason{100};

void attempt(const auto& action) {
  try {
    action();
  } catch (const Error&) {
    return;
  } catch (const Undecided&) {
    return;
  }
}

void read_expression(const std::string& text) {
  Condition defined;
  attempt([&] { parse_sizes(text, &defined); });
  to_string(parse_condition(text, &defined));
}

void read_sw(const std::string& text) {
  const Source source = as_source("text", text);
  attempt([&] { print_graph(read_graph(source)); });
  for (const RuleText& rule : read_rules(source)) {
    Ranks ranks;
    for (const std::string& group : rule.groups()) ranks[group] = text.size() % 3;
    attempt([&] { print_rule(rule.instantiate(ranks).rule); });
  }
}

void read_log(const std::string& text) {
  const Source source = as_source("log", text);
  migraphx::is_migraphx_text(source.text);
  const std::vector<migraphx::Dump> dumps = migraphx::read_log(source).dumps;
  attempt([&] { check_parameters(dumps.front(), dumps.back()); });
  if (translate(dumps.front(), dumps.back()).absent_bodies)
    translate(dumps.front(), dumps.back(), migraphx::AbsentBodies::stand_ins);
}

void read_array(const std::string& bytes) {
  static const int file = memfd_create("array", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) std::abort();
  read_npy("/proc/self/fd/" + std::to_string(file));
}

void read_model(const std::string& bytes) {
  const onnx::Model model = onnx::from_bytes(bytes);
  onnx::to_bytes(model);
  onnx::unsupported_ops(onnx::to_graph(model, {.trust_declared_shapes = bytes.size() % 2 == 0}));
}

void read_request(const std::string& text) {
  if (!api::Json::accept(api::answer_line(text))) std::abort();
}

void read_steps(const std::string& text) {
  const api::Json shape = text.size() % 2 == 0 ? "2, 3, 4, 6" : "B, S, H, D";
  api::to_line(api::answer({{"op", "view"}, {"layout", {{"shape", shape}}}, {"steps", api::Json::array({text})}}));
}

/// The digits before the equation are the operands' ranks.
void read_equation(const std::string& text) {
  std::vector<std::size_t> ranks;
  for (const char digit : text.substr(0, text.find_first_not_of("0123456789"))) ranks.push_back(digit - '0');
  parse_einsum_labels(std::string_view(text).substr(ranks.size()), ranks);
}

auto* chosen_parser() {
  const std::map<std::string, void (*)(const std::string&)> parsers{{"expression", read_expression},
                                                                    {"sw", read_sw},
                                                                    {"log", read_log},
                                                                    {"npy", read_array},
                                                                    {"onnx", read_model},
                                                                    {"oracle", read_request},
                                                                    {"steps", read_steps},
                                                                    {"einsum", read_equation}};
  const char* const name = std::getenv("PARSER");
  return parsers.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace stridewise

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace stridewise;
  static auto* const parser = chosen_parser();
  const TimeLimit limit(time_to_reason);
  attempt([&] { parser({bytes, size}); });
  return 0;
}
