// A command is data: flags in, a report from api/, words out.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <stridewise/api/report.hpp>

namespace stridewise::cli {

using api::Json;

struct Option {
  enum class Kind { flag, text, texts, integer, number };

  /// `--save-inputs` arrives as "save_inputs". A name without dashes is a positional argument.
  std::string name;
  Kind kind;
  std::string help;
  bool required = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  /// Gets an object of the options that were given. Throws Error for bad input and Undecided for unknown.
  std::function<api::Report(const Json& arguments)> run;
  /// Prints a report for people; `--json` prints the value instead. A command that prints as it runs has none.
  std::function<void(const Json& report)> print;
};

}  // namespace stridewise::cli
