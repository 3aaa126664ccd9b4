// Times the verifier beside the direct encoding of index maps, with div and mod, on the same Z3.
#include <algorithm>
#include <chrono>
#include <cmath>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <stridewise/proptests/reshuffle.hpp>
#include <stridewise/verifier/verify.hpp>
#include <z3++.h>

namespace stridewise {
namespace {

using proptests::Reshuffle;
using proptests::Shuffle;

constexpr unsigned limit_ms = 3000;
constexpr int one_wrong_in = 8;

class DirectEncoding {
 public:
  z3::check_result differ(const Reshuffle& pair) {
    z3::solver solver(context_);
    z3::params parameters(context_);
    parameters.set("timeout", limit_ms);
    solver.set(parameters);
    for (int factor = 0; factor < pair.factors; ++factor) solver.add(extent({factor}) >= 1);
    z3::expr position = context_.int_val(0);
    for (int axis = 0; const std::vector<int>& group : pair.after.back().shape) {
      const z3::expr index = context_.int_const(fmt::format("i{}", axis++).c_str());
      solver.add(0 <= index && index < extent(group));
      position = position * extent(group) + index;
    }
    solver.add(source(pair.before, position) != source(pair.after, position));
    return solver.check();
  }

 private:
  z3::expr extent(const std::vector<int>& group) {
    z3::expr product = context_.int_val(1);
    for (const int factor : group) product = product * context_.int_const(fmt::format("n{}", factor).c_str());
    return product;
  }

  /// The flat position in the input that a flat position of the result reads.
  z3::expr source(const std::vector<Shuffle>& chain, z3::expr position) {
    for (auto step = chain.rbegin(); step != chain.rend(); ++step) {
      if (std::ranges::is_sorted(step->axes)) continue;
      std::vector<z3::expr> index(step->axes.size(), position);
      for (auto axis = step->axes.rbegin(); axis != step->axes.rend(); ++axis) {
        index[*axis] = std::next(axis) == step->axes.rend() ? position : z3::mod(position, extent(step->shape[*axis]));
        position = position / extent(step->shape[*axis]);
      }
      position = context_.int_val(0);
      for (std::size_t axis = 0; axis < index.size(); ++axis)
        position = position * extent(step->shape[axis]) + index[axis];
    }
    return position;
  }

  z3::context context_;
};

double milliseconds(const auto& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

int run(int count, std::uint64_t seed) {
  // Each side makes its Z3 context once, outside the timing.
  DirectEncoding direct;
  thread_solver().check(ge(Size::symbol("A"), 1));
  std::mt19937_64 random(seed);
  std::vector<double> ours;
  double log_ratio = 0;
  int decided = 0;
  int peer_decided = 0;
  fmt::print("{:>7} {:>6}  {:<8} {:>8}  {:<8} {:>9}\n", "factors", "rounds", "ours", "ms", "div/mod", "ms");
  for (int number = 1; number <= count; ++number) {
    const auto factors = static_cast<int>(3 + random() % 5);
    const auto rounds = static_cast<int>(1 + random() % 4);
    const bool wrong = number % one_wrong_in == 0;
    const Reshuffle pair = proptests::draw_reshuffle(random, factors, rounds, wrong);
    Verdict::Kind kind{};
    ours.push_back(milliseconds([&] { kind = verify(as_graph(pair, pair.before), as_graph(pair, pair.after)).kind; }));
    z3::check_result result = z3::unknown;
    const double theirs = std::min<double>(milliseconds([&] { result = direct.differ(pair); }), limit_ms);
    decided += kind == (wrong ? Verdict::Kind::refuted : Verdict::Kind::proved) ? 1 : 0;
    peer_decided += result != z3::unknown ? 1 : 0;
    log_ratio += std::log(theirs / ours.back());
    constexpr std::array words{"proved", "refuted", "unknown"};
    fmt::print("{:>7} {:>6}  {:<8} {:>8.3f}  {:<8} {:>9.1f}\n", factors, rounds,
               words.at(static_cast<std::size_t>(kind)), ours.back(), words.at(result), theirs);
  }
  fmt::print("decided rightly: ours {0} of {2}, div/mod {1} of {2}; our median {3:.3f} ms, our slowest {4:.1f} ms\n",
             decided, peer_decided, count, median(ours), std::ranges::max(ours));
  fmt::print("{{\"ratio\": {:.1f}}}\n", std::exp(log_ratio / count));
  return decided == count ? 0 : 1;
}

}  // namespace
}  // namespace stridewise

int main(int argc, char** argv) {
  CLI::App app("Times the verifier beside the direct div/mod encoding.");
  bool quick = false;
  std::uint64_t seed = 1;
  app.add_flag("--quick", quick, "16 pairs, not 64");
  app.add_option("--seed", seed, "Redraws the pairs");
  CLI11_PARSE(app, argc, argv);
  return stridewise::run(quick ? 16 : 64, seed);
}
