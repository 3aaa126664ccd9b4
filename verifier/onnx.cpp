#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/assumptions.hpp>
#include <stridewise/verifier/model.hpp>
#include <stridewise/verifier/onnx.hpp>

namespace stridewise {
namespace {

using Clock = Solver::Clock;
using Kind = Verdict::Kind;

constexpr std::size_t max_empty_symbols = 10;
/// The part of the time limit for each trial of an empty size.
constexpr int trial_share = 10;

bool has_tokens(const OnnxVerdict& pair) {
  return std::ranges::any_of(pair.before.nodes(), onnx::is_token) ||
         std::ranges::any_of(pair.after.nodes(), onnx::is_token);
}

/// The shape of an unknown op's result is made up, or else declared and perhaps stale.
bool rests_on_unknown_shapes(const OnnxVerdict& pair, bool declared) {
  const Counterexample& found = *pair.verdict.counterexample;
  if (declared) return true;
  return found.kind == Counterexample::Kind::shape && pair.before.outputs.size() == pair.after.outputs.size() &&
         (onnx::is_token(pair.before[pair.before.outputs[found.output]]) ||
          onnx::is_token(pair.after[pair.after.outputs[found.output]]));
}

bool same_defaults(const Graph& before, const Graph& after) {
  return std::ranges::all_of(before.defaults, [&](const auto& entry) {
    const auto twin = after.defaults.find(entry.first);
    if (twin == after.defaults.end())
      return std::ranges::none_of(after.inputs, [&](NodeId id) { return after[id].name == entry.first; });
    return entry.second->shape == twin->second->shape && std::ranges::equal(entry.second->bytes, twin->second->bytes);
  });
}

bool is_never_defined(const Graph& graph, std::span<const Condition> assumptions) {
  return thread_solver().proves(Problem(thread_solver(), graph, graph, assumptions, false).given(), false);
}

void add_new(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
}

/// Makes `whole` speak of `part` too.
void join(OnnxVerdict& whole, OnnxVerdict part) {
  Verdict& verdict = whole.verdict;
  if (part.verdict.kind != Kind::proved) {
    if (verdict.kind == Kind::proved || part.verdict.kind == Kind::refuted) whole = std::move(part);
    return;
  }
  verdict.exactness = std::max(verdict.exactness, part.verdict.exactness);
  add_new(verdict.assumptions, part.verdict.assumptions);
  add_new(verdict.roundings, part.verdict.roundings);
  verdict.obligations.insert(verdict.obligations.end(), part.verdict.obligations.begin(),
                             part.verdict.obligations.end());
  if (part.verdict.for_all_weights == false) verdict.for_all_weights = false;
}

class Pair {
 public:
  Pair(const onnx::Model& before, const onnx::Model& after, const OnnxOptions& options)
      : before_(before), after_(after), options_(options), deadline_(Clock::now() + options.verify.timeout) {
    reading_.assumptions = options.verify.assumptions;
  }

  OnnxVerdict verify() {
    OnnxVerdict result = as_read(reading_, reading_, time_left());
    if (result.verdict.kind == Kind::unknown && has_tokens(result))
      retry(result, &onnx::ReadOptions::trust_declared_shapes);
    if (result.verdict.kind != Kind::proved && options_.allow_gelu_tanh) {
      retry(result, &onnx::ReadOptions::erf_as_tanh);
      result.verdict.exactness = std::max(result.verdict.exactness, Exactness::reals);
    }
    if (result.verdict.kind == Kind::proved && !same_defaults(result.before, result.after)) {
      onnx::ReadOptions left_out = reading_;
      left_out.defaults_are_constants = true;
      OnnxVerdict part = as_read(left_out, left_out, time_left());
      if (part.verdict.counterexample)
        part.verdict.counterexample->reason += " where the inputs with defaults are left out";
      join(result, std::move(part));
    }
    if (result.verdict.kind == Kind::proved && options_.verify.allow_empty) {
      prove_empty(result);
    } else if (result.verdict.kind == Kind::proved && options_.try_empty) {
      for (const std::string& symbol : result.before.sizes) {
        std::optional<OnnxVerdict> trial = with_zeros(result, {{symbol, 0}}, options_.verify.timeout / trial_share);
        if (trial && trial->verdict.kind == Kind::refuted) result.when_empty.push_back(std::move(*trial));
      }
    }
    return result;
  }

 private:
  [[nodiscard]] std::chrono::milliseconds time_left() const {
    return std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
  }

  void decide(OnnxVerdict& pair, const std::vector<Condition>& assumptions, std::chrono::milliseconds time) const {
    VerifyOptions options = options_.verify;
    options.assumptions = assumptions;
    options.allow_empty = false;
    options.timeout = time;
    pair.verdict = verify_model(pair.before, pair.after, options);
    if (pair.verdict.counterexample && rests_on_unknown_shapes(pair, reading_.trust_declared_shapes)) {
      const Problem problem(thread_solver(), pair.before, pair.after, assumptions, false);
      pair.verdict = {.reason = left_open(problem, "the shapes of some results are not known", false)};
    }
  }

  [[nodiscard]] OnnxVerdict as_read(const onnx::ReadOptions& first, const onnx::ReadOptions& second,
                                    std::chrono::milliseconds time) const {
    OnnxVerdict pair{{}, onnx::to_graph(before_, first), onnx::to_graph(after_, second)};
    // Time for the reading that may follow.
    const bool again =
        (has_tokens(pair) && !first.trust_declared_shapes) || (options_.allow_gelu_tanh && !first.erf_as_tanh);
    decide(pair, first.assumptions, again ? time / 2 : time);
    return pair;
  }

  /// From here on the models are read with the flag.
  void retry(OnnxVerdict& result, bool onnx::ReadOptions::* flag) {
    reading_.*flag = true;
    result = as_read(reading_, reading_, time_left());
  }

  /// Nothing if BEFORE is not defined there.
  [[nodiscard]] std::optional<OnnxVerdict> with_zeros(const OnnxVerdict& whole, const Bindings& zeros,
                                                      std::chrono::milliseconds time) const {
    const Substitution at(zeros.begin(), zeros.end());
    onnx::ReadOptions first = reading_;
    first.fixed = zeros;
    for (Condition& assumption : first.assumptions) assumption = substitute(assumption, at);
    if (all(first.assumptions).is_false()) return std::nullopt;
    onnx::ReadOptions second = first;
    first.must_be_defined = true;
    for (const NodeId id : whole.after.inputs) {
      const Node& input = whole.after[id];
      const Node& twin = whole.before[*std::ranges::find(whole.before.inputs, input.name,
                                                         [&](NodeId other) { return whole.before[other].name; })];
      for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
        const Atom* own = input.shape[axis].atom();
        if (own != nullptr && substitute(twin.shape[axis], at) == 0) second.fixed[own->name()] = 0;
      }
    }
    OnnxVerdict pair;
    try {
      pair.before = onnx::to_graph(before_, first);
    } catch (const Error&) {
      return std::nullopt;
    }
    try {
      pair.after = onnx::to_graph(after_, second);
      decide(pair, first.assumptions, time);
    } catch (const std::runtime_error& error) {
      if (is_never_defined(pair.before, first.assumptions)) return std::nullopt;
      pair.verdict.reason = error.what();
    }
    if (pair.verdict.counterexample) pair.verdict.counterexample->sizes.insert(zeros.begin(), zeros.end());
    if (pair.verdict.kind == Kind::unknown)
      pair.verdict.reason =
          fmt::format("with {} at 0: {}", fmt::join(std::views::keys(zeros), " and "), pair.verdict.reason);
    return pair;
  }

  void prove_empty(OnnxVerdict& result) const {
    const std::vector<std::string> symbols(result.before.sizes.begin(), result.before.sizes.end());
    if (symbols.size() > max_empty_symbols) {
      result.verdict = {.reason = fmt::format("more than {} symbols may be 0", max_empty_symbols)};
      return;
    }
    const OnnxVerdict whole{{}, result.before, result.after};
    for (std::size_t set = 1; set < std::size_t{1} << symbols.size() && result.verdict.kind != Kind::refuted; ++set) {
      Bindings zeros;
      for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
        if ((set >> symbol & 1U) != 0) zeros[symbols[symbol]] = 0;
      }
      if (std::optional<OnnxVerdict> part = with_zeros(whole, zeros, time_left())) join(result, std::move(*part));
    }
    for (const std::string& symbol : symbols)
      std::ranges::replace(result.verdict.assumptions, to_string(ge(Size::symbol(symbol), 1)),
                           to_string(ge(Size::symbol(symbol), 0)));
  }

  const onnx::Model& before_;
  const onnx::Model& after_;
  const OnnxOptions& options_;
  Clock::time_point deadline_;
  onnx::ReadOptions reading_;
};

}  // namespace

OnnxVerdict verify_onnx(const onnx::Model& before, const onnx::Model& after, const OnnxOptions& options) {
  return Pair(before, after, options).verify();
}

}  // namespace stridewise
