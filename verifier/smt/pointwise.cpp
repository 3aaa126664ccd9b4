#include <algorithm>

#include <stridewise/verifier/smt/engine.hpp>
#include <stridewise/verifier/smt/pointwise.hpp>

namespace stridewise {
namespace {

using Kind = Term::Kind;

constexpr std::size_t max_terms = 400;

bool is_leaf(const Term& term) {
  return term.kind == Kind::reduce ||
         (term.kind == Kind::opaque && !term.operands.empty() && term.operands[0]->kind == Kind::block);
}

/// Whether there is more to the term than ring laws see.
bool is_worthwhile(const Term& term, std::size_t& steps) {
  if (is_leaf(term) || ++steps > max_terms) return false;
  const bool ring = term.function <= Function::multiply || term.function == Function::negative;
  return (term.kind == Kind::apply && !ring) || term.type == DType::boolean ||
         std::ranges::any_of(term.operands, [&](const Scalar& operand) { return is_worthwhile(*operand, steps); });
}

/// Floats are reals; integers and truth values are integers within the range of their type.
class Values {
 public:
  struct Value {
    z3::expr value;
    z3::expr defined;
  };

  Values(Encoder& encoder, z3::context& context, const SameLeaf& same_leaf)
      : axioms(context), encode_(encoder), context_(context), same_leaf_(same_leaf) {}

  Value operator()(const Scalar& term) {
    if (const auto found = done_.find(term); found != done_.end()) return found->second;
    return done_.emplace(term, encoded(term)).first->second;
  }

  [[nodiscard]] std::size_t size() const { return done_.size(); }

  z3::expr_vector axioms;

 private:
  z3::sort sort_of(DType type) { return is_float(type) ? context_.real_sort() : context_.int_sort(); }
  z3::expr yes() { return context_.bool_val(true); }
  z3::expr number(DType type, const Rational& value) {
    return is_float(type) ? context_.real_val(value.get_str().c_str()) : context_.int_val(value.get_str().c_str());
  }
  z3::expr truth(const z3::expr& holds) { return z3::ite(holds, context_.int_val(1), context_.int_val(0)); }

  std::pair<z3::expr, z3::expr> least_and_period(DType type) {
    const Rational period = type == DType::boolean ? Rational(2) : Rational(Rational(1) << (8 * info(type).bytes));
    return {number(type, is_signed(type) ? Rational(-period / 2) : Rational(0)), number(type, period)};
  }

  z3::expr wrapped(DType type, const z3::expr& value) {
    if (is_float(type)) return value;
    const auto [least, period] = least_and_period(type);
    return z3::mod(value - least, period) + least;
  }

  /// The same for a value less than one period out of range, which needs no division.
  z3::expr wrapped_once(DType type, const z3::expr& value) {
    if (is_float(type)) return value;
    const auto [least, period] = least_and_period(type);
    return z3::ite(value < least, value + period, z3::ite(value >= least + period, value - period, value));
  }

  /// Python's quotient and remainder. Law division-unique gives the cases nearest 0 without a product.
  std::pair<z3::expr, z3::expr> divided(const z3::expr_vector& operands) {
    const z3::expr a = operands[0];
    const z3::expr b = operands[1];
    const z3::expr quotient = unknown("quotient", context_.int_sort(), operands);
    const z3::expr remainder = unknown("remainder", context_.int_sort(), operands);
    const auto is_remainder = [&](const z3::expr& rest) { return (0 <= rest && rest < b) || (b < rest && rest <= 0); };
    axioms.push_back(
        z3::ite(b == 0, quotient == 0 && remainder == 0, a == b * quotient + remainder && is_remainder(remainder)));
    for (const int times : {-1, 0, 1}) {
      axioms.push_back(z3::implies(is_remainder(a - times * b), quotient == times && remainder == a - times * b));
    }
    return {quotient, remainder};
  }

  /// A function of which only its type is known. Users' names stay out of SMT-LIB.
  z3::expr unknown(const std::string& name, const z3::sort& sort, const z3::expr_vector& operands) {
    z3::sort_vector domain(context_);
    std::string key = name + "/" + sort.name().str();
    for (const z3::expr& operand : operands) {
      domain.push_back(operand.get_sort());
      key += operand.is_int() ? 'i' : 'r';
    }
    const std::size_t position = functions_.emplace(key, functions_.size()).first->second;
    return context_.function(("f" + std::to_string(position)).c_str(), domain, sort)(operands);
  }

  z3::expr unknown(const std::string& name, DType type, const z3::expr_vector& operands) {
    z3::expr value = unknown(name + ":" + std::string(info(type).name), sort_of(type), operands);
    if (!is_float(type)) {
      const auto [least, period] = least_and_period(type);
      axioms.push_back(least <= value && value < least + period);
    }
    return value;
  }

  Value encoded(const Scalar& term) {
    z3::expr_vector operands(context_);
    if (is_leaf(*term)) {
      const auto twin = std::ranges::find_if(leaves_, [&](const Scalar& leaf) { return same_leaf_(leaf, term); });
      const std::string name = "leaf " + std::to_string(twin - leaves_.begin());
      if (twin == leaves_.end()) leaves_.push_back(term);
      return {unknown(name, term->type, operands),
              term->partial ? unknown(name, context_.bool_sort(), operands) : yes()};
    }
    switch (term->kind) {
      case Kind::constant: return {number(term->type, *term->number), yes()};
      case Kind::size: {
        const z3::expr value = encode_(term->index[0]);
        if (term->type == DType::boolean) return {truth(value != 0), yes()};
        if (term->type != DType::i64)
          return {is_float(term->type) ? z3::to_real(value) : wrapped(term->type, value), yes()};
        // Sizes fit 64 bits wherever they are evaluated.
        const auto [least, period] = least_and_period(DType::i64);
        return {value, least <= value && value < least + period};
      }
      case Kind::read: {
        for (const Size& position : term->index) operands.push_back(encode_(position));
        const std::string name = "read " + term->name;
        return {unknown(name, term->type, operands),
                term->partial ? unknown(name, context_.bool_sort(), operands) : yes()};
      }
      case Kind::choice: return chosen(encode_(term->condition), yes(), term->operands[0], term->operands[1]);
      default: break;
    }
    if (term->kind == Kind::apply && term->function == Function::where) {
      const Value condition = (*this)(term->operands[0]);
      return chosen(condition.value != 0, condition.defined, term->operands[1], term->operands[2]);
    }
    z3::expr defined = yes();
    for (const Scalar& operand : term->operands) {
      const Value value = (*this)(operand);
      operands.push_back(value.value);
      defined = defined && value.defined;
    }
    if (term->kind == Kind::opaque) return {unknown("call " + term->name, term->type, operands), defined};
    return {applied(*term, operands), defined && domain(*term, operands)};
  }

  Value chosen(const z3::expr& condition, const z3::expr& defined, const Scalar& if_true, const Scalar& if_false) {
    const Value a = (*this)(if_true);
    const Value b = (*this)(if_false);
    return {z3::ite(condition, a.value, b.value), defined && z3::ite(condition, a.defined, b.defined)};
  }

  /// The exponent, where it is a small whole number.
  static std::optional<Int> small_exponent(const Term& power) {
    const std::optional<Int> exponent =
        power.operands[1]->number ? to_integer(*power.operands[1]->number) : std::nullopt;
    return exponent && *exponent >= 0 && *exponent <= 8 ? exponent : std::nullopt;
  }

  z3::expr domain(const Term& term, const z3::expr_vector& operands) {
    switch (term.function) {
      case Function::divide:
      case Function::floor_divide:
      case Function::remainder: return operands[1] != 0;
      case Function::sqrt: return operands[0] >= 0;
      case Function::log: return operands[0] > 0;
      case Function::power:
        if (!is_float(term.type)) return operands[1] >= 0;
        return small_exponent(term) ? yes()
                                    : operands[0] > 0 || unknown("domain of power", context_.bool_sort(), operands);
      default: return yes();
    }
  }

  z3::expr floor(const z3::expr& real) { return z3::to_real(z3::expr(context_, Z3_mk_real2int(context_, real))); }

  z3::expr applied(const Term& term, const z3::expr_vector& operands) {
    const DType type = term.type;
    const z3::expr a = operands[0];
    const z3::expr b = operands.back();

    switch (term.function) {
      case Function::add: return wrapped_once(type, a + b);
      case Function::subtract: return wrapped_once(type, a - b);
      case Function::multiply: return wrapped(type, a * b);
      case Function::divide: return a / b;
      case Function::floor_divide: return is_float(type) ? floor(a / b) : wrapped_once(type, divided(operands).first);
      case Function::remainder: return is_float(type) ? a - b * floor(a / b) : divided(operands).second;
      case Function::maximum: return z3::ite(a >= b, a, b);
      case Function::minimum: return z3::ite(a <= b, a, b);
      case Function::negative: return wrapped_once(type, -a);
      case Function::abs: return wrapped_once(type, z3::ite(a >= 0, a, -a));
      case Function::sign: return z3::ite(a > 0, number(type, 1), z3::ite(a < 0, number(type, -1), number(type, 0)));
      case Function::floor: return is_float(type) ? floor(a) : a;
      case Function::ceil: return is_float(type) ? -floor(-a) : a;
      case Function::equal: return truth(a == b);
      case Function::not_equal:
      case Function::logical_xor: return truth(a != b);
      case Function::less: return truth(a < b);
      case Function::less_equal: return truth(a <= b);
      case Function::logical_and: return truth(a != 0 && b != 0);
      case Function::logical_or: return truth(a != 0 || b != 0);
      case Function::logical_not: return truth(a == 0);
      case Function::cast: return cast(term.operands[0]->type, type, operands);
      case Function::power:
        if (const std::optional<Int> exponent = small_exponent(term)) {
          z3::expr power = number(type, 1);
          for (Int round = 0; round < *exponent; ++round) power = power * a;
          return wrapped(type, power);
        }
        break;
      default: break;
    }
    // In the reals the width of a float does not matter.
    z3::expr value = unknown(std::string(name_of(term.function)), is_float(type) ? DType::f64 : type, operands);
    if (term.function == Function::exp) axioms.push_back(value > 0);
    if (term.function == Function::sqrt) axioms.push_back(z3::implies(a >= 0, value >= 0 && value * value == a));
    if (term.function == Function::tanh || term.function == Function::erf) axioms.push_back(value > -1 && value < 1);
    if (term.function == Function::exp || term.function == Function::tanh || term.function == Function::erf) {
      for (const auto& [function, operand, result] : rising_) {
        if (function == term.function) axioms.push_back((operand < a) == (result < value));
      }
      rising_.emplace_back(term.function, a, value);
    }
    return value;
  }

  z3::expr cast(DType from, DType to, const z3::expr_vector& operands) {
    const z3::expr value = operands[0];
    if (to == DType::boolean) return truth(value != 0);
    if (!is_float(from) && !is_float(to)) return wrapped(to, value);
    if (!holds_exactly(to, from)) return unknown("cast", to, operands);
    return is_float(from) ? value : z3::to_real(value);
  }

  Encoder& encode_;
  z3::context& context_;
  const SameLeaf& same_leaf_;
  std::unordered_map<Scalar, Value> done_;
  std::map<std::string, std::size_t> functions_;
  std::vector<Scalar> leaves_;
  std::vector<std::tuple<Function, z3::expr, z3::expr>> rising_;
};

}  // namespace

bool prove_pointwise(Solver& solver, const Condition& facts, const Scalar& before, const Scalar& after,
                     bool with_domain, const SameLeaf& same_leaf) {
  std::size_t steps = 0;
  if (is_float(before->type) != is_float(after->type) ||
      (!is_worthwhile(*before, steps) && !is_worthwhile(*after, steps)))
    return false;
  Encoder encode(solver.engine(), Encoder::Products::multiplied);
  Values values(encode, solver.engine().context, same_leaf);
  const Values::Value a = values(before);
  const Values::Value b = values(after);
  if (values.size() > max_terms) return false;
  const z3::expr fails = with_domain ? !b.defined || a.value != b.value : b.defined && a.value != b.value;
  values.axioms.push_back(encode(facts) && a.defined && fails);
  for (const Condition& definition : encode.definitions()) values.axioms.push_back(encode(definition));
  values.axioms.push_back(encode.lookups());
  std::optional<z3::model> model;
  return check_alone(solver, z3::mk_and(values.axioms), model) == z3::unsat;
}

}  // namespace stridewise
