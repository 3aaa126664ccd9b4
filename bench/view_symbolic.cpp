// Reads reshape requests, one a line, and prints for each its verdict, its condition and our times in microseconds.
// bench/view_symbolic.py makes the requests and times the peer.
#include <chrono>
#include <iostream>

#include <stridewise/algebra/questions.hpp>
#include <stridewise/api/layout_json.hpp>
#include <stridewise/api/oracle.hpp>

namespace stridewise {
namespace {

double median_microseconds(const std::function<void()>& action) {
  std::vector<double> times(101);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    action();
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

api::Json timed(const std::string& line) {
  const api::Json request = api::Json::parse(line);
  api::RequestReader reader(request);
  const Layout<Size> from = reader.layout("layout");
  const Shape<Size> shape = reader.shape("to");
  api::Json answer = api::answer(request);
  // Nothing outlives a query: each declares its symbols afresh, and finds its condition, layout and examples.
  answer["library"] = median_microseconds([&] {
    Facts facts;
    facts.declare(from);
    facts.declare(shape);
    if (ask_reshape(from, shape, facts).verdict == Holds::unknown) throw Error("left open: " + line);
  });
  answer["oracle"] = median_microseconds([&] { api::answer_line(line); });
  return answer;
}

}  // namespace
}  // namespace stridewise

int main() {
  for (std::string line; std::getline(std::cin, line);) std::cout << stridewise::timed(line) << '\n';
}
