// A child process that does not outlive its owner.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

namespace stridewise::fuzz {

/// As a shell splits words, with quotes and backslashes, but nothing is expanded. Throws Error for an open quote.
std::vector<std::string> split_words(const std::string& command);

class Process {
 public:
  /// Its standard error goes to `log`. Without `converses`, so does its output, and it has no input. Throws Error.
  Process(const std::vector<std::string>& words, const std::filesystem::path& log, bool converses);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills it, and what it has started.
  ~Process();

  void send(const std::string& text) const;
  /// Waits a few milliseconds at most.
  std::optional<std::string> next_line();

  struct Ending {
    bool by_signal;
    int code;
  };
  /// Nothing while it runs.
  [[nodiscard]] std::optional<Ending> ending() const;

 private:
  pid_t id_ = 0;
  int channel_ = -1;
  std::string received_;
};

}  // namespace stridewise::fuzz
