// A condition evaluated at 64 small values of its symbols at once, as one bit each.
//
// Round 0 gives each symbol its least value or the next. Up to six symbols that is every combination, so the bits are
// the truth table over "which sizes are 1". Later rounds draw from wider ranges.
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
  /// Whether the samples have every case of the conditions seen so far: there are no facts but the least values, and
  /// each comparison only asks whether one of at most six symbols is at its least.
  [[nodiscard]] bool is_truth_table() const { return truth_table_; }
  /// The sample of `among` with the smallest values. It gives every declared symbol a value too.
  [[nodiscard]] Bindings smallest(Mask among) const;

 private:
  static constexpr std::size_t lanes = 64;
  /// Bit `k` of each lane's number.
  static constexpr std::array<Mask, 6> lane_bits{0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0,
                                                 0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000};
  using Column = std::array<Int, lanes>;

  struct Sampled {
    Atom symbol;
    Column values;
    std::optional<Mask> at_least;  ///< Where it has its least value, if the samples have each case of that.
  };

  const Sampled& symbol(const Atom& atom);
  Column compound(const Atom& atom);
  Column values(const Size& size);
  [[nodiscard]] Column drawn(const SizeRange& range) const;

  const Facts& facts_;
  int round_;
  std::size_t free_symbols_ = 0;
  std::vector<Sampled> symbols_;
  Mask valid_ = ~Mask{0};
  bool checked_facts_ = false;
  bool truth_table_;
};

}  // namespace stridewise
