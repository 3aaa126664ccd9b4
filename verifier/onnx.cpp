#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <stridewise/graph/ops/op.hpp>
#include <stridewise/verifier/assumptions.hpp>
#include <stridewise/verifier/model.hpp>
#include <stridewise/verifier/model/callers.hpp>
#include <stridewise/verifier/model/twin_inputs.hpp>
#include <stridewise/verifier/onnx.hpp>

namespace stridewise {
namespace {

using Clock = Solver::Clock;
using Kind = Verdict::Kind;

constexpr std::size_t max_varied_names = 10;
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

/// Joins the verdict on each set of the names that is not empty. Of too many names it tries each alone, to refute.
void for_each_subset(OnnxVerdict& whole, const std::vector<std::string>& names, std::string_view too_many,
                     const std::function<std::optional<OnnxVerdict>(const std::set<std::string>&)>& verdict_on) {
  const bool few = names.size() <= max_varied_names;
  if (!few) whole.verdict = {.reason = fmt::format("more than {} {}", max_varied_names, too_many)};
  const std::size_t sets = few ? (std::size_t{1} << names.size()) - 1 : max_varied_names;
  for (std::size_t set = 1; set <= sets && whole.verdict.kind != Kind::refuted; ++set) {
    std::set<std::string> chosen;
    for (std::size_t name = 0; name < std::min(names.size(), max_varied_names); ++name) {
      if (few ? (set >> name & 1U) != 0 : name + 1 == set) chosen.insert(names[name]);
    }
    if (std::optional<OnnxVerdict> part = verdict_on(chosen)) join(whole, std::move(*part));
  }
}

class Pair {
 public:
  Pair(const onnx::Model& before, const onnx::Model& after, const OnnxOptions& options, Clock::time_point deadline)
      : before_(before), after_(after), options_(options), deadline_(deadline) {
    reading_.assumptions = options.verify.assumptions;
  }

  OnnxVerdict verify() {
    OnnxVerdict result = as_read();
    if (result.verdict.kind == Kind::unknown && has_tokens(result)) {
      try {
        retry(result, &onnx::ReadOptions::trust_declared_shapes);
      } catch (const Error&) {
        reading_.trust_declared_shapes = false;  // They are stale.
      }
    }
    if (result.verdict.kind != Kind::proved && options_.allow_gelu_tanh) {
      retry(result, &onnx::ReadOptions::erf_as_tanh);
      result.verdict.exactness = std::max(result.verdict.exactness, Exactness::reals);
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

  [[nodiscard]] Graph read_after(const Graph& original, onnx::ReadOptions reading) const {
    reading.original = &original;
    return onnx::to_graph(renamed_ ? *renamed_ : after_, reading);
  }

  OnnxVerdict as_read() {
    OnnxVerdict pair{{}, onnx::to_graph(before_, reading_)};
    renamed_ = model::with_axis_names(after_, pair.before);
    pair.after = read_after(pair.before, reading_);
    // Time for the reading that may follow.
    const bool again =
        (has_tokens(pair) && !reading_.trust_declared_shapes) || (options_.allow_gelu_tanh && !reading_.erf_as_tanh);
    decide(pair, reading_.assumptions, again ? time_left() / 2 : time_left());
    return pair;
  }

  /// From here on the models are read with the flag.
  void retry(OnnxVerdict& result, bool onnx::ReadOptions::* flag) {
    reading_.*flag = true;
    result = as_read();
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
    } catch (const Undecided& limit) {
      return OnnxVerdict{{.reason = limit.what()}};
    }
    try {
      pair.after = read_after(pair.before, second);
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
    const OnnxVerdict whole{{}, result.before, result.after};
    std::vector<std::set<std::string>> undefined;
    for_each_subset(result, symbols, "symbols may be 0", [&](const std::set<std::string>& empty) {
      Bindings zeros;
      for (const std::string& symbol : empty) zeros[symbol] = 0;
      std::optional<OnnxVerdict> part = with_zeros(whole, zeros, time_left());
      const auto is_within = [&](const std::set<std::string>& smaller) {
        return std::ranges::includes(empty, smaller);
      };
      if (!part && std::ranges::none_of(undefined, is_within)) {
        undefined.push_back(empty);
        result.verdict.assumptions.push_back(
            fmt::format("the original side is undefined with {} at 0", fmt::join(empty, " and ")));
      }
      return part;
    });
    for (const std::string& symbol : symbols)
      std::ranges::replace(result.verdict.assumptions, to_string(ge(Size::symbol(symbol), 1)),
                           to_string(ge(Size::symbol(symbol), 0)));
  }

  const onnx::Model& before_;
  const onnx::Model& after_;
  std::optional<onnx::Model> renamed_;
  const OnnxOptions& options_;
  Clock::time_point deadline_;
  onnx::ReadOptions reading_;
};

}  // namespace

OnnxVerdict verify_onnx(const onnx::Model& before, const onnx::Model& after, const OnnxOptions& options) {
  const Clock::time_point deadline = Clock::now() + options.verify.timeout;
  OnnxVerdict result = Pair(before, after, options, deadline).verify();
  if (result.verdict.kind != Kind::proved) return result;
  if (const std::optional<std::string> output = model::retyped_output(before, after); output && has_tokens(result)) {
    result.verdict = {.reason = fmt::format("the output '{}' is declared with another type", *output)};
    return result;
  }
  add_new(result.verdict.assumptions, model::demands_on_callers(before, after));
  const std::vector<std::string> changed = model::changed_defaults(result.before, result.after);
  const auto lost =
      std::ranges::find_if(changed, [&](const std::string& name) { return !result.after.defaults.contains(name); });
  if (lost != changed.end()) {
    result.verdict = {.reason =
                          fmt::format("the input '{}' loses its default, so a call that leaves it out fails", *lost)};
    return result;
  }
  for_each_subset(result, changed, "inputs have other defaults", [&](const std::set<std::string>& left_out) {
    OnnxVerdict part =
        Pair(model::without_inputs(before, left_out), model::without_inputs(after, left_out), options, deadline)
            .verify();
    if (part.verdict.counterexample)
      part.verdict.counterexample->reason += fmt::format(" where the call leaves out {}", fmt::join(left_out, " and "));
    return part;
  });
  return result;
}

}  // namespace stridewise
