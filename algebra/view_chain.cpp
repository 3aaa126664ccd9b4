#include <stridewise/algebra/compose.hpp>
#include <stridewise/algebra/view_chain.hpp>

namespace stridewise {

void ViewChain::require(const Condition& condition, const std::string& otherwise) {
  const Judgement needed = judge(condition, posed_facts_);
  if (needed.verdict == Holds::never) throw Error(otherwise);
  posed_ = posed_ && needed.condition;
  posed_facts_.assume(needed.condition);
}

void ViewChain::take(const Conditional<Size>& step) {
  require(step.when, "its arguments do not fit the shape " + to_string(inner_.shape));
  inner_ = posed_facts_.simplify(step.layout);
}

void ViewChain::reshape(const Shape<Size>& shape) {
  const Shape<Size> sizes = infer_size(shape, inner_, posed_facts_);
  Condition fits = eq(element_count(sizes), element_count(inner_.shape));
  for (const Size& size : sizes) fits = fits && ge(size, 0);
  require(fits, to_string(sizes) + " never has as many elements as " + to_string(inner_.shape));
  ViewJudgement view = ask_reshape(inner_, sizes, posed_facts_);
  if (view.verdict != Holds::always && !outers_.empty()) {
    shorten();
    view = ask_reshape(inner_, sizes, posed_facts_);
  }
  if (view.verdict != Holds::always) outers_.push_back(inner_);
  inner_ = view.verdict == Holds::always ? view.layout : dense(sizes);
}

void ViewChain::shorten() {
  for (; !outers_.empty(); outers_.pop_back()) {
    try {
      const Layout<Size> finer = refine(coalesce(inner_), outers_.back());
      const ViewJudgement one = ask_compose(std::span(&outers_.back(), 1), finer, posed_facts_);
      if (one.verdict != Holds::always) return;
      inner_ = one.layout;
    } catch (const Undecided&) {  // The stack is still right, only longer.
      return;
    }
  }
}

ViewJudgement ViewChain::judgement() const {
  if (outers_.empty()) return judge(Conditional<Size>{inner_, posed_}, facts_);
  ViewChain shorter = *this;
  shorter.shorten();
  ViewJudgement whole = shorter.outers_.empty() ? ask_reshape(shorter.inner_, inner_.shape, posed_facts_)
                                                : ask_compose(outers_, inner_, posed_facts_);
  if (posed_.is_true()) return whole;
  if (!whole.open) return {judge(posed_ && whole.condition, facts_), whole.layout};
  whole.open->region = posed_ && whole.open->region;
  return {judge(posed_ && whole.condition, *whole.open, facts_), whole.layout};
}

}  // namespace stridewise
