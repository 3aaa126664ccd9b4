// From lines to dumps.
//
// MIGraphX announces a pass, runs it and prints the module. A pass may run other passes, so announcements and dumps
// nest like brackets. After a pass of the pipeline it announces that pass again and prints the whole program: each
// module under a `module:` heading, the main one first.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>
#include <stridewise/graph/formats/migraphx/layouts.hpp>
#include <stridewise/graph/formats/migraphx/line.hpp>

namespace stridewise::migraphx {
namespace {

constexpr std::string_view pass_heading = "Pass:";
constexpr std::string_view module_heading = "module: \"";
constexpr std::string_view module_of_pass = "Module: ";
constexpr std::size_t none = std::string_view::npos;

/// Without the escape sequences of a terminal (ECMA-48): colours, titles and links, and character sets.
std::string plain(std::string_view text) {
  std::string result;
  for (std::size_t escape = 0; (escape = text.find('\x1b')) != none;) {
    result += text.substr(0, escape);
    text.remove_prefix(escape + 1);
    const std::size_t last = text.starts_with('[')   ? text.find_first_not_of("0123456789;:?", 1)
                             : text.starts_with(']') ? text.find_first_of("\a\x1b\n")
                                                     : text.find_first_not_of("()");
    text.remove_prefix(std::min(last, text.size()));
    if (!text.empty() && !text.starts_with('\n') && !text.starts_with('\x1b')) text.remove_prefix(1);
  }
  return result += text;
}

std::string_view take_line(std::string_view& text) {
  const std::size_t end = std::min(text.find('\n'), text.size());
  return trimmed(std::exchange(text, text.substr(std::min(end + 1, text.size()))).substr(0, end));
}

/// Whether a logger or a launcher may have put this before a line: a time, a rank, `[info]` or `worker-1 |`.
bool is_stamp(std::string_view text) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  if (text.empty() || text.starts_with('@') || text.starts_with("# ") || text.find(" = ") != none) return false;
  if (text.ends_with(']') || text.ends_with('|')) return true;
  const bool timed =
      std::ranges::adjacent_find(text, [&](char a, char b) { return a == ':' && is_digit(b); }) != text.end();
  const std::string_view last_word = text.substr(text.find_last_of(" \t") + 1);
  if (timed) return text.ends_with(':') || std::ranges::none_of(last_word, is_lower);
  return std::ranges::any_of(text, is_digit) && std::ranges::none_of(text, is_lower);
}

/// A heading or an instruction without the stamp before it. Any other line stays as it is.
std::string_view unstamped(std::string_view line) {
  std::size_t start = std::min({line.find(pass_heading), line.find(module_heading), line.find(module_of_pass)});
  if (const std::size_t equals = line.find(" = "); equals < start) {
    // A parameter's name may hold blanks, and is repeated.
    const std::string_view call = line.substr(equals, line.find(" -> ", equals) - equals);
    const std::string_view name = call.starts_with(" = @param:") ? call.substr(call.find(':') + 1) : "";
    const std::string_view head = line.substr(0, equals - (line.substr(0, equals).ends_with(name) ? name.size() : 0));
    start = head.find_last_of(line.starts_with('[') ? " \t]" : " \t") + 1;
  }
  return start != none && is_stamp(trimmed(line.substr(0, start))) ? line.substr(start) : line;
}

/// Whether an unfinished last line is the start of a heading or of a parameter.
bool is_stump(std::string_view line, bool within_dump) {
  if (line.empty()) return false;
  const std::size_t blank = line.find(' ');
  return pass_heading.starts_with(line) || module_heading.starts_with(line) ||
         (within_dump && (blank == none || line.substr(blank) == " ="));
}

bool is_fusion(const Instruction& instruction) {
  return instruction.op == "pointwise" || instruction.op == "fused_reduce";
}

/// A dump as it stands in the text.
struct Printed {
  Dump dump;
  bool whole_program = false;
};

class Reader {
 public:
  explicit Reader(std::string file) : file_(std::move(file)) {}

  void read(std::string_view text) {
    const bool unfinished = !text.ends_with('\n');
    bool within_dump = false;
    bool stamped = false;
    while (!text.empty()) {
      const std::string_view whole_line = take_line(text);
      const std::string_view line = unstamped(whole_line);
      ++line_;
      if (is_instruction(line)) {
        stamped = line.size() < whole_line.size();
        paragraph_.push_back(parse_instruction(line, line_));
        within_dump = true;
        continue;
      }
      const bool unreturned = !paragraph_.empty() && paragraph_.back().instruction.op != "@return";
      if (text.empty() && unfinished && (is_stump(line, within_dump) || (stamped && unreturned && !line.empty())))
        cut_off("in the middle of a line");
      if (unreturned && (line.starts_with('@') || line.find(" -> ") != none)) {
        throw PlacedError({line_}, "this line follows an instruction, and is too damaged to read as one");
      }
      end_paragraph();
      const std::size_t passes = announced_.size();
      read_other(line);
      within_dump = announced_.size() > passes || line.starts_with(module_heading);
    }
    const bool ends_in_instruction = !paragraph_.empty();
    end_paragraph();
    end_module();
    if (printed.empty()) throw PlacedError({std::max(line_, 1)}, "no MIGraphX instruction was found up to here");
    if (!announced_.empty() && !spoke_since_pass_) cut_off("after a pass is announced and before its dump");
    failed_passes = announced_;
    if (ends_in_instruction) check_end();
  }

  std::vector<Printed> printed;
  std::vector<std::string> failed_passes;

 private:
  [[noreturn]] void cut_off(std::string_view where) const {
    throw PlacedError({line_}, fmt::format("the log is cut off {}", where));
  }

  void read_other(std::string_view line) {
    if (line.starts_with(module_of_pass)) line.remove_prefix(std::min(line.find(pass_heading), line.size()));
    if (line.starts_with(pass_heading)) {
      end_module();
      open_passes_.push_back(announced_.emplace_back(trimmed(line.substr(pass_heading.size()))));
      spoke_since_pass_ = false;
    } else if (line.starts_with(module_heading)) {
      if (line.size() == module_heading.size() || !line.ends_with('"')) cut_off("in the name of a module");
      end_module();
      begin_module(std::string(line.substr(module_heading.size(), line.size() - module_heading.size() - 1)));
    } else {
      spoke_since_pass_ |= !line.empty() && !line.ends_with("ms");  // The time of a pass comes before its dump.
    }
  }

  void begin_dump(bool whole_program) {
    if (announced_.empty() && !open_passes_.empty()) announced_ = {open_passes_.back()};
    if (!open_passes_.empty()) open_passes_.pop_back();
    printed.push_back({{.file = file_, .passes = std::exchange(announced_, {})}, whole_program});
    module_ = &printed.back().dump.main;
  }

  void begin_module(const std::string& name) {
    if (printed.empty() || !announced_.empty() || name == "main" || name == printed.back().dump.main.name) {
      begin_dump(true);
    } else {
      const auto [body, fresh] = printed.back().dump.bodies.try_emplace(name);
      if (!fresh) throw PlacedError({line_}, fmt::format("the module {} is printed twice in one dump", name));
      module_ = &body->second;
    }
    module_->name = name;
  }

  void end_module() {
    if (module_ != nullptr && module_->instructions.empty()) cut_off("after the heading of a module");
    module_ = nullptr;
    positions_.clear();
  }

  /// Lines that nothing parts belong together. They continue the module before them if they can.
  void end_paragraph() {
    if (paragraph_.empty()) return;
    const auto is_defined = [&](const InstructionLine& line) { return positions_.contains(line.instruction.name); };
    if (module_ == nullptr || module_->has_return() || std::ranges::any_of(paragraph_, is_defined)) {
      end_module();
      begin_dump(false);
    }
    for (InstructionLine& line : paragraph_) append(std::move(line));
    paragraph_.clear();
  }

  void append(InstructionLine line) {
    Instruction& instruction = line.instruction;
    if (instruction.op == "@comment") return;
    const Place place{instruction.line};
    if (module_->has_return()) throw PlacedError(place, instruction.name + " comes after @return");
    for (const std::string& name : line.operand_names) {
      if (const auto found = positions_.find(name); found != positions_.end()) {
        instruction.operands.push_back(found->second);
      } else if (!module_->foreign_operand) {
        module_->foreign_operand.emplace(
            place, fmt::format("{} uses '{}', which no line above it in this dump defines", instruction.name, name));
      }
    }
    if (!positions_.emplace(instruction.name, module_->instructions.size()).second)
      throw PlacedError(place, instruction.name + " is defined twice");
    if (!module_->foreign_operand) at_instruction(instruction, [&] { check_layouts(instruction, *module_); });
    module_->instructions.push_back(std::move(instruction));
  }

  /// A module that is printed whole is followed by a blank line. This one is not.
  void check_end() {
    Dump& last = printed.back().dump;
    for (const auto& [name, body] : last.bodies) {
      if (!body.has_return() && body.instructions.back().line == line_) cut_off("before the @return of " + name);
    }
    last.open_ended = last.bodies.empty() && !last.main.has_return();
    if (last.open_ended && printed.size() > 1 && printed[printed.size() - 2].dump.main.has_return())
      cut_off("before the @return of the last dump");
  }

  std::string file_;
  int line_ = 0;
  std::vector<std::string> announced_;
  std::vector<std::string> open_passes_;
  bool spoke_since_pass_ = false;
  std::vector<InstructionLine> paragraph_;
  Module* module_ = nullptr;
  std::unordered_map<std::string, std::size_t> positions_;
};

bool calls(const Module& module, bool (*kind)(const Instruction&)) {
  return std::ranges::any_of(module.instructions, [&](const Instruction& instruction) {
    return !instruction.modules.empty() && kind(instruction);
  });
}

/// Whether each is the dump of one module, and says less than the dump of the program that its pass ends with.
/// It has no bodies, and where there are branches it may be that of a branch.
std::vector<bool> superseded_dumps(const std::vector<Printed>& printed) {
  std::vector<bool> superseded;
  bool has_branches = false;
  for (auto next = printed.begin(); next != printed.end();) {
    const auto program = std::ranges::find_if(next, printed.end(), &Printed::whole_program);
    const bool closes = program != next && program != printed.end() && program->dump.passes.size() == 1 &&
                        !program[-1].dump.passes.empty() && program[-1].dump.passes.back() == program->dump.passes[0];
    for (; next != program; ++next)
      superseded.push_back(has_branches || (closes && (next + 1 == program || calls(next->dump.main, is_fusion))));
    if (next == printed.end()) break;
    has_branches = calls(next++->dump.main, [](const Instruction& call) { return !is_fusion(call); });
    superseded.push_back(false);
  }
  return superseded;
}

/// A dump of the program holds every body, so one that lacks some where the dump before has them all is not whole.
void check_bodies(const Printed& last, const Dump& before) {
  if (!last.whole_program) return;
  const auto check = [&](const Module& module) {
    for (const Instruction& instruction : module.instructions) {
      for (const std::string& name : instruction.modules) {
        if (last.dump.bodies.contains(name) || (before.bodies.empty() && last.dump.bodies.empty())) continue;
        throw PlacedError({instruction.line}, "the log is cut off before the body of " + name);
      }
    }
  };
  check(last.dump.main);
  for (const auto& [name, body] : last.dump.bodies) check(body);
}

Log assemble(Reader& reader) {
  std::vector<Printed>& printed = reader.printed;
  const std::vector<bool> superseded = superseded_dumps(printed);
  Log log;
  std::vector<std::string> passes;
  std::unordered_set<std::string> noted;
  const auto note = [&](const std::vector<std::string>& more) {
    for (const std::string& pass : more) {
      if (noted.insert(pass).second) passes.push_back(pass);
    }
  };
  for (std::size_t position = 0; position < printed.size(); ++position) {
    Dump& dump = printed[position].dump;
    note(dump.passes);
    if (superseded[position]) continue;
    if (dump.main.instructions.empty()) throw PlacedError({}, "a dump holds nothing but comments");
    if (dump.main.foreign_operand) throw PlacedError(*dump.main.foreign_operand);
    if (position + 1 == printed.size() && !log.dumps.empty()) check_bodies(printed[position], log.dumps.back());
    dump.passes = std::exchange(passes, {});
    noted = {};
    log.dumps.push_back(std::move(dump));
  }
  note(reader.failed_passes);
  log.failed_passes = passes;
  return log;
}

}  // namespace

std::vector<std::size_t> Module::outputs() const {
  return has_return() ? instructions.back().operands : std::vector{instructions.size() - 1};
}

std::vector<bool> Module::live() const {
  std::vector<bool> used(instructions.size());
  used.back() = true;
  for (std::size_t position = used.size(); position-- > 0;) {
    if (!used[position]) continue;
    for (const std::size_t operand : instructions[position].operands) used[operand] = true;
  }
  return used;
}

bool is_migraphx_text(std::string_view text) {
  const std::string lines = plain(text);
  for (std::string_view rest = lines; !rest.empty();) {
    const std::string_view line = unstamped(take_line(rest));
    if (!line.starts_with('#') && is_instruction(line)) return true;
  }
  return false;
}

Log read_log(const Source& source) {
  return in_file(source.name, [&] {
    Reader reader(source.name);
    reader.read(plain(source.text));
    return assemble(reader);
  });
}

}  // namespace stridewise::migraphx
