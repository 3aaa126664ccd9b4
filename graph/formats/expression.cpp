#include <charconv>

#include <fmt/core.h>
#include <stridewise/algebra/time_limit.hpp>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/syntax.hpp>

namespace stridewise {
namespace {

using Kind = Syntax::Kind;

constexpr Int max_exponent = 64;
/// Of all the parts of one text together, so that many parts within the limit take no long time.
constexpr std::size_t max_nodes_built = 8 * max_expression_nodes;

[[noreturn]] void fail_as_too_large(std::size_t limit) {
  throw Error(fmt::format("multiplied out, this has more than the limit of {} terms and factors", limit));
}

struct Reader {
  Condition defined = true;
  std::size_t nodes_built = 0;

  /// `reached` is when Python evaluates this part.
  Integral read(const Syntax& syntax, const Condition& reached) {
    const std::optional<Integral> value = at_place(syntax.place, [&] { return counted(meaning(syntax, reached)); });
    if (value) return *value;
    const std::string what = syntax.text.empty() ? "this" : "'" + syntax.text + "'";
    throw PlacedError(syntax.place, what + " has no meaning in an integer expression");
  }

  std::optional<Integral> counted(std::optional<Integral> value) {
    constexpr std::size_t many_nodes = 256;  // Fewer take less time than the clock does.
    const std::size_t nodes = value ? value->nodes() : 0;
    if (nodes > many_nodes) TimeLimit::check();
    nodes_built += nodes;
    if (nodes_built > max_nodes_built) fail_as_too_large(max_nodes_built);
    return value;
  }

  std::optional<Integral> meaning(const Syntax& syntax, const Condition& reached) {
    const std::vector<Syntax>& parts = syntax.parts;
    switch (syntax.kind) {
      case Kind::name: return Size::symbol(syntax.text);
      case Kind::number:
        if (const std::optional<Int> value = parse_integer(syntax.text)) return Size(*value);
        return std::nullopt;
      case Kind::constant:
        if (syntax.text != "True" && syntax.text != "False") return std::nullopt;
        return Condition(syntax.text == "True");
      case Kind::unary: return integer_operation(syntax.text, read(parts[0], reached));
      case Kind::binary: return binary(syntax, reached);
      case Kind::conditional: {
        const Condition condition = read(parts[1], reached).condition();
        return integer_choice(condition, read(parts[0], reached && condition), read(parts[2], reached && !condition));
      }
      case Kind::call: {
        if ((syntax.text != "min" && syntax.text != "max") || parts.size() < 2) return std::nullopt;
        Integral result = read(parts[0], reached);
        for (const Syntax& part : std::span(parts).subspan(1)) {
          result = *counted(integer_operation(syntax.text, result, read(part, reached)));
        }
        return result;
      }
      default: return std::nullopt;
    }
  }

  std::optional<Integral> binary(const Syntax& syntax, Condition reached) {
    const Integral left = read(syntax.parts[0], reached);
    if (syntax.text == "and") reached = reached && left.condition();
    if (syntax.text == "or") reached = reached && !left.condition();
    const Integral right = read(syntax.parts[1], reached);
    if (syntax.text == "//" || syntax.text == "%") {
      defined = defined && implies(reached, ne(right.size(), 0));
      if (defined.is_false()) throw Error("division by zero");
    }
    return integer_operation(syntax.text, left, right);
  }
};

template <class Read>
auto parse(std::string_view text, Condition* defined, const Read& read) {
  try {
    Parser parser(text);
    Reader reader;
    parser.skip_newlines();
    auto value = read(parser, reader);
    parser.skip_newlines();
    parser.expect(Token::Kind::end, "the end of the expression");
    if (defined != nullptr) *defined = *defined && reader.defined;
    return value;
  } catch (const PlacedError& error) {
    const std::string start = fmt::format("{:.80}", text);
    throw Error(fmt::format("in '{}{}' at column {}: {}", start, start.size() < text.size() ? "..." : "",
                            error.place.column, error.what()));
  }
}

Integral parse_integral(std::string_view text, Condition* defined) {
  return parse(text, defined, [](Parser& parser, Reader& reader) { return reader.read(parser.expression(), true); });
}

Size power(const Size& base, const Size& exponent) {
  const std::optional<Int> count = exponent.constant();
  if (!count || *count < 0 || *count > max_exponent) {
    throw Error(fmt::format("the exponent of an integer must be a constant from 0 to {}", max_exponent));
  }
  return product(std::vector<Size>(*count, base));
}

}  // namespace

Size Integral::size() const {
  return is_condition() ? select(std::get<Condition>(value_), 1, 0) : std::get<Size>(value_);
}

Condition Integral::condition() const {
  return is_condition() ? std::get<Condition>(value_) : ne(std::get<Size>(value_), 0);
}

std::size_t Integral::nodes() const {
  return std::visit([](const auto& value) { return value.nodes(); }, value_);
}

std::optional<Int> parse_integer(std::string_view text) {
  Int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size() || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc::result_out_of_range) throw Overflow();
  return value;
}

std::optional<Integral> integer_operation(std::string_view sign, const Integral& operand) {
  if (sign == "not") return !operand.condition();
  if (sign == "-") return -operand.size();
  if (sign == "+") return operand.size();
  return std::nullopt;
}

std::optional<Integral> integer_operation(std::string_view sign, const Integral& left, const Integral& right) try {
  if (sign == "and") return integer_choice(left.condition(), right, left.is_condition() ? Condition(false) : left);
  if (sign == "or") return integer_choice(left.condition(), left.is_condition() ? Condition(true) : left, right);
  const Size a = left.size();
  const Size b = right.size();
  if (sign == "+") return a + b;
  if (sign == "-") return a - b;
  if (sign == "*") return a * b;
  if (sign == "//") return floor_div(a, b);
  if (sign == "%") return floor_mod(a, b);
  if (sign == "**") return power(a, b);
  if (sign == "min") return min(a, b);
  if (sign == "max") return max(a, b);
  if (sign == "==") return eq(a, b);
  if (sign == "!=") return ne(a, b);
  if (sign == "<") return lt(a, b);
  if (sign == "<=") return le(a, b);
  if (sign == ">") return gt(a, b);
  if (sign == ">=") return ge(a, b);
  return std::nullopt;
} catch (const Undecided&) {
  fail_as_too_large(max_expression_nodes);
}

Integral integer_choice(const Condition& condition, const Integral& if_true, const Integral& if_false) {
  if (!if_true.is_condition() || !if_false.is_condition()) return select(condition, if_true.size(), if_false.size());
  if (if_true.condition().is_true()) return condition || if_false.condition();
  return (condition && if_true.condition()) || (!condition && if_false.condition());
}

Size parse_size(std::string_view text, Condition* defined) { return parse_integral(text, defined).size(); }

Condition parse_condition(std::string_view text, Condition* defined) {
  return parse_integral(text, defined).condition();
}

std::vector<Size> parse_sizes(std::string_view text, Condition* defined) {
  return parse(text, defined, [](Parser& parser, Reader& reader) {
    const Syntax syntax = parser.expressions();
    const bool listed = syntax.kind == Kind::list || syntax.kind == Kind::tuple;
    std::vector<Size> sizes;
    for (const Syntax& part : listed ? std::span(syntax.parts) : std::span(&syntax, 1)) {
      sizes.push_back(reader.read(part, true).size());
    }
    return sizes;
  });
}

}  // namespace stridewise
