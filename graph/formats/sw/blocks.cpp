#include <algorithm>
#include <set>

#include <stridewise/graph/formats/sw/blocks.hpp>

namespace stridewise::sw {
namespace {

constexpr std::size_t max_parameters = 4096;

bool accept_word(Parser& parser, std::string_view word) {
  if (parser.peek().kind != Token::Kind::name || parser.peek().text != word || parser.sees("=", 1)) return false;
  parser.expect(Token::Kind::name, word);
  return true;
}

bool sees_assignment(const Parser& parser) {
  std::size_t ahead = 0;
  while (parser.peek(ahead).kind == Token::Kind::name && parser.sees(",", ahead + 1)) ahead += 2;
  return parser.peek(ahead).kind == Token::Kind::name && parser.sees("=", ahead + 1);
}

void parse_parameters(Parser& parser, Block& block) {
  std::set<std::string_view> names;
  parser.expect("(");
  while (!parser.accept(")")) {
    const Token name = parser.expect(Token::Kind::name, "a parameter");
    if (!names.insert(name.text).second) {
      throw PlacedError(name.place, "there are two parameters named '" + std::string(name.text) + "'");
    }
    if (names.size() > max_parameters)
      throw PlacedError(name.place, "more than the limit of " + std::to_string(max_parameters) + " parameters");
    Declaration& declaration = block.parameters.emplace_back(Declaration{std::string(name.text), name.place});
    if (block.kind != Block::Kind::definition) {
      parser.expect(":");
      declaration.type = parser.expression();
    }
    if (!parser.sees(")") && !parser.accept(",")) parser.fail("',' or ')'");
  }
}

void parse_body(Parser& parser, Block& block) {
  for (parser.skip_newlines();; parser.skip_newlines()) {
    Statement statement;
    if (sees_assignment(parser)) {
      do statement.targets.emplace_back(parser.expect(Token::Kind::name, "a name").text);
      while (parser.accept(","));
      parser.expect("=");
    } else if (!accept_word(parser, "require")) {
      break;
    }
    statement.value = parser.expressions(statement.text);
    parser.expect(Token::Kind::newline, "the end of the line");
    block.statements.push_back(std::move(statement));
  }
  const auto add_result = [&] {
    Statement& result = block.results.emplace_back();
    result.value = parser.expressions(result.text);
  };
  if (block.kind != Block::Kind::rule && !accept_word(parser, "return")) parser.fail("a statement or 'return'");
  add_result();
  if (block.kind == Block::Kind::rule) {
    parser.skip_newlines();
    parser.expect("=>");
    parser.skip_newlines();
    add_result();
  }
  parser.skip_newlines();
}

Block parse_block(Parser& parser) {
  Block block{Block::Kind::rule};
  if (accept_word(parser, "graph")) {
    block.kind = Block::Kind::graph;
  } else if (accept_word(parser, "def")) {
    block.kind = Block::Kind::definition;
  } else if (!accept_word(parser, "rule")) {
    parser.fail("'rule', 'graph' or 'def'");
  }
  const Token name = parser.expect(Token::Kind::name, "a name");
  block.name = name.text;
  block.place = name.place;
  parse_parameters(parser, block);
  parser.skip_newlines();
  parser.expect("{");
  parse_body(parser, block);
  parser.expect("}");
  return block;
}

}  // namespace

std::vector<Block> parse_blocks(std::string_view text) {
  Parser parser(text);
  std::vector<Block> blocks;
  std::set<std::string> names;
  for (parser.skip_newlines(); parser.peek().kind != Token::Kind::end; parser.skip_newlines()) {
    const Block& block = blocks.emplace_back(parse_block(parser));
    if (!names.insert(block.name).second) throw PlacedError(block.place, "the name '" + block.name + "' is used twice");
  }
  return blocks;
}

}  // namespace stridewise::sw
