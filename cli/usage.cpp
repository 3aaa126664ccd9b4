#include "usage.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>
#include <stridewise/algebra/substitution.hpp>
#include <stridewise/graph/formats/expression.hpp>
#include <stridewise/graph/formats/input.hpp>
#include <stridewise/graph/formats/spelling.hpp>

namespace stridewise::cli {
namespace {

/// A negative number is none.
bool is_flag(const std::string& word) {
  return word.starts_with("--") ||
         (word.size() == 2 && word[0] == '-' && std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

std::vector<std::string> flags_of(const Command& command) {
  std::vector<std::string> flags{"--json", "--help", "-h"};
  for (const Option& option : command.options) {
    if (!option.name.starts_with('-')) continue;
    const std::size_t comma = option.name.find(',');
    flags.push_back(option.name.substr(comma + 1));
    if (comma != std::string::npos) flags.push_back(option.name.substr(0, comma));
  }
  return flags;
}

bool has_name(const std::string& text, const std::string& name) {
  const auto in_name = [&](std::size_t at) {
    return at < text.size() && (text[at] == '_' || std::isalnum(static_cast<unsigned char>(text[at])) != 0);
  };
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos; ++at) {
    if (!in_name(at - 1) && !in_name(at + name.size())) return true;
  }
  return false;
}

}  // namespace

std::string flag_of(std::string key) {
  std::ranges::replace(key, '_', '-');
  return "--" + key;
}

Misuse misuse_in(std::span<const Command> table, std::span<const std::string> words, std::string cause) {
  const std::string first = words.empty() ? "" : words[0];
  const auto command = std::ranges::find(table, first, &Command::name);
  if (command == table.end()) {
    std::vector<std::string> names;
    for (const Command& known : table) names.push_back(known.name);
    return {first.empty() || is_flag(first)
                ? "the first argument must be a command"
                : fmt::format("there is no command '{}'{}", first, spelling_hint(first, names)),
            fmt::format("The commands are {}. Each has --help.", fmt::join(names, ", "))};
  }
  const std::vector<std::string> flags = flags_of(*command);
  for (const std::string& word : words) {
    if (word == "--") break;
    const std::string flag = word.substr(0, word.find('='));
    if (!is_flag(flag) || std::ranges::count(flags, flag) > 0) continue;
    cause = command->name + " has no option " + flag + spelling_hint(flag, flags);
    break;
  }
  std::string usage = "stridewise " + command->name;
  for (const Option& option : command->options) {
    const bool positional = !option.name.starts_with('-');
    const std::string name = option.name + (!positional ? " VALUE" : option.kind == Option::Kind::texts ? "..." : "");
    if (positional || option.required) usage += option.required ? " " + name : " [" + name + "]";
  }
  return {cause, "Usage: " + usage + " [options], which --help lists."};
}

void refuse_extension(const Json& files, std::string_view extension, std::string_view advice) {
  for (const std::string file : files) {
    if (has_extension(file, extension)) throw Error(fmt::format("{}: {}", file, advice));
  }
}

void check_assumptions(const Json& arguments, std::initializer_list<const char*> keys) {
  std::string question;
  for (const char* key : keys) {
    // A string iterates as a list of one.
    for (const Json& text : arguments.value(key, Json(""))) question += " " + text.get<std::string>();
  }
  std::vector<std::string> loose = arguments.value("assume", std::vector<std::string>());
  const auto tied = [&](const std::string& fact) {
    const Symbols symbols = symbols_of(parse_condition(fact));
    if (!symbols.empty() && std::ranges::none_of(symbols, [&](const auto& name) { return has_name(question, name); }))
      return false;
    question += " " + fact;
    return true;
  };
  while (std::erase_if(loose, tied) > 0) continue;
  if (!loose.empty()) throw Error("--assume '" + loose[0] + "' speaks of no symbol of the layouts");
}

}  // namespace stridewise::cli
