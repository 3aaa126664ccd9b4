// Times calls of the C++ and C interfaces, for bench/calls.py. Each line in is {"call", "request", "seconds"}, and each
// line out has the "answer" and the "times" of one call, in as many turns as those seconds allow.
#include <chrono>
#include <iostream>
#include <map>

#include <stridewise/algebra/questions.hpp>
#include <stridewise/algebra/reshape.hpp>
#include <stridewise/api/c/oracle.h>
#include <stridewise/api/einsum.hpp>
#include <stridewise/api/fuzz.hpp>
#include <stridewise/api/inspect.hpp>
#include <stridewise/api/layout_json.hpp>
#include <stridewise/api/model_plans.hpp>
#include <stridewise/api/optimize.hpp>
#include <stridewise/api/oracle.hpp>
#include <stridewise/api/plans.hpp>
#include <stridewise/api/runs.hpp>
#include <stridewise/api/trace.hpp>
#include <stridewise/api/verify.hpp>

namespace stridewise {
namespace {

using api::Json;
using api::Report;
using Clock = std::chrono::steady_clock;

constexpr double shortest_turn = 2e-4;
constexpr std::size_t fewest_turns = 2;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

struct Timer {
  double seconds;
  std::vector<double> times;

  /// A turn repeats a short call, so that reading the clock does not count.
  void operator()(const std::function<void()>& call) {
    const Clock::time_point begin = Clock::now();
    for (int repeats = 1; times.size() < fewest_turns || seconds_since(begin) < seconds;) {
      const Clock::time_point start = Clock::now();
      for (int left = repeats; left > 0; --left) call();
      const double turn = seconds_since(start);
      if (turn >= shortest_turn) times.push_back(turn / repeats);
      if (turn < shortest_turn) repeats *= 2;
    }
  }
};

Layout<Int> constant_layout(const Json& request, const Json& layout) {
  return evaluate(api::RequestReader(request).layout(layout, "a layout"), {});
}

Json constant_reshape(const Json& request, Timer& time) {
  const Layout<Int> from = constant_layout(request, request["layout"]);
  const Shape<Int> to(request["to"].get<std::vector<Int>>());
  Conditional<Int> view;
  time([&] { view = reshape(from, to); });
  return api::integers_json(view.value().strides);
}

Json constant_reshape_in_c(const Json& request, Timer& time) {
  const Layout<Int> given = constant_layout(request, request["layout"]);
  const std::vector<Int> to = request["to"];
  stridewise_layout from{};
  stridewise_layout view{};
  stridewise_make(static_cast<int>(given.rank()), given.shape.begin(), given.strides.begin(), 0, &from);
  time([&] { stridewise_reshape(&from, static_cast<int>(to.size()), to.data(), &view); });
  return api::integers_json(std::span(view.strides).first(static_cast<std::size_t>(view.rank)));
}

Json symbolic_reshape(const Json& request, Timer& time) {
  api::RequestReader reader(request);
  const Layout<Size> from = reader.layout("layout");
  const Shape<Size> to = reader.shape("to");
  Condition condition;
  // Nothing outlives a query: each declares its symbols afresh, and finds its condition, layout and examples.
  time([&] {
    Facts facts;
    facts.declare(from);
    facts.declare(to);
    condition = ask_reshape(from, to, facts).condition;
  });
  return {{"condition", api::condition_text(condition)}};
}

Json oracle_in_c(const Json& request, Timer& time) {
  const std::string line = request.dump();
  std::shared_ptr<char> answer;
  time([&] { answer.reset(stridewise_answer(line.c_str()), stridewise_free); });
  return Json::parse(answer.get());
}

/// The request has each operand's layout, and in "values" what lies in its memory. The plan is made beforehand.
Json einsum(const Json& request, Timer& time) {
  api::EinsumKind kind{.equation = request["einsum"], .alignment = sizeof(float)};
  for (const Json& layout : request["operands"]) kind.inputs.push_back(constant_layout(request, layout));
  const std::vector<std::vector<float>> values = request["values"];
  std::vector<const std::byte*> inputs;
  inputs.reserve(values.size());
  for (const std::vector<float>& memory : values) inputs.push_back(std::as_bytes(std::span(memory)).data());
  const api::Einsum planned(kind);
  std::vector<float> result(static_cast<std::size_t>(element_count(planned.output().shape)));
  time([&] { planned.run(inputs, reinterpret_cast<std::byte*>(result.data())); });
  return result;
}

using Call = std::function<Json(const Json&, Timer&)>;

Call reported(Report (*command)(const Json&)) {
  return [command](const Json& request, Timer& time) {
    Report report;
    time([&] { report = command(request); });
    return report.value;
  };
}

const std::map<std::string, Call> calls{
    {"reshape", constant_reshape},
    {"stridewise_reshape", constant_reshape_in_c},
    {"ask_reshape", symbolic_reshape},
    {"stridewise_answer", oracle_in_c},
    {"einsum", einsum},
    {"verify", reported(api::verify)},
    {"prove", reported([](const Json& request) { return api::prove(request); })},
    {"trace", reported(api::trace)},
    {"inspect", reported(api::inspect)},
    {"optimize", reported(api::optimize)},
    {"fuzz", reported([](const Json& request) { return api::fuzz(request); })},
    {"plan", reported(api::plan)},
    {"lower_model", reported(api::lower_model)},
    {"check_gemm", reported(api::check_gemm)},
    {"run", reported(api::run)},
};

}  // namespace
}  // namespace stridewise

int main() {
  using namespace stridewise;
  for (std::string line; std::getline(std::cin, line);) {
    const Json asked = Json::parse(line);
    Timer timer{asked["seconds"]};
    const Json answer = calls.at(asked["call"])(asked["request"], timer);
    std::cout << Json{{"answer", answer}, {"times", timer.times}} << '\n' << std::flush;
  }
}
