// Chooses the sizes at which to look for a counterexample.
#pragma once

#include <random>

#include <stridewise/verifier/cases.hpp>
#include <stridewise/verifier/replay.hpp>

namespace stridewise {

class Search {
 public:
  /// `replay` at some sizes with some kinds of input. With no kinds it is `admits`.
  using Replayer = std::function<Replay(const Bindings&, int kinds)>;

  Search(Solver& solver, const Problem& problem);
  Search(Solver& solver, const Problem& problem, Replayer replayer)
      : solver_(solver), problem_(problem), replay_(std::move(replayer)), symbols_(problem.symbols()) {}

  /// Sizes at which the assumptions hold and BEFORE is defined. Throws Error if it is proved that there are none.
  std::optional<Bindings> example();

  /// Tries ones, equal sizes, distinct sizes and a few random ones.
  std::optional<Counterexample> among_small_sizes();
  /// Tries each of `wanted`, or sizes like it where it does not satisfy what is given.
  std::optional<Counterexample> near(std::span<const Bindings> wanted, int kinds);
  /// Tries the models of the claims that a proof left open.
  std::optional<Counterexample> among(std::span<const std::pair<Case, Condition>> doubts);
  /// Tries more and larger sizes, those just past the graphs' own constants too, with every kind of input.
  std::optional<Counterexample> widely();

  /// Lowers one symbol at a time, and then tries the smallest sizes of all in order of their sum.
  Counterexample shrunk(Counterexample found);

  /// Sizes that satisfy what is given, drawn around `typical`.
  std::vector<Bindings> draw(std::size_t count, Int typical);
  /// The integers in the graphs' arguments and the assumptions, above 1.
  [[nodiscard]] std::vector<Int> constants() const;

  /// Whether any values of the two graphs were compared.
  [[nodiscard]] bool compared() const { return compared_; }

 private:
  std::optional<Counterexample> at(const Bindings& sizes, int kinds);
  std::optional<Counterexample> least_below(const Bindings& limit);
  std::optional<Bindings> repaired(const Bindings& wanted);
  [[nodiscard]] Bindings restricted(const Bindings& values) const;
  [[nodiscard]] Bindings each(const std::function<Int(const std::string&)>& value) const;
  [[nodiscard]] bool fits(const Bindings& sizes) const;

  Solver& solver_;
  const Problem& problem_;
  Replayer replay_;
  Symbols symbols_;
  std::mt19937_64 random_{1};
  std::map<Bindings, int> tried_;
  bool compared_ = false;
};

}  // namespace stridewise
