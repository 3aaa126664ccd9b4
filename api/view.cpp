// The `view` op: a chain of steps, judged one by one and as a whole.
#include <fmt/core.h>
#include <stridewise/algebra/compose.hpp>
#include <stridewise/algebra/view_chain.hpp>
#include <stridewise/api/layout_answers.hpp>
#include <stridewise/api/view_steps.hpp>
#include <stridewise/verifier/views.hpp>

namespace stridewise::api {
namespace {

constexpr Int most_addresses_listed = 256;

/// Runs the steps as an array library would. Each is judged given that those before it were views, or, after one that
/// never is, on the copy.
class StepByStep {
 public:
  StepByStep(Layout<Size> layout, Facts facts) : layout_(std::move(layout)), facts_(std::move(facts)) {}

  /// `before` is the chain without this step, which fits it.
  Json take(const ViewStep& step, const ViewChain& before, const Facts& facts) {
    try {
      return take(step);
    } catch (const Error&) {  // It fits only at sizes at which an earlier step copies.
      layout_ = dense(before.current().shape);
      facts_ = facts.with(before.posed());
      all_views = false;
      return take(step);
    }
  }

  Condition all_views;
  std::vector<Bindings> failures;

 private:
  Json take(const ViewStep& step) {
    ViewJudgement view;
    Reason reason;
    Layout<Size> copy;
    if (step.view) {
      const Conditional<Size> result = step.view(layout_);
      view = judge(result, facts_);
      copy = dense(result.layout.shape);
      reason = [&](const Bindings& at) {
        return "its arguments do not fit the shape " + to_string(evaluate(layout_.shape, at));
      };
    } else {
      copy = dense(infer_size(step.new_shape(layout_.shape), layout_, facts_));
      view = ask_reshape(layout_, copy.shape, facts_);
      reason = [&](const Bindings& at) { return why_no_reshape(layout_, copy.shape, at); };
    }
    if (copy.rank() > max_layout_rank) throw Error(fmt::format("the rank is above the limit of {}", max_layout_rank));
    settle(view, facts_);
    Json report{{"step", step.text}};
    report.update(judgement_json(view, facts_, reason));
    const bool copies = view.verdict == Holds::never;
    if (copies && step.view) throw Error("its arguments fit the layout at no sizes");
    if (!copies) facts_.assume(view.condition);
    layout_ = copies ? facts_.simplify(copy) : view.layout;
    report["layout"] = layout_json(layout_, facts_);
    if (view.fails_at) failures.push_back(*view.fails_at);
    all_views = all_views && view.condition;
    return report;
  }

  Layout<Size> layout_;
  Facts facts_;
};

void extend(ViewChain& chain, const ViewStep& step) {
  if (step.view) return chain.take(step.view(chain.current()));
  chain.reshape(step.new_shape(chain.current().shape));
}

bool has_no_view(const ViewChain& chain, const Bindings& sizes) {
  std::vector<Layout<Int>> outers;
  for (const Layout<Size>& outer : chain.outers()) outers.push_back(evaluate(outer, sizes));
  return !evaluate(chain.posed(), sizes) || !compose(outers, evaluate(chain.current(), sizes)).when;
}

/// The properties of such a layout are too long to be of use unasked.
bool has_cases(const Layout<Size>& layout) {
  bool found = false;
  for (const Size& stride : layout.strides) {
    for_each_atom(stride, [&](const Atom& atom) { found = found || atom.kind() == Atom::Kind::select; });
  }
  return found;
}

/// The addresses in order, and what `describe` and `overlap` say.
void add_properties(Json& answer, const Layout<Size>& layout, const Facts& facts) {
  try {
    answer["description"] = description_json(layout, facts);
    answer["overlap"] = overlap_json(layout, std::nullopt, facts);
  } catch (const Undecided& open) {
    answer["overlap"] = {{"verdict", "unknown"}, {"reason", open.what()}};
  }
  const std::optional<Layout<Int>> fixed = constant(layout);
  if (!fixed || element_count(fixed->shape) > most_addresses_listed) return;
  Json& addresses = answer["addresses"] = Json::array();
  for (Int position = 0; position < element_count(fixed->shape); ++position) {
    addresses.push_back(address_at(*fixed, position));
  }
}

}  // namespace

Json answer_view(const Json& request) {
  RequestReader reader(request);
  const Layout<Size> start = reader.layout("layout");
  std::vector<ViewStep> steps;
  for (const Json& text : reader.field("steps")) {
    if (!text.is_string()) throw Error("steps: expected a list of strings");
    read_view_steps(text.get_ref<const std::string&>(), reader, steps);
  }
  const Facts facts = reader.facts();
  settled(judge(true, facts), facts);  // A contradiction is no fault of the first step.

  StepByStep eager(start, facts);
  ViewChain chain(start, facts);
  Json reports = Json::array();
  for (const ViewStep& step : steps) {
    try {
      const ViewChain before = chain;
      extend(chain, step);
      reports.push_back(eager.take(step, before, facts));
    } catch (const Error& error) {
      throw Error(fmt::format("step {}, {:.80}: {}", &step - steps.data() + 1, step.text, error.what()));
    }
  }

  ViewJudgement whole = chain.judgement();
  if (whole.open) whole = {judge(whole.condition || eager.all_views, *whole.open, facts), whole.layout};
  settle(whole, facts);
  for (const Bindings& sizes : eager.failures) {
    if (whole.open && !whole.fails_at && has_no_view(chain, sizes)) whole.fails_at = sizes;
  }
  Json answer = view_json(whole, facts, [&](const Bindings& at) {
    if (!evaluate(chain.posed(), at)) return std::string("the arguments of a step do not fit these sizes");
    return why_no_composition(chain.outers(), chain.current(), at);
  });
  answer["start"] = layout_json(start, facts);
  answer["steps"] = std::move(reports);
  if ((whole.verdict == Holds::always || whole.verdict == Holds::when) && !has_cases(whole.layout)) {
    add_properties(answer, whole.layout, facts.with(whole.condition));
  }
  return answer;
}

}  // namespace stridewise::api
