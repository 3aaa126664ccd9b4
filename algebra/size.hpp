// Symbolic integers, and conditions on them.
//
// A Size is a polynomial with integer coefficients over atoms. An atom is a symbol, or an operation that no polynomial
// expresses: `2*H*D + N // 4` has the atoms H, D and `N // 4`. A Condition is an and/or tree of comparisons with zero.
//
// Invariant: monomials and their factors are sorted and like terms are merged, so `==` decides polynomial identity.
// Constructors rewrite only by laws that hold for all integers. Values are immutable and safe to share among threads.
#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <stridewise/algebra/integer.hpp>

namespace stridewise {

class Size;
class Condition;

/// The most nodes that an expression may have when written out. Past it, constructors throw Undecided.
inline constexpr std::size_t max_expression_nodes = std::size_t{1} << 18;

class Atom {
 public:
  enum class Kind {
    symbol,
    quotient,   ///< operands[0] // operands[1]
    remainder,  ///< operands[0] % operands[1]
    minimum,
    maximum,
    select,  ///< operands[0] if condition else operands[1]
    lookup,  ///< name[operands...]: an element of an integer tensor
  };

  /// Builds the atom as given. The functions below (`floor_div`, `select`, ...) simplify first.
  Atom(Kind kind, std::string name, std::vector<Size> operands, Condition condition);

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::span<const Size> operands() const;
  [[nodiscard]] const Condition& condition() const;
  [[nodiscard]] std::size_t hash() const;
  [[nodiscard]] std::size_t nodes() const;

  /// Symbols come first, by name.
  friend std::strong_ordering operator<=>(const Atom& a, const Atom& b);
  friend bool operator==(const Atom& a, const Atom& b);

 private:
  struct Node;
  static std::strong_ordering compare_compounds(const Atom& a, const Atom& b);

  std::shared_ptr<const Node> node_;
};

struct Monomial {
  Int coefficient = 1;
  std::vector<Atom> factors;  ///< Sorted. A power repeats its atom.

  friend bool operator==(const Monomial&, const Monomial&) = default;
};

class Size {
 public:
  Size() = default;
  template <std::signed_integral Integer>
  Size(Integer constant) : constant_(constant) {}
  explicit Size(Atom atom);
  explicit Size(Monomial monomial);
  /// The sum of `constant` and of monomials in any order, each with sorted factors.
  Size(std::vector<Monomial> monomials, Int constant);

  static Size symbol(std::string name);

  /// The monomials that have a factor.
  [[nodiscard]] std::span<const Monomial> monomials() const;
  [[nodiscard]] Int constant_term() const { return constant_; }
  [[nodiscard]] std::optional<Int> constant() const { return terms_ ? std::nullopt : std::optional(constant_); }
  /// The atom, where this size is exactly one.
  [[nodiscard]] const Atom* atom() const;
  [[nodiscard]] std::size_t hash() const;
  [[nodiscard]] std::size_t nodes() const;

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  friend Size operator-(const Size& a) { return a * Size(-1); }
  friend Size operator-(const Size& a, const Size& b);
  Size& operator+=(const Size& other) { return *this = *this + other; }
  Size& operator-=(const Size& other) { return *this = *this - other; }
  Size& operator*=(const Size& other) { return *this = *this * other; }

  /// Compare the written forms, for containers. `eq` and `lt` compare the values.
  friend std::strong_ordering operator<=>(const Size& a, const Size& b);
  friend bool operator==(const Size& a, const Size& b);

 private:
  struct Terms;
  std::shared_ptr<const Terms> terms_;
  Int constant_ = 0;
};

class Condition {
 public:
  /// True is `all` of nothing, and False is `any` of nothing.
  enum class Kind { zero, nonzero, nonnegative, all, any };

  Condition() = default;
  template <std::same_as<bool> Bool>
  Condition(Bool value) : value_(value) {}

  /// `size == 0`, `size != 0` or `size >= 0`, with the common factor of the coefficients removed.
  static Condition comparison(Kind kind, const Size& size);
  /// `all` or `any` of the parts: flattened, sorted and without repeats.
  static Condition junction(Kind kind, std::vector<Condition> parts);

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool is_comparison() const { return kind() < Kind::all; }
  [[nodiscard]] bool is_true() const { return !node_ && value_; }
  [[nodiscard]] bool is_false() const { return !node_ && !value_; }
  /// What a comparison compares with zero.
  [[nodiscard]] const Size& size() const;
  [[nodiscard]] std::span<const Condition> parts() const;
  [[nodiscard]] std::size_t hash() const;
  [[nodiscard]] std::size_t nodes() const;

  friend Condition operator!(const Condition& condition);
  friend Condition operator&&(const Condition& a, const Condition& b);
  friend Condition operator||(const Condition& a, const Condition& b);

  friend std::strong_ordering operator<=>(const Condition& a, const Condition& b);
  friend bool operator==(const Condition& a, const Condition& b);

 private:
  struct Node;
  Condition(Kind kind, Size size, std::vector<Condition> parts);

  std::shared_ptr<const Node> node_;
  bool value_ = true;
};

// The rest of the three classes. It is here so that the accessors are inlined.

struct Atom::Node {
  Kind kind;
  std::string name;
  std::vector<Size> operands;
  Condition condition;
  std::size_t hash;
  std::size_t nodes;
  std::uint64_t name_start;  ///< The first 8 bytes, which order most names.
};

struct Size::Terms {
  std::vector<Monomial> monomials;
  std::size_t hash = 0;
  std::size_t nodes = 0;
};

struct Condition::Node {
  Kind kind;
  Size size;
  std::vector<Condition> parts;
  std::size_t hash;
  std::size_t nodes;
};

inline Atom::Kind Atom::kind() const { return node_->kind; }
inline const std::string& Atom::name() const { return node_->name; }
inline std::span<const Size> Atom::operands() const { return node_->operands; }
inline const Condition& Atom::condition() const { return node_->condition; }
inline std::size_t Atom::hash() const { return node_->hash; }
inline std::size_t Atom::nodes() const { return node_->nodes; }

inline std::strong_ordering operator<=>(const Atom& a, const Atom& b) {
  if (a.node_ == b.node_) return std::strong_ordering::equal;
  if (a.kind() != b.kind()) return a.kind() <=> b.kind();
  if (a.kind() != Atom::Kind::symbol) return Atom::compare_compounds(a, b);
  const std::uint64_t start = a.node_->name_start;
  if (start != b.node_->name_start) return start <=> b.node_->name_start;
  return a.name().size() <= sizeof start || b.name().size() <= sizeof start ? a.name().size() <=> b.name().size()
                                                                            : a.name() <=> b.name();
}

inline bool operator==(const Atom& a, const Atom& b) { return a.hash() == b.hash() && (a <=> b) == 0; }

inline std::span<const Monomial> Size::monomials() const {
  return terms_ ? std::span(terms_->monomials) : std::span<const Monomial>();
}
inline std::size_t Size::nodes() const { return terms_ ? terms_->nodes : 1; }

inline Condition::Kind Condition::kind() const {
  if (node_) return node_->kind;
  return value_ ? Kind::all : Kind::any;
}
inline const Size& Condition::size() const { return node_->size; }
inline std::span<const Condition> Condition::parts() const {
  return node_ ? std::span(node_->parts) : std::span<const Condition>();
}
inline std::size_t Condition::hash() const { return node_ ? node_->hash : static_cast<std::size_t>(value_); }
inline std::size_t Condition::nodes() const { return node_ ? node_->nodes : 0; }

Size floor_div(const Size& dividend, const Size& divisor);
Size floor_mod(const Size& dividend, const Size& divisor);
Size min(const Size& a, const Size& b);
Size max(const Size& a, const Size& b);
Size select(const Condition& condition, const Size& if_true, const Size& if_false);
Size lookup(std::string tensor, std::vector<Size> index);
Size product(std::span<const Size> sizes);

/// The polynomial `q` with `dividend == q * divisor` as an identity, if there is one.
std::optional<Size> exact_quotient(const Size& dividend, const Size& divisor);

inline Condition eq(const Size& a, const Size& b) { return Condition::comparison(Condition::Kind::zero, a - b); }
inline Condition ne(const Size& a, const Size& b) { return Condition::comparison(Condition::Kind::nonzero, a - b); }
inline Condition ge(const Size& a, const Size& b) { return Condition::comparison(Condition::Kind::nonnegative, a - b); }
inline Condition le(const Size& a, const Size& b) { return ge(b, a); }
inline Condition gt(const Size& a, const Size& b) { return ge(a, b + 1); }
inline Condition lt(const Size& a, const Size& b) { return gt(b, a); }
/// `0 <= index < extent`
inline Condition in_range(const Size& index, const Size& extent) { return ge(index, 0) && lt(index, extent); }
inline Condition implies(const Condition& a, const Condition& b) { return !a || b; }
inline Condition all(std::vector<Condition> parts) {
  return Condition::junction(Condition::Kind::all, std::move(parts));
}
inline Condition any(std::vector<Condition> parts) {
  return Condition::junction(Condition::Kind::any, std::move(parts));
}

/// The parts of an `all`, or else the condition itself. Valid while `condition` lives.
inline std::span<const Condition> conjuncts(const Condition& condition) {
  return condition.kind() == Condition::Kind::all ? condition.parts() : std::span(&condition, 1);
}

/// Python's syntax.
std::string to_string(const Size& size);
std::string to_string(const Condition& condition);
/// `[B, S, H*D]`
std::string to_string(std::span<const Size> sizes);

constexpr std::size_t hash_combine(std::size_t seed, std::size_t value) {
  const std::size_t mixed = (seed ^ value) * 0x9e3779b97f4a7c15U + seed;
  return mixed ^ (mixed >> 29U);
}

/// For unordered containers of atoms, sizes and conditions.
struct ByHash {
  std::size_t operator()(const auto& value) const { return value.hash(); }
};

}  // namespace stridewise
