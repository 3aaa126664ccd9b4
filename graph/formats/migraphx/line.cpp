#include <algorithm>
#include <charconv>

#include <fmt/core.h>
#include <stridewise/graph/formats/migraphx/line.hpp>

namespace stridewise::migraphx {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::size_t max_line_bytes = 1 << 20;

int nesting_of(char letter) {
  return letter == '(' || letter == '[' || letter == '{' ? 1 : letter == ')' || letter == ']' || letter == '}' ? -1 : 0;
}

bool skip(std::string_view& rest, std::string_view start) {
  rest = trimmed(rest);
  if (!rest.starts_with(start)) return false;
  rest = trimmed(rest.substr(start.size()));
  return true;
}

/// Takes a bracket of this kind off the front, if there is one, and gives what is inside.
std::optional<std::string_view> take_bracket(std::string_view& rest, std::string_view pair) {
  rest = trimmed(rest);
  if (!rest.starts_with(pair[0])) return std::nullopt;
  int depth = 0;
  for (std::size_t end = 0; end < rest.size(); ++end) {
    depth += nesting_of(rest[end]);
    if (depth > 0) continue;
    if (rest[end] != pair[1]) break;
    return trimmed(std::exchange(rest, rest.substr(end + 1)).substr(1, end - 1));
  }
  throw Error(fmt::format("a '{}' is not closed: the line is cut off or damaged", pair[0]));
}

Int parse_integer(std::string_view text) {
  Int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::result_out_of_range) throw Error(fmt::format("{} overflows 64 bits", text));
  if (error != std::errc() || end != text.end()) throw Error(fmt::format("'{}' is no integer", text));
  return value;
}

Shape<Int> parse_integers(std::string_view list) {
  Shape<Int> values;
  for (const std::string_view item : items_of(list)) values.push_back(parse_integer(item));
  if (values.size() > max_tensor_rank) throw Error(fmt::format("a rank above the limit of {}", max_tensor_rank));
  return values;
}

/// Older versions print `[ 1, 4, {optimal sizes} ]`. The greatest size of all stands for no limit.
SizeRange parse_range(std::string_view text) {
  const std::size_t open = text.find('[');
  if (open == none) return {parse_integer(text), parse_integer(text)};
  std::string_view rest = text.substr(open);
  const std::string_view inside = *take_bracket(rest, "[]");
  const std::size_t dots = inside.find("..");
  const std::vector<std::string_view> ends =
      dots == none ? items_of(inside) : std::vector{inside.substr(0, dots), inside.substr(dots + 2)};
  if (ends.size() < 2 || !rest.empty()) throw Error(fmt::format("'{}' is no range of sizes", text));
  const SizeRange range{parse_integer(ends[0]),
                        ends[1] == "18446744073709551615" ? std::numeric_limits<Int>::max() : parse_integer(ends[1]),
                        std::string(trimmed(text.substr(0, open)))};
  if (range.least < 0 || range.least > range.greatest) throw Error(fmt::format("the range '{}' is empty", text));
  return range;
}

/// Nothing for a symbolic shape that has a size without a range.
std::optional<TensorType> take_tensor_type(std::string_view& rest) {
  const auto damaged = [] {
    return Error("the line is cut off or damaged: it must end in 'TYPE, {SIZES}, {STRIDES}'");
  };
  const auto take_list = [&] {
    const std::optional<std::string_view> list = skip(rest, ",") ? take_bracket(rest, "{}") : std::nullopt;
    if (!list) throw damaged();
    return *list;
  };
  const bool dynamic = skip(rest, "dynamic,");
  const std::string_view element = trimmed(rest.substr(0, rest.find(',')));
  if (!element.ends_with("_type")) throw damaged();
  skip(rest, element);
  const std::string_view sizes = take_list();
  const std::string_view strides = dynamic ? "" : take_list();
  if (dynamic || sizes.find_first_not_of("0123456789-, ") != none) {
    TensorType type{std::string(element)};
    for (const std::string_view item : items_of(sizes)) {
      if (!dynamic && item.find('[') == none && item.find_first_not_of("0123456789") != none) {
        if (sizes.find("..") == none) parse_integer(item);
        return std::nullopt;
      }
      type.ranges.push_back(parse_range(item));
    }
    if (type.ranges.empty() || type.ranges.size() > max_tensor_rank) throw damaged();
    return type;
  }
  const Layout<Int> layout{parse_integers(sizes), parse_integers(strides)};
  check_layout(layout);
  if (std::ranges::any_of(layout.strides, [](Int stride) { return stride < 0; })) throw Error("a stride is negative");
  element_count(layout.shape);  // These two throw where they overflow.
  address_span(layout);
  return TensorType{std::string(element), layout};
}

void take_results(std::string_view& rest, Instruction& instruction) {
  if (!skip(rest, "->")) throw Error("the line is cut off or damaged: '->' and a shape must follow");
  std::optional<std::string_view> tuple = take_bracket(rest, "[]");
  instruction.is_tuple = tuple.has_value();
  bool constant = true;
  do {
    if (tuple && tuple->starts_with('[')) return instruction.results.clear();
    const std::optional<TensorType> type = take_tensor_type(tuple ? *tuple : rest);
    constant = constant && type;
    if (type) instruction.results.push_back(*type);
  } while (tuple && skip(*tuple, ","));
  if (!constant) instruction.results.clear();
}

std::map<std::string, std::string> parse_attributes(std::string_view list) {
  std::map<std::string, std::string> attributes;
  auto last = attributes.end();
  for (const std::string_view item : items_of(list)) {
    const std::size_t equals = item.find('=');
    if (equals == none && last != attributes.end()) {
      last->second += ", " + std::string(item);  // A shape has commas outside its brackets.
      continue;
    }
    bool fresh = false;
    std::tie(last, fresh) =
        attributes.emplace(trimmed(item.substr(0, equals)), equals == none ? "" : trimmed(item.substr(equals + 1)));
    if (!fresh) throw Error(fmt::format("the attribute '{}' is given twice", last->first));
  }
  return attributes;
}

std::vector<std::string> names_in(const std::optional<std::string_view>& list) {
  const std::vector<std::string_view> items = items_of(list.value_or(""));
  return {items.begin(), items.end()};
}

void parse_call(std::string_view rest, InstructionLine& parsed) {
  Instruction& instruction = parsed.instruction;
  if (instruction.op == "@comment") return;
  if (instruction.op == "@param") {
    skip(rest, ":");
    instruction.content = trimmed(rest.substr(0, rest.find(" -> ")));
    skip(rest, instruction.content);
  } else if (instruction.op == "@literal") {
    instruction.content = take_bracket(rest, "{}").value_or("");
  } else {
    instruction.attributes = parse_attributes(take_bracket(rest, "[]").value_or(""));
    parsed.operand_names = names_in(take_bracket(rest, "()"));
    if (skip(rest, ", [")) {
      instruction.modules = names_in(rest.substr(0, rest.find(']')));
      rest.remove_prefix(std::min(rest.find(']'), rest.size() - 1) + 1);
    }
  }
  if (instruction.op != "@return") {
    take_results(rest, instruction);
  } else if (parsed.operand_names.empty()) {
    throw Error("the line is cut off or damaged: it returns nothing");
  }
  // A target, the user's names and a time may follow.
  if (!trimmed(rest).empty() && !skip(rest, ", target_id=") && !skip(rest, "#") && !skip(rest, ":"))
    throw Error(fmt::format("the line is cut off or damaged: it ends in '{:.80}'", rest));
}

const std::string& attribute_of(const Instruction& instruction, const std::string& attribute) {
  const auto found = instruction.attributes.find(attribute);
  if (found == instruction.attributes.end()) throw Error(fmt::format("the attribute '{}' is missing", attribute));
  return found->second;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r";
  const std::size_t first = text.find_first_not_of(blanks);
  return first == none ? text.substr(text.size()) : text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t end = 0; end < list.size(); ++end) {
    depth += nesting_of(list[end]);
    if (list[end] != ',' || depth != 0) continue;
    items.push_back(trimmed(list.substr(start, end - start)));
    start = end + 1;
  }
  if (!trimmed(list).empty()) items.push_back(trimmed(list.substr(start)));
  return items;
}

bool is_instruction(std::string_view line) {
  const std::string_view first_word = line.substr(0, line.find(' '));
  const std::size_t mark = first_word.rfind('@');
  const bool numbered = mark != none && (mark == 0 || first_word[mark - 1] == ':') && mark + 1 < line.size() &&
                        line[mark + 1] >= '0' && line[mark + 1] <= '9';
  const std::size_t equals = line.find(" = ");
  if (numbered || equals == none) return numbered;
  return line.substr(equals + 3).starts_with('@') || line.find("_type, {", line.find(" -> ", equals)) != none;
}

InstructionLine parse_instruction(std::string_view line, int number) {
  if (line.size() > max_line_bytes)
    throw PlacedError({number}, fmt::format("the instruction is longer than the limit of {} bytes", max_line_bytes));
  const std::size_t equals = line.find(" = ");
  if (equals == none) throw PlacedError({number}, fmt::format("the line '{:.80}' is cut off or damaged", line));
  const std::string_view call = trimmed(line.substr(equals + 3));
  const std::string_view op = call.substr(0, call.find_first_of(call.starts_with('@') ? ":[{(, " : "[{(, "));
  InstructionLine parsed{{.line = number, .name = std::string(trimmed(line.substr(0, equals))), .op = std::string(op)}};
  at_instruction(parsed.instruction, [&] { parse_call(call.substr(op.size()), parsed); });
  return parsed;
}

Int Instruction::integer(const std::string& attribute) const { return parse_integer(attribute_of(*this, attribute)); }

Shape<Int> Instruction::integers(const std::string& attribute) const {
  std::string_view value = attribute_of(*this, attribute);
  const std::optional<std::string_view> list = take_bracket(value, "{}");
  if (!list || !value.empty()) throw Error(fmt::format("the attribute '{}' is no list", attribute));
  return parse_integers(*list);
}

DType TensorType::dtype() const {
  using enum DType;
  static const std::map<std::string_view, DType> types{
      {"double_type", f64},   {"float_type", f32},        {"half_type", f16},       {"bf16_type", bf16},
      {"int8_type", i8},      {"int16_type", i16},        {"int32_type", i32},      {"int64_type", i64},
      {"uint8_type", u8},     {"uint16_type", u16},       {"uint32_type", u32},     {"uint64_type", u64},
      {"bool_type", boolean}, {"fp8e4m3fn_type", f8e4m3}, {"fp8e5m2_type", f8e5m2},
  };
  const auto found = types.find(element);
  if (found == types.end()) throw Undecided(fmt::format("the element type {} is not modelled", element));
  return found->second;
}

}  // namespace stridewise::migraphx
