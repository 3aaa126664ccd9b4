// The table of commands. Each is defined in the file of its name.
#pragma once

#include "command.hpp"

namespace stridewise::cli {

Command oracle_command();
Command view_command();

Command verify_command();
Command prove_command();
Command trace_command();
Command fuzz_command();
Command inspect_command();

Command optimize_command();
Command lower_command();
Command run_command();
/// These two, which also take the file of a model.
Command lower_with_models();
Command run_with_models();
Command check_gemm_command();
Command gpu_check_command();

inline std::vector<Command> commands() {
  std::vector<Command> table;
  table.push_back(view_command());
  table.push_back(oracle_command());
  table.push_back(verify_command());
  table.push_back(prove_command());
  table.push_back(optimize_command());
  table.push_back(lower_with_models());
  table.push_back(run_with_models());
  table.push_back(check_gemm_command());
  table.push_back(gpu_check_command());
  table.push_back(trace_command());
  table.push_back(fuzz_command());
  table.push_back(inspect_command());
  return table;
}

}  // namespace stridewise::cli
