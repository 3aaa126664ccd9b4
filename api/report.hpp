// Requests and reports are JSON values, the same behind every interface.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace stridewise::api {

using Json = nlohmann::ordered_json;

/// A command's exit status.
enum class Status { done = 0, refuted = 1, bad_input = 2, unknown = 3 };

/// Among mixed results the order is bad input, refuted, unknown, done.
constexpr Status worst(Status a, Status b) {
  for (const Status status : {Status::bad_input, Status::refuted, Status::unknown}) {
    if (a == status || b == status) return status;
  }
  return Status::done;
}

struct Report {
  Json value;
  Status status = Status::done;
};

/// One line. Bytes that are not UTF-8 become U+FFFD.
std::string to_line(const Json& value);

}  // namespace stridewise::api
