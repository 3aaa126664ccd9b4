#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <span>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>
#include <malloc.h>
#include <stridewise/algebra/integer.hpp>
#include <stridewise/api/outputs.hpp>
#include <stridewise/graph/formats/names.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include "commands.hpp"
#include "usage.hpp"

namespace stridewise::cli {
namespace {

/// CLI11 splits a value in square brackets at its commas, unless it ends otherwise. No argument can hold this byte.
constexpr char shield = '\0';

std::vector<std::string> shielded_in_reverse(std::span<const std::string> arguments) {
  std::vector<std::string> texts(arguments.rbegin(), arguments.rend());
  for (std::string& text : texts) {
    if (text.starts_with('[') && text.ends_with(']')) text += shield;
  }
  return texts;
}

std::string unshielded(std::string text) { return std::erase(text, shield), text; }

template <class Value>
CLI::Option* add_value(CLI::App& app, const Option& option, Json& arguments, const std::string& key) {
  const std::function<void(const Value&)> store = [&arguments, key](const Value& value) { arguments[key] = value; };
  return app.add_option_function<Value>(option.name, store, option.help)->transform(unshielded);
}

CLI::Option* add(CLI::App& app, const Option& option, Json& arguments) {
  std::string key = option.name.substr(option.name.find_first_not_of('-', option.name.find(',') + 1));
  std::ranges::replace(key, '-', '_');
  switch (option.kind) {
    case Option::Kind::text: return add_value<std::string>(app, option, arguments, key);
    case Option::Kind::integer: return add_value<Int>(app, option, arguments, key);
    case Option::Kind::number: return add_value<double>(app, option, arguments, key);
    case Option::Kind::texts:
      // Without this, an option would swallow the positional arguments after it.
      return add_value<std::vector<std::string>>(app, option, arguments, key)
          ->allow_extra_args(!option.name.starts_with('-'));
    case Option::Kind::flag: break;
  }
  return app.add_flag_callback(option.name, [&arguments, key] { arguments[key] = true; }, option.help);
}

/// It throws nothing where a stream is full or closed.
api::Status fail(api::Status status, const std::string& cause, bool json) {
  if (std::ferror(stdout) != 0) return status;  // `flushed` tells of that.
  const bool unknown = status == api::Status::unknown;
  if (json)
    std::puts(api::to_line(unknown ? Json{{"verdict", "unknown"}, {"reason", cause}} : Json{{"error", cause}}).c_str());
  std::fputs(fmt::format("{}: {}\n", unknown ? "unknown" : "error", visible(cause)).c_str(), stderr);
  return status;
}

int flushed(int status) {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  std::fputs("error: the output could not be written\n", stderr);
  return static_cast<int>(api::Status::bad_input);
}

api::Status run(const Command& command, const Json& arguments, bool json) {
  try {
    const bool prints_file = api::writes_standard_output(arguments);
    if (prints_file && json) throw Error("--json and a file cannot both go to standard output");
    const api::Report report = command.run(arguments);
    if (prints_file) dup2(STDERR_FILENO, STDOUT_FILENO);
    if (command.print && json) fmt::print("{}\n", api::to_line(report.value));
    if (command.print && !json) command.print(api::for_a_terminal(report.value));
    return report.status;
  } catch (const Error& error) {
    return fail(api::Status::bad_input, error.what(), json);
  } catch (const std::bad_alloc&) {
    return fail(api::Status::unknown, "out of memory", json);
  } catch (const std::exception& error) {
    return fail(api::Status::unknown, error.what(), json);
  }
}

/// Starting Z3 fills 16 MiB of tables. In small pages that takes longer than a small proof, so the heap begins with
/// huge ones where the system has them. A page that is never touched costs nothing.
void begin_heap_with_huge_pages() {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  constexpr std::size_t bytes = 12 * huge_page;
  mallopt(M_MMAP_THRESHOLD, bytes + 2 * huge_page);
  mallopt(M_TRIM_THRESHOLD, 2 * bytes);
  void* const start = std::aligned_alloc(huge_page, bytes);
  if (start != nullptr) madvise(start, bytes, MADV_HUGEPAGE);
  std::free(start);
}

int run_program(int argc, char** argv) {
  CLI::App app("Exact layouts, proved rewrites and proved GEMM plans for tensor compilers.", "stridewise");
  app.set_version_flag("--version", STRIDEWISE_VERSION);
  app.footer("Exit status: 0 proved or done, 1 refuted, 2 bad input, 3 unknown.");
  app.require_subcommand(1);
  const std::vector<Command> table = commands();
  Json arguments = Json::object();
  bool json = false;
  for (const Command& command : table) {
    CLI::App& subcommand = *app.add_subcommand(command.name, command.summary);
    // Declaring every command's options would take longer than most answers.
    if (std::find(argv + 1, argv + argc, command.name) == argv + argc) continue;
    for (const Option& option : command.options) add(subcommand, option, arguments)->required(option.required);
    subcommand.add_flag("--json", json, "Print one JSON value");
  }
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  try {
    app.parse(shielded_in_reverse(words));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto [cause, advice] = misuse_in(table, words, error.what());
    const api::Status status = fail(api::Status::bad_input, cause, std::ranges::count(words, "--json") > 0);
    std::fputs((advice + "\n").c_str(), stderr);
    return static_cast<int>(status);
  }
  const auto chosen = std::ranges::find(table, app.get_subcommands().front()->get_name(), &Command::name);
  return static_cast<int>(run(*chosen, arguments, json));
}

}  // namespace
}  // namespace stridewise::cli

int main(int argc, char** argv) {
  // Past `ulimit -f` a write then fails as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  stridewise::cli::begin_heap_with_huge_pages();
  return stridewise::cli::flushed(stridewise::cli::run_program(argc, argv));
}
