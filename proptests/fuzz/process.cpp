#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <stridewise/algebra/error.hpp>
#include <stridewise/fuzz/process.hpp>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace stridewise::fuzz {
namespace {

constexpr int pause_milliseconds = 2;
constexpr std::size_t max_line_bytes = 1 << 16;

[[noreturn]] void cannot_start(const std::string& program, int error) {
  throw Error(fmt::format("cannot start '{}': {}", program, std::generic_category().message(error)));
}

}  // namespace

std::vector<std::string> split_words(const std::string& command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const char next = command[at + 1];
    if (letter == '\\' && next != 0 && (quote == 0 || (quote == '"' && (next == '"' || next == '\\')))) {
      words.back() += command[++at];
    } else if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw Error(fmt::format("a quote is not closed in the command: {}", command));
  if (words.empty()) throw Error("the command is empty");
  return words;
}

Process::Process(const std::vector<std::string>& words, const std::filesystem::path& log, bool converses) {
  // A socket, unlike a pipe, can be written to without the risk of SIGPIPE.
  std::array ends{-1, -1};
  if (converses && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) cannot_start(words[0], errno);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, converses ? ends[1] : STDERR_FILENO, STDOUT_FILENO);
  if (converses) {
    posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  // In a group of its own it does not get the terminal's interrupt, which would look like a crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const int error = posix_spawnp(&id_, arguments[0], &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (converses) close(ends[1]);
  if (converses && error != 0) close(ends[0]);
  if (error != 0) cannot_start(words[0], error);
  channel_ = ends[0];
}

Process::~Process() {
  kill(-id_, SIGKILL);
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
  if (channel_ >= 0) close(channel_);
}

void Process::send(const std::string& text) const {
  ::send(channel_, text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

std::optional<std::string> Process::next_line() {
  pollfd request{.fd = channel_, .events = POLLIN};
  if (received_.find('\n') == std::string::npos && poll(&request, 1, pause_milliseconds) > 0) {
    std::array<char, 4096> buffer{};
    const ssize_t count = read(channel_, buffer.data(), buffer.size());
    if (count <= 0) close(std::exchange(channel_, -1));
    if (count > 0 && received_.size() > max_line_bytes) received_.resize(max_line_bytes);
    if (count > 0) received_.append(buffer.data(), count);
  }
  const std::size_t end = received_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::optional<Process::Ending> Process::ending() const {
  // It is not reaped here, so that no other process can have its number when the destructor kills the group.
  siginfo_t state{};
  if (waitid(P_PID, id_, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid == 0) return std::nullopt;
  return Ending{state.si_code != CLD_EXITED, state.si_status};
}

}  // namespace stridewise::fuzz
