#include <bit>

#include <stridewise/algebra/samples.hpp>

namespace stridewise {

Samples::Samples(const Facts& facts, int round) : facts_(facts), round_(round), truth_table_(facts.is_plain()) {
  symbols_.reserve(facts.known_.size());
}

Samples::Column Samples::drawn(const SizeRange& range) const {
  const Int spread = round_ == 0 ? 2 : Int{4} << (round_ % 3);
  const Int wanted = range.has_lowest() ? range.lowest : 1 - spread / 2 + (round_ == 0 ? 1 : 0);
  const auto first =
      static_cast<Int>(std::max<Wide>(range.lowest, std::min<Wide>(wanted, Wide{range.highest} - spread + 1)));
  const auto most = static_cast<Int>(std::min<Wide>(spread - 1, Wide{range.highest} - first));
  Column column;
  if (round_ == 0 && free_symbols_ < lane_bits.size()) {
    for (std::size_t lane = 0; lane < lanes; ++lane)
      column[lane] = first + (static_cast<Int>(lane >> free_symbols_) & most);
    return column;
  }
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::size_t bits = hash_combine(hash_combine(lane, free_symbols_), round_ + lanes) >> 40U;
    column[lane] = first + std::min(most, lane == 0 ? 0 : static_cast<Int>(bits) & (spread - 1));
  }
  return column;
}

const Samples::Sampled& Samples::symbol(const Atom& atom) {
  const auto found = std::ranges::find(symbols_, atom, &Sampled::symbol);
  if (found != symbols_.end()) return *found;
  const Facts::Known* known = facts_.find(atom);
  if (known == nullptr || !known->definition) {
    const SizeRange range = known != nullptr ? known->range : SizeRange{};
    Sampled& sampled = symbols_.emplace_back(Sampled{atom, drawn(range)});
    const bool two_cases = range.has_lowest() && !range.only();
    if (round_ == 0 && free_symbols_ < lane_bits.size() && two_cases) sampled.at_least = ~lane_bits[free_symbols_];
    ++free_symbols_;
    return sampled;
  }
  const Column column = values(*known->definition);
  for (std::size_t lane = 0; lane < lanes; ++lane) valid_ &= ~(Mask{column[lane] < known->declared_least} << lane);
  return symbols_.emplace_back(Sampled{atom, column});
}

Samples::Column Samples::compound(const Atom& atom) {
  if (atom.kind() == Atom::Kind::lookup) {
    valid_ = 0;
    return {};
  }
  Column a = values(atom.operands()[0]);
  const Column b = values(atom.operands()[1]);
  const Mask first = where(atom.condition());
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    Int& value = a[lane];
    switch (atom.kind()) {
      case Atom::Kind::quotient:
        if (value == std::numeric_limits<Int>::min()) valid_ &= ~(Mask{1} << lane);
        value = floor_div(std::max(value, -SizeRange::infinity), b[lane]);
        break;
      case Atom::Kind::remainder: value = floor_mod(value, b[lane]); break;
      case Atom::Kind::minimum: value = std::min(value, b[lane]); break;
      case Atom::Kind::maximum: value = std::max(value, b[lane]); break;
      default: value = (first >> lane & 1U) != 0 ? value : b[lane];
    }
  }
  return a;
}

Samples::Column Samples::values(const Size& size) {
  Column sum;
  sum.fill(size.constant_term());
  const auto combine = [this](Column& into, const Column& other, const auto& overflows) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (overflows(into[lane], other[lane], &into[lane])) [[unlikely]] {
        valid_ &= ~(Mask{1} << lane);
      }
    }
  };
  const auto add = [](Int a, Int b, Int* result) { return __builtin_add_overflow(a, b, result); };
  const auto multiply = [](Int a, Int b, Int* result) { return __builtin_mul_overflow(a, b, result); };
  for (const Monomial& monomial : size.monomials()) {
    Column term;
    term.fill(monomial.coefficient);
    for (const Atom& atom : monomial.factors) {
      if (atom.kind() == Atom::Kind::symbol) {
        combine(term, symbol(atom).values, multiply);
      } else {
        combine(term, compound(atom), multiply);
      }
    }
    combine(sum, term, add);
  }
  return sum;
}

Samples::Mask Samples::where(const Condition& condition) {
  const Condition::Kind kind = condition.kind();
  Mask mask = kind == Condition::Kind::all ? ~Mask{0} : 0;
  if (!condition.is_comparison()) {
    for (const Condition& part : condition.parts()) {
      mask = kind == Condition::Kind::all ? mask & where(part) : mask | where(part);
    }
    return mask;
  }
  if (const Atom* lone = lone_symbol(condition.size()); lone != nullptr && kind != Condition::Kind::nonnegative) {
    const Sampled& sampled = symbol(*lone);  // Its coefficient is 1.
    if (sampled.at_least && sampled.values[0] == -Wide{condition.size().constant_term()}) {
      return kind == Condition::Kind::zero ? *sampled.at_least : ~*sampled.at_least;
    }
  }
  truth_table_ = false;
  const Column column = values(condition.size());
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    mask |= Mask{kind == Condition::Kind::nonnegative ? column[lane] >= 0 : column[lane] == 0} << lane;
  }
  return kind == Condition::Kind::nonzero ? ~mask : mask;
}

Samples::Mask Samples::valid() {
  if (!std::exchange(checked_facts_, true)) {
    const Mask assumed = where(facts_.assumed_);
    valid_ &= assumed;
  }
  return valid_;
}

Bindings Samples::smallest(Mask among) const {
  if (symbols_.size() < lane_bits.size() && round_ == 0 && truth_table_)
    among &= (Mask{1} << (1U << symbols_.size())) - 1;
  int best = 0;
  Wide least = -1;
  for (; among != 0; among &= among - 1) {
    const int lane = std::countr_zero(among);
    Wide total = 0;
    for (const Sampled& sampled : symbols_) total += std::max<Wide>(sampled.values[lane], -Wide{sampled.values[lane]});
    if (least < 0 || total < least) {
      least = total;
      best = lane;
    }
  }
  Bindings sizes = facts_.completed({});
  for (const Sampled& sampled : symbols_) {
    if (Facts::hidden_number(sampled.symbol) < 0) sizes[sampled.symbol.name()] = sampled.values[best];
  }
  return sizes;
}

}  // namespace stridewise
