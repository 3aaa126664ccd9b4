// The oracle: one JSON request in, one answer out.
#pragma once

#include <cstdio>
#include <string_view>

#include <stridewise/api/report.hpp>

namespace stridewise::api {

inline constexpr std::size_t max_request_bytes = std::size_t{1} << 20;
inline constexpr int max_request_nesting = 32;

/// Throws Error for a bad request, and Undecided for one that is left open.
Json answer(const Json& request);

/// The answer as one line without its end. A bad request gives `{"error": ...}`. An "id" comes back as it is.
/// `defaults` holds the fields that a request need not repeat; a list there is joined with the request's own.
std::string answer_line(std::string_view request, const Json& defaults = Json::object());

/// Answers each line that is not blank, and flushes. Memory does not grow with the stream or with a long line.
void serve(std::FILE* requests, std::FILE* answers, const Json& defaults = Json::object());

}  // namespace stridewise::api
