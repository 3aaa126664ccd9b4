#include <algorithm>
#include <sstream>

#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/lexer.hpp>
#include <stridewise/proptests/expectations.hpp>

namespace stridewise::proptests {
namespace {

constexpr std::string_view mark = "# expect: ";

const std::multimap<std::string_view, std::string_view> exchanges{{"+", "-"},
                                                                  {"-", "+"},
                                                                  {"*", "+"},
                                                                  {"/", "*"},
                                                                  {"//", "%"},
                                                                  {"%", "//"},
                                                                  {"<", "<="},
                                                                  {"<=", "<"},
                                                                  {">", ">="},
                                                                  {">=", ">"},
                                                                  {"==", "!="},
                                                                  {"==", "<="},
                                                                  {"!=", "=="},
                                                                  {"and", "or"},
                                                                  {"or", "and"},
                                                                  {"max", "min"},
                                                                  {"min", "max"},
                                                                  {"sum", "max"},
                                                                  {"sum", "mean"},
                                                                  {"mean", "sum"},
                                                                  {"maximum", "minimum"},
                                                                  {"minimum", "maximum"},
                                                                  {"&", "|"},
                                                                  {"|", "&"},
                                                                  {"exp", "tanh"},
                                                                  {"f32", "i32"},
                                                                  {"repeat", "tile"},
                                                                  {"size", "int"}};

/// The lines of the block that begins at `first`.
std::string block_at(const std::vector<std::string>& lines, std::size_t first) {
  std::string text;
  for (std::size_t line = first; line < lines.size() && !text.ends_with("}\n"); ++line) text += lines[line] + "\n";
  return text;
}

}  // namespace

std::vector<Expectation> read_expectations(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".sw") files.insert(entry.path());
  }
  std::vector<Expectation> all;
  for (const std::filesystem::path& file : files) {
    const Source source = read_source(file);
    std::istringstream stream(source.text);
    std::vector<std::string> lines;
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    if (std::ranges::none_of(lines, [](const std::string& line) { return line.starts_with("rule "); })) continue;
    std::string definitions;
    for (std::size_t line = 0; line < lines.size(); ++line) {
      if (lines[line].starts_with("def ")) definitions += block_at(lines, line);
    }
    for (const RuleText& rule : read_rules(source)) {
      const std::size_t first = rule.place().line - 1;
      if (first == 0 || !lines[first - 1].starts_with(mark))
        throw PlacedError(rule.place(), "no verdict is expected").in(source.name);
      all.push_back({rule, lines[first - 1].substr(mark.size()), block_at(lines, first), definitions});
    }
  }
  return all;
}

std::vector<std::string> mutants_of(const std::string& rule) {
  const std::vector<Token> tokens = tokenize(rule);
  const auto body = std::ranges::find(tokens, "{", &Token::text);
  std::vector<std::string_view> parameters;
  for (auto token = tokens.begin() + 2; token != body; ++token) {
    const bool declared = token->kind == Token::Kind::name && token[-1].text != ":";
    if (declared && std::ranges::count(parameters, token->text) == 0) parameters.push_back(token->text);
  }
  std::vector<std::string> mutants;
  for (auto token = tokens.begin() + 2; token != tokens.end(); ++token) {
    const auto at = static_cast<std::size_t>(token->text.data() - rule.data());
    const auto put = [&](std::string_view text) {
      mutants.push_back(std::string(rule).replace(at, token->text.size(), text));
    };
    if (token->text == "require") mutants.push_back(std::string(rule).erase(at, rule.find('\n', at) - at));
    for (auto [exchange, end] = exchanges.equal_range(token->text); exchange != end; ++exchange) put(exchange->second);
    if (const std::optional<Int> number =
            token->kind == Token::Kind::number ? parse_integer(token->text) : std::nullopt) {
      put(std::to_string(static_cast<std::uint64_t>(*number) + 1));
      put("(" + std::to_string(*number - 1) + ")");
    }
    const auto parameter = std::ranges::find(parameters, token->text);
    if (token < body || parameter == parameters.end()) continue;
    // Sizes have capitals, and each stands in for the next of its own kind.
    const auto same_kind = [&](std::string_view other) { return (other[0] < 'a') == (token->text[0] < 'a'); };
    const auto next = std::find_if(parameter + 1, parameters.end(), same_kind);
    const std::string_view other = next != parameters.end() ? *next : *std::ranges::find_if(parameters, same_kind);
    if (other != token->text) put(other);
    put("(" + std::string(token->text) + " - 1)");
  }
  return mutants;
}

}  // namespace stridewise::proptests
