// A condition evaluated at 64 small values of its symbols at once, as one bit each.
//
// Round 0 gives each symbol its least value or the next. Up to six symbols that is every combination, so the bits are
// the truth table over "which sizes are 1". Later rounds draw from wider ranges. A sample is an example, never a proof.
#pragma once

#include <array>
#include <cstdint>

#include <stridewise/algebra/facts.hpp>

namespace stridewise {

class Samples {
 public:
  using Mask = std::uint64_t;

  Samples(const Facts& facts, int round);

  /// Where `condition` holds. Only the bits in `valid()`, taken afterwards, mean anything.
  Mask where(const Condition& condition);
  /// The samples at which the facts hold and nothing has overflowed.
  Mask valid();
  /// The sample of `among` with the smallest values. It gives every declared symbol a value too.
  [[nodiscard]] Bindings smallest(Mask among) const;

 private:
  static constexpr std::size_t lanes = 64;
  using Column = std::array<Int, lanes>;

  struct Sampled {
    Atom symbol;
    Column values;
  };

  const Column& symbol(const Atom& atom);
  Column compound(const Atom& atom);
  Column values(const Size& size);
  [[nodiscard]] Column drawn(const SizeRange& range) const;

  const Facts& facts_;
  int round_;
  std::size_t free_symbols_ = 0;
  std::vector<Sampled> symbols_;
  Mask valid_ = ~Mask{0};
  bool checked_facts_ = false;
};

}  // namespace stridewise
