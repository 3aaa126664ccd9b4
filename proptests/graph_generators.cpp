#include <rapidcheck.h>
#include <stridewise/proptests/graph_generators.hpp>

namespace stridewise {

void fuzz::showValue(const Specimen& specimen, std::ostream& out) { out << listing(specimen.model); }

rc::Gen<fuzz::Specimen> proptests::graphs(Int most_steps) {
  return [most_steps](rc::Random random, int size) {
    const Int steps = std::clamp<Int>(most_steps * size / rc::kNominalSize + 1, 1, most_steps);
    return rc::shrinkable::shrinkRecur(
        fuzz::draw_specimen(random.next(), 0, steps),
        [](const fuzz::Specimen& specimen) { return rc::seq::fromContainer(simplifications(specimen)); });
  };
}

void proptests::assert_preserves_meaning(const fuzz::Rewrite& pass, const fuzz::JudgeOptions& options) {
  const fuzz::Specimen specimen = *graphs();
  const fuzz::Judgement judgement = judge(fuzz::function_pass(pass), specimen.model, options);
  RC_PRE(judgement.outcome != fuzz::Outcome::unknown);
  if (is_fault(judgement.outcome)) {
    RC_FAIL(std::string(name_of(judgement.outcome)) + ": " + judgement.message + "\nafter the pass:\n" +
            fuzz::listing(judgement.result.model));
  }
}

}  // namespace stridewise
