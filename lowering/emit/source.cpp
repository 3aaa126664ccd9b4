#include <algorithm>
#include <limits>

#include <fmt/core.h>
#include <stridewise/lowering/emit/source.hpp>

namespace stridewise::lowering {
namespace {

bool is_letter(char letter) { return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'); }

/// Without what could end a literal, continue a line or start a trigraph.
bool is_inert(char letter) {
  return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\' && letter != '?';
}

std::string number(Int value) { return value == std::numeric_limits<Int>::min() ? "INT64_MIN" : std::to_string(value); }

}  // namespace

std::string literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    quoted += is_inert(letter) ? std::string(1, letter) : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return quoted + "\"";
}

bool is_plain_name(std::string_view name) {
  const auto allowed = [](char letter) {
    return is_letter(letter) || (letter >= '0' && letter <= '9') || letter == '_';
  };
  return !name.empty() && is_letter(name[0]) && std::ranges::all_of(name, allowed) &&
         name.find("__") == std::string::npos;
}

Source::Source(std::span<const std::string> symbols) {
  for (const std::string& name : symbols) {
    // `size_t` is taken.
    const std::string suffix = is_plain_name(name) && name != "t" ? name : std::to_string(variables_.size());
    variables_[name] = "size_" + suffix;
  }
}

std::string Source::checked(const Atom& atom) const {
  if (atom.kind() == Atom::Kind::symbol) return variable(atom.name());
  const std::string first = checked(atom.operands()[0]);
  const std::string second = checked(atom.operands()[1]);
  if (atom.kind() == Atom::Kind::select)
    return fmt::format("({} ? Size({}) : Size({}))", test(atom.condition()), first, second);
  const std::map<Atom::Kind, std::string_view> functions{{Atom::Kind::quotient, "floor_div"},
                                                         {Atom::Kind::remainder, "floor_mod"},
                                                         {Atom::Kind::minimum, "lesser"},
                                                         {Atom::Kind::maximum, "greater"}};
  return fmt::format("{}({}, {})", functions.at(atom.kind()), first, second);
}

std::string Source::checked(const Size& size) const {
  std::string sum;
  for (const auto& [coefficient, factors] : size.monomials()) {
    sum += (sum.empty() ? "" : " + ") + (coefficient == 1 ? "" : number(coefficient) + " * ");
    for (const Atom& factor : factors) sum += (&factor == factors.data() ? "" : " * ") + checked(factor);
  }
  if (sum.empty()) return number(size.constant_term());
  return size.constant_term() == 0 ? sum : sum + " + " + number(size.constant_term());
}

std::string Source::integer(const Size& size) const {
  if (size.constant()) return checked(size);
  return size.atom() != nullptr ? checked(size) + ".value" : "(" + checked(size) + ").value";
}

std::string Source::test(const Condition& condition) const {
  if (condition.is_comparison()) {
    const Condition::Kind kind = condition.kind();
    const Int constant = condition.size().constant_term();
    return fmt::format("{} {} {}", integer(condition.size() - constant),
                       kind == Condition::Kind::zero      ? "=="
                       : kind == Condition::Kind::nonzero ? "!="
                                                          : ">=",
                       number(checked_sub(0, constant)));
  }
  if (condition.parts().empty()) return condition.is_true() ? "true" : "false";
  std::string joined;
  for (const Condition& part : condition.parts()) {
    joined += (joined.empty() ? "" : condition.kind() == Condition::Kind::all ? " && " : " || ") + test(part);
  }
  return "(" + joined + ")";
}

void Source::line(const std::string& text) { text_ += std::string(2 * depth_, ' ') + text + "\n"; }

void Source::comment(std::string_view words) {
  std::string safe(words);
  std::ranges::replace_if(safe, [](char letter) { return !is_inert(letter); }, '_');
  line("// " + safe);
}

void Source::open(const std::string& head) {
  line(head.empty() ? "{" : head + " {");
  ++depth_;
}

void Source::close_to(std::size_t blocks) {
  while (depth_ > blocks) {
    --depth_;
    line("}");
  }
}

}  // namespace stridewise::lowering
