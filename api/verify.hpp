#pragma once

#include <functional>

#include <stridewise/api/report.hpp>

namespace stridewise::api {

/// Compares the graphs in the files "before" and "after". The options are those of verdict.hpp.
Report verify(const Json& request);
/// The same, without checking the outputs or writing the page.
Report compare_files(const Json& request);

/// Is told how many rules are done, and how many there are. Calls never overlap.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

/// A list with one entry for each rule in "files", or for those named in "rule". Up to "jobs" are proved at once.
Report prove(const Json& request, const Progress& progress = nullptr);

}  // namespace stridewise::api
