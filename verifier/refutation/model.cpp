#include <stridewise/verifier/refutation/model.hpp>
#include <stridewise/verifier/search.hpp>

namespace stridewise {

Refutation refute_model(Solver& solver, const Problem& problem, const Lead& lead) {
  Search search(solver, problem);
  std::optional<Counterexample> found;
  try {
    found = search.among_small_sizes();
    if (!found) found = search.among(lead.doubts);
    if (!found) found = search.widely();
  } catch (const Undecided&) {
    return {std::nullopt, search.compared()};
  }
  if (found) found = search.shrunk(std::move(*found));
  return {std::move(found), search.compared()};
}

std::optional<Bindings> model_example(Solver& solver, const Problem& problem) {
  return Search(solver, problem).example();
}

}  // namespace stridewise
