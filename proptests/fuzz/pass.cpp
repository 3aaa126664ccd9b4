#include <algorithm>
#include <cstring>
#include <fstream>

#include <fmt/core.h>
#include <stridewise/fuzz/pass.hpp>
#include <stridewise/fuzz/process.hpp>
#include <stridewise/graph/formats/onnx.hpp>
#include <unistd.h>

namespace stridewise::fuzz {
namespace {

namespace fs = std::filesystem;
using enum PassResult::Kind;
using Seconds = std::chrono::duration<double>;

constexpr Seconds start_limit{120};
constexpr std::uintmax_t max_bytes_kept = 1 << 20;

/// The end of the file.
std::string bytes_of(const fs::path& path) {
  std::error_code missing;
  const std::uintmax_t size = fs::file_size(path, missing);
  std::string bytes(missing ? 0 : std::min(size, max_bytes_kept), '\0');
  std::ifstream(path, std::ios::binary).seekg(-std::ssize(bytes), std::ios::end).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::string replaced(std::string text, std::string_view from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

/// A command may paste its files' names into a shell's line, and a worker reads them as lines. So they are plain.
fs::path plain_temporary_folder() {
  std::error_code missing;
  const std::string wished = fs::absolute(fs::temp_directory_path(missing), missing);
  const auto is_plain = [](unsigned char letter) {
    return letter >= 0x80 || std::isalnum(letter) != 0 || std::strchr("/._-", letter) != nullptr;
  };
  return !wished.empty() && std::ranges::all_of(wished, is_plain) ? wished : P_tmpdir;
}

/// Runs a command on files in a temporary folder.
class Runner {
 public:
  Runner(const std::string& command, PassLimits limits) : words_(split_words(command)), limits_(std::move(limits)) {
    std::string pattern = plain_temporary_folder() / "stridewise-fuzz-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw Error(fmt::format("{}: {}", pattern, std::strerror(errno)));
    folder_ = pattern;
  }
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() {
    process_.reset();
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  PassResult run_program(const onnx::Model& model) {
    offer(model);
    std::vector<std::string> words = words_;
    for (std::string& word : words) word = replaced(replaced(word, "{in}", input()), "{out}", output());
    process_.emplace(words, log(), false);
    return await(limits_.per_run, [](const std::string&) { return std::nullopt; }, true);
  }

  PassResult ask_worker(const onnx::Model& model) {
    if (!process_) {
      process_.emplace(words_, log(), true);
      PassResult start = await(start_limit, [](const std::string& line) {
        return line == "ready" ? std::optional(PassResult()) : std::nullopt;
      });
      if (start.kind == stopped) return start;
      if (start.kind != done) throw Error("the worker did not print 'ready': " + start.message);
    }
    offer(model);
    fs::resize_file(log(), 0);
    process_->send(fmt::format("{}\n{}\n", input().string(), output().string()));
    return await(limits_.per_run, [&](const std::string& line) -> std::optional<PassResult> {
      const std::string word = line.substr(0, line.find(' '));
      if (line == "done") return written();
      if (word != "rejected" && word != "failed") return std::nullopt;
      return PassResult{.kind = word == "failed" ? failed : rejected,
                        .message = line.substr(std::min(word.size() + 1, line.size()))};
    });
  }

 private:
  [[nodiscard]] fs::path input() const { return folder_ / "before.onnx"; }
  [[nodiscard]] fs::path output() const { return folder_ / "after.onnx"; }
  [[nodiscard]] fs::path log() const { return folder_ / "log"; }

  void offer(const onnx::Model& model) const {
    // Earlier results may be mapped, and a file that is removed stays as it was for those.
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      if (entry.path() != log()) fs::remove_all(entry.path());
    }
    onnx::save(model, input());
  }

  [[nodiscard]] PassResult written() const {
    if (!fs::exists(output())) return {.kind = failed, .message = "it wrote no model"};
    try {
      onnx::Model model = *onnx::load(output());
      model.file.clear();
      return {.model = std::move(model)};
    } catch (const Error& error) {
      return {.kind = unreadable,
              .message = replaced(error.what(), (folder_ / "").string(), ""),
              .bytes = bytes_of(output())};
    }
  }

  /// With the last line that it printed.
  [[nodiscard]] PassResult ended(Process::Ending ending) const {
    std::string text = replaced(bytes_of(log()), (folder_ / "").string(), "");
    text.erase(text.find_last_not_of(" \r\n") + 1);
    text.erase(0, text.rfind('\n') + 1);
    const std::string how = ending.by_signal ? strsignal(ending.code) : fmt::format("exit status {}", ending.code);
    return {.kind = ending.by_signal                  ? died
                    : ending.code == rejection_status ? rejected
                                                      : failed,
            .message = text.empty() ? how : fmt::format("{}: {}", how, text)};
  }

  /// The process is gone afterwards, unless it gave an answer.
  PassResult await(Seconds limit, const std::function<std::optional<PassResult>(const std::string&)>& answer_in,
                   bool ends_by_itself = false) {
    const auto start = std::chrono::steady_clock::now();
    for (std::optional<PassResult> result;;) {
      const std::optional<Process::Ending> ending = process_->ending();
      const std::optional<std::string> line = process_->next_line();
      if (line) result = answer_in(*line);
      if (result) return *std::move(result);
      if (ending && !line) {
        result = ends_by_itself && !ending->by_signal && ending->code == 0 ? written() : ended(*ending);
      } else if (std::chrono::steady_clock::now() - start > limit) {
        result = {.kind = hung, .message = fmt::format("no answer within {:g} s", limit.count())};
      } else if (limits_.should_stop()) {
        result = {.kind = stopped};
      }
      if (result) return process_.reset(), *std::move(result);
    }
  }

  std::vector<std::string> words_;
  PassLimits limits_;
  fs::path folder_;
  std::optional<Process> process_;
};

}  // namespace

Pass function_pass(Rewrite rewrite) {
  return [rewrite = std::move(rewrite)](const onnx::Model& model) -> PassResult {
    try {
      return {.model = rewrite(model)};
    } catch (const std::exception& error) {
      return {.kind = failed, .message = error.what()};
    }
  };
}

Pass program_pass(const std::string& command, PassLimits limits) {
  if (command.find("{in}") == std::string::npos || command.find("{out}") == std::string::npos)
    throw Error("the command must name its files as {in} and {out}: " + command);
  return std::bind_front(&Runner::run_program, std::make_shared<Runner>(command, std::move(limits)));
}

Pass worker_pass(const std::string& command, PassLimits limits) {
  return std::bind_front(&Runner::ask_worker, std::make_shared<Runner>(command, std::move(limits)));
}

}  // namespace stridewise::fuzz
