// Files as people save them give what clean ones give, and those past a limit are refused.
#include <fstream>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <stridewise/api/model_plans.hpp>
#include <stridewise/api/optimize.hpp>
#include <stridewise/api/oracle.hpp>
#include <stridewise/api/trace.hpp>
#include <stridewise/api/verify.hpp>
#include <stridewise/graph/formats/npy.hpp>
#include <stridewise/graph/formats/onnx/model.hpp>
#include <stridewise/graph/formats/source.hpp>
#include <unistd.h>

namespace stridewise::api {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string repeated(const std::string& text, int count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

/// `pattern` with 0, 1, ... in place of `{0}`, and the next number in place of `{1}`.
std::string numbered(const std::string& pattern, int count) {
  std::string result;
  for (int number = 0; number < count; ++number) result += fmt::format(fmt::runtime(pattern), number, number + 1);
  return result;
}

std::string with_lines(std::string_view text, const std::string& start, const std::string& end) {
  std::string result;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length + 1)) {
    length = text.find('\n');
    result.append(start).append(text.substr(0, length)).append(end);
  }
  return result;
}

class Input : public testing::Test {
 protected:
  Input() { std::filesystem::create_directories(folder); }
  ~Input() override {
    std::filesystem::remove_all(folder);
    for (const int pipe : pipes_) close(pipe);
  }

  std::string saved(const std::string& name, const std::string& bytes) {
    std::filesystem::remove(folder / name);
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  /// As the shell's `<(...)`. The bytes must fit the pipe's buffer.
  std::string piped(const std::string& bytes) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    EXPECT_EQ(write(ends[1], bytes.data(), bytes.size()), std::ssize(bytes));
    close(ends[1]);
    return fmt::format("/dev/fd/{}", pipes_.emplace_back(ends[0]));
  }

  std::string error_of_rule(const std::string& text) {
    try {
      return prove({{"files", {saved("a.sw", text)}}}).value[0].value("error", "none");
    } catch (const Error& error) {
      return error.what();
    }
  }

  const std::filesystem::path folder = testing::TempDir() + fmt::format("stridewise größe {}", getpid());

 private:
  std::vector<int> pipes_;
};

onnx::Model model_of(const std::string& op) {
  return {.opsets = {{"", 18}},
          .graph = {.inputs = {{"x", DType::f32, {{2, 3}}}}, .outputs = {{"y"}}, .nodes = {{op, {"x"}, {"y"}}}}};
}

const std::string graph_text = "graph g(x: f32[2, 3]) {\n  return exp(x)\n}\n";
const std::string log_text = R"(module: "main"
the input = @param:the input -> float_type, {2, 3}, {3, 1}
@1 = exp(the input) -> float_type, {2, 3}, {3, 1}

Pass: simplify
simplify: 0.1ms
module: "main"
the input = @param:the input -> float_type, {2, 3}, {3, 1}
@1 = identity(the input) -> float_type, {2, 3}, {3, 1}
@2 = exp(@1) -> float_type, {2, 3}, {3, 1}

)";

TEST_F(Input, LineEndsAndByteOrderMarksLeaveNoTrace) {
  const std::string clean = "# größe\n\nrule\n";
  for (const char* end : {"\r\n", "\r", "\r\r\n", "\n\xEF\xBB\xBF"})
    EXPECT_EQ(read_source(saved("text", "\xEF\xBB\xBF" + with_lines(clean, "", end))).text, clean);
}

TEST_F(Input, OtherEncodingsAreRefusedWithTheLine) {
  EXPECT_THAT(error_of_rule("\xFF\xFEr\0u\0"s), HasSubstr("a.sw:1: the byte 0xff is not UTF-8"));
  EXPECT_THAT(error_of_rule("r\0u\0"s), HasSubstr("a.sw:1: the byte 0x00 is not UTF-8"));
  EXPECT_THAT(error_of_rule("\r\n# caf\xE9\r\n"), HasSubstr("a.sw:2: the byte 0xe9 is not UTF-8"));
  for (const std::string& request : {"{\"op\":\"caf\xE9\"}"s, "{\0\"\0"s, "{}\0more"s})
    EXPECT_THAT(answer_line(request), HasSubstr(R"({"error":"the request is not UTF-8)"));
}

TEST_F(Input, StampsAndEscapesBeforeTheLinesOfALogChangeNothing) {
  const Json clean = trace({{"log", saved("log", log_text)}}).value;
  ASSERT_EQ(clean["steps"].at(0)["verdict"], "proved");
  for (const char* stamp :
       {"2026-01-02T03:04:05.1234567Z ", "Jan 02 03:04:05 ", "[   12.345] ", "[12:00:01]", "build\tcompile\t03:04:05Z ",
        "2026-01-02 03:04:05,678 - driver - INFO - ", "Jan 02 03:04:05 host driver[12]: ", "worker-1  | ", "#8 12.34 ",
        " 0: ", "\t", "\x1b[38:5:2m\x1b(B\x1b[K", "\x1b]0;title\a", "\x1b]8;;file:a\x1b\\"}) {
    EXPECT_EQ(trace({{"log", saved("log", with_lines(log_text, stamp, " \r\n"))}}).value, clean) << stamp;
  }
}

TEST_F(Input, AStampedLogThatIsCutOffIsNotRefuted) {
  const std::string stamped = with_lines(log_text, "03:04:05 ", "\n");
  for (std::size_t length = stamped.find("Pass:"); length < stamped.size(); ++length) {
    try {
      EXPECT_NE(trace({{"log", saved("log", stamped.substr(0, length))}}).status, Status::refuted) << length;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("log:"));
    }
  }
}

TEST_F(Input, AGraphIsKnownWhateverItsName) {
  const std::string model = onnx::to_bytes(model_of("Exp"));
  const auto status = [](const std::string& before, const std::string& after) {
    return verify({{"before", before}, {"after", after}}).status;
  };
  EXPECT_EQ(status(piped(model), saved("A.ONNX", model)), Status::done);
  EXPECT_EQ(status(saved("a.onnx.old", model), piped(graph_text)), Status::done);
  EXPECT_EQ(status(saved("A.SW", graph_text), piped(onnx::to_bytes(model_of("Neg")))), Status::refuted);
  EXPECT_EQ(run_model({{"model", piped(model)}}).value["outputs"][0]["name"], "y");
  saved("B.Onnx", model);
  EXPECT_EQ(trace({{"log", folder}}).value["steps"].size(), 1);
}

TEST_F(Input, OptimizeReadsEachPipeOnce) {
  const Json request{{"input", piped(graph_text)},
                     {"output", folder / "OUT.SW"},
                     {"rules", {piped("rule r(x: f32[M, N]) {\n  flip(flip(x, 0), 0) => x\n}")}}};
  const Json report = optimize(request).value;
  EXPECT_EQ(report["rules"][0]["verdict"], "proved");
  EXPECT_EQ(report["written"], true);
}

TEST_F(Input, AnArrayMayComeThroughAPipe) {
  const auto array = [](const std::string& shape) {
    const std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (" + shape + "), }\n";
    return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + "\7\5";
  };
  EXPECT_THAT(read_npy(piped(array("2,"))).data, testing::ElementsAre(std::byte{7}, std::byte{5}));
  EXPECT_THAT([&] { read_npy(piped(array("1000000000000,"))); }, ThrowsMessage<Error>(HasSubstr("ends before")));
  EXPECT_THAT([&] { read_npy(piped(array(repeated("1,", 65)))); }, ThrowsMessage<Error>(HasSubstr("limit of 64")));
}

TEST_F(Input, TextPastALimitIsRefusedWithItsPlace) {
  const std::string doubling = numbered("def f{0}(n) {{ return f{1}(f{1}(n)) }}\n", 30) + "def f30(n) { return n }\n";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {repeated("1,", 1 << 21), "a.sw:1:2097153: more than the limit of 2097152"},
           {"rule " + repeated("r", 70000), "a.sw:1:6: this is longer than the limit"},
           {"rule r(" + numbered("x{0}: int, ", 5000) + ")", "limit of 4096 parameters"},
           {"rule r(x: f32[(A+B+C+D+E+F+G+H+I+J+K+L)**64]) { x => x }", "a.sw:1:40: multiplied out"},
           {"rule r(x: f32[N]) { x * 1e999999999 => x }", "a.sw:1:25: this number is beyond every type"},
           {doubling + "rule r(x: f32[N]) { f0(x) => x }", "limit of 262144 tokens"}}) {
    EXPECT_THAT(error_of_rule(text), HasSubstr(cause));
  }
  const std::string sparse = saved("large", "");
  std::filesystem::resize_file(sparse, max_text_bytes + 1);
  EXPECT_THAT([&] { read_source(sparse); }, ThrowsMessage<Error>(HasSubstr("limit of 256 MiB")));
  const Json log{{"log", saved("log", "@1 = exp(" + repeated("x,", 1 << 19))}};
  EXPECT_THAT([&] { trace(log); }, ThrowsMessage<Error>(HasSubstr("log:1: the instruction is longer")));
  const Json sum{{"model", saved("a.sw", "graph g(x: f32[4]) { return sum(broadcast_to(x, [10**12, 4])) }")}};
  EXPECT_THAT([&] { run_model(sum); }, ThrowsMessage<Error>(HasSubstr("too large to run")));
}

TEST(Limits, ARequestPastOneGetsAnError) {
  const auto holds = [](const std::string& condition, const std::string& more = "") {
    return R"({"op":"holds","condition":")" + condition + "\"" + more + "}";
  };
  for (const auto& [request, cause] : std::vector<std::pair<std::string, std::string>>{
           {holds(numbered("(a{0}+b{0})*", 40) + "1"), "multiplied out"},
           {holds("((a+b)**30*(N**64)**64)**2"), "multiplied out"},
           {holds("max(" + numbered("a{0},", 5000) + ")"), "multiplied out"},
           {holds("N", R"(,"assume":[)" + repeated("\"N\",", 1024) + "\"N\"]"), "1024 assumptions"},
           {holds("N", numbered(",\"k{0}\":0", 1024)), "1024 keys"},
           {"[" + repeated("{},", 1024) + "{}]", "1024 keys and objects"}}) {
    EXPECT_THAT(Json::parse(answer_line(request)).value("error", ""), HasSubstr(cause));
  }
}

TEST(Limits, AModelPastOneIsRefusedBeforeItIsExpanded) {
  onnx::Model calls = model_of("f0");
  for (int level = 0; level < 30; ++level) {
    const std::string next = fmt::format("f{}", level + 1);
    calls.functions.push_back(
        {.body = {fmt::format("f{}", level), {{"x"}}, {{"y"}}, {{next, {"x"}, {"t"}}, {next, {"t"}, {"y"}}}}});
  }
  EXPECT_THAT([&] { onnx::from_bytes(onnx::to_bytes(calls)); }, ThrowsMessage<Error>(HasSubstr("1048576 nodes")));

  onnx::Model nest = model_of("Loop");
  const auto deepen = [&] {
    auto inner = std::make_shared<const onnx::Body>(nest.graph);
    nest.graph.nodes[0].attributes = {{"body", std::move(inner)}};
  };
  for (int level = 0; level < 30; ++level) deepen();
  EXPECT_EQ(onnx::from_bytes(onnx::to_bytes(nest)).graph.nodes[0].op, "Loop");
  deepen();
  EXPECT_THAT([&] { onnx::from_bytes(onnx::to_bytes(nest)); }, ThrowsMessage<Error>(HasSubstr("30 nested graphs")));
}

}  // namespace
}  // namespace stridewise::api
