#include <stridewise/api/oracle.hpp>

#include "commands.hpp"

namespace stridewise::cli {

Command oracle_command() {
  return {"oracle",
          "Answer layout and GEMM questions: one JSON request a line in, one answer a line out",
          {{"--allow-empty", Option::Kind::flag, "A symbol in a shape may be 0"},
           {"--assume", Option::Kind::texts, "A fact that every request assumes"}},
          [](const Json& arguments) {
            api::serve(stdin, stdout, arguments);
            return api::Report{};
          }};
}

}  // namespace stridewise::cli
