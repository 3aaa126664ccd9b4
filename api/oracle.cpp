#include <ranges>

#include <fmt/format.h>
#include <stridewise/algebra/time_limit.hpp>
#include <stridewise/api/layout_answers.hpp>
#include <stridewise/api/oracle.hpp>
#include <stridewise/api/plans.hpp>
#include <stridewise/graph/formats/input.hpp>

namespace stridewise::api {
namespace {

struct Op {
  std::string_view name;
  Json (*answer)(const Json& request);
  std::string_view fields;  ///< Besides `common_fields`
};

constexpr std::string_view common_fields = "op id assume allow_empty";

bool has_word(std::string_view words, std::string_view word) {
  return std::ranges::any_of(words | std::views::split(' '), [&](auto part) { return std::ranges::equal(part, word); });
}

/// Sizes and layouts are checked as they are read.
void check_types(const Json& object) {
  const auto expect = [&](std::string_view fields, bool (Json::*fits)() const noexcept, const char* kind) {
    for (const auto& [key, value] : object.items()) {
      if (!(value.*fits)() && has_word(fields, key)) throw Error(fmt::format("{}: expected {}", key, kind));
    }
  };
  expect("trans_a trans_b b_first library_only fuse channels_last emit explain", &Json::is_boolean, "true or false");
  expect("einsum dtype output_dtype target prefer activation inner_activation conv name order", &Json::is_string,
         "a string");
  expect("scale inner_scale", &Json::is_number, "a number");
}

/// A field that is passed over would leave another question answered than the one meant.
void check_fields(const Json& object, std::string_view where, std::string_view own, std::string_view common = "") {
  if (!object.is_object()) return;
  for (const auto& [key, unused] : object.get_ref<const Json::object_t&>()) {
    if (has_word(own, key) || has_word(common, key)) continue;
    throw Error(
        fmt::format("{} has no field '{:.40}'; it has {}{}{}", where, key, own, common.empty() ? "" : " ", common));
  }
}

Json answer_plan(const Json& request) {
  check_types(request);
  return plan(request).value;
}

Json answer_check_gemm(const Json& request) {
  check_fields(RequestReader(request).field("call"), "a call",
               "m n k batch lda ldb ldc stride_a stride_b stride_c trans_a trans_b order b_first offset_bits");
  check_types(request);
  check_types(request["call"]);
  return check_gemm(request).value;
}

// clang-format off
constexpr std::array ops{
    Op{"reshape", answer_reshape, "layout to"},
    Op{"collapse", answer_collapse, "layout axes"},
    Op{"compose", answer_compose, "outer inner"},
    Op{"overlap", answer_overlap, "layout other"},
    Op{"view", answer_view, "layout steps"},
    Op{"equal", answer_equal, "layout other"},
    Op{"dense", answer_dense, "layout order"},
    Op{"in_bounds", answer_in_bounds, "layout capacity"},
    Op{"aligned", answer_aligned, "layout width"},
    Op{"describe", answer_describe, "layout"},
    Op{"inverse", answer_inverse, "layout side"},
    Op{"complement", answer_complement, "layout capacity"},
    Op{"divide", answer_divide, "layout tiler"},
    Op{"product", answer_product, "layout grid"},
    Op{"holds", answer_holds, "condition sizes"},
    Op{"plan", answer_plan,
       "einsum operands output dtype output_dtype target alignment prefer library_only fuse sizes scale bias residual "
       "activation inner_scale inner_bias inner_residual inner_activation conv stride padding dilation groups "
       "channels_last emit name explain"},
    Op{"check_gemm", answer_check_gemm, "a b c call dtype output_dtype target alignment"},
};
// clang-format on

constexpr int max_request_keys = 1024;
constexpr std::chrono::seconds time_for_a_request{5};
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

Json parsed(std::string_view text) {
  if (text.size() > max_request_bytes) {
    throw Error(fmt::format("the request is longer than the limit of {} bytes", max_request_bytes));
  }
  // Keys are searched one by one, and with a callback so is the list around an object.
  int keys_and_objects = 0;
  const auto within_limits = [&](int depth, Json::parse_event_t event, Json&) {
    if (depth > max_request_nesting) throw Error(fmt::format("the request nests deeper than {}", max_request_nesting));
    if (event == Json::parse_event_t::key || event == Json::parse_event_t::object_start) ++keys_and_objects;
    if (keys_and_objects > max_request_keys)
      throw Error(fmt::format("the request has more than the limit of {} keys and objects", max_request_keys));
    return true;
  };
  // The callback doubles the cost of parsing, and a short text with few brackets is within the limits.
  const auto brackets = std::ranges::count_if(text, [](char letter) { return letter == '[' || letter == '{'; });
  const bool small = brackets <= max_request_nesting && std::ssize(text) <= max_request_keys;
  try {
    if (text.find('\0') == std::string_view::npos)  // The parser would end there.
      return Json::parse(text, small ? Json::parser_callback_t() : within_limits);
  } catch (const Json::parse_error& error) {
    if (text_length(text) == text.size())
      throw Error(fmt::format("the request is not JSON: the fault is at byte {}", error.byte));
  } catch (const Json::out_of_range&) {
    throw Overflow();
  }
  throw Error(fmt::format("the request is not UTF-8 text: the fault is at byte {}", text_length(text) + 1));
}

void add_defaults(Json& request, const Json& defaults) {
  for (const auto& [key, value] : defaults.get_ref<const Json::object_t&>()) {
    const Json own = request.value(key, Json());
    request[key] = own.is_null() || value.is_array() ? value : own;
    if (!value.is_array()) continue;
    for (const Json& entry : own) request[key].push_back(entry);
  }
}

/// Keeps one byte more than a request may have, and skips the rest. CRLF gives a line and a blank one.
bool read_line(std::FILE* file, std::string& line) {
  line.clear();
  int letter = 0;
  while ((letter = getc_unlocked(file)) != EOF && letter != '\n' && letter != '\r') {
    if (line.size() <= max_request_bytes) line.push_back(static_cast<char>(letter));
  }
  return letter != EOF || !line.empty();
}

}  // namespace

Json answer(const Json& request) {
  const TimeLimit limit(time_for_a_request);
  const Json& name = RequestReader(request).field("op");
  for (const Op& op : ops) {
    if (!name.is_string() || name.get_ref<const std::string&>() != op.name) continue;
    check_fields(request, op.name, op.fields, common_fields);
    return op.answer(request);
  }
  std::string names;
  for (const Op& op : ops) names += fmt::format("{}{}", names.empty() ? "" : ", ", op.name);
  throw Error(fmt::format("there is no op {:.40}; there are {}", to_line(name), names));
}

std::string answer_line(std::string_view text, const Json& defaults) {
  Json request;
  Json reply;
  try {
    request = parsed(text);
    if (request.is_object()) add_defaults(request, defaults);
    reply = answer(request);
  } catch (const Error& error) {
    reply = {{"error", error.what()}};
  } catch (const Json::exception& error) {
    reply = {{"error", fmt::format("a field is missing or has the wrong type: {}", error.what())}};
  } catch (const std::bad_alloc&) {
    reply = {{"verdict", "unknown"}, {"reason", "out of memory"}};
  } catch (const std::exception& error) {
    reply = {{"verdict", "unknown"}, {"reason", error.what()}};
  }
  if (request.contains("id")) reply["id"] = request["id"];
  return to_line(reply);
}

void serve(std::FILE* requests, std::FILE* answers, const Json& defaults) {
  for (std::string line; read_line(requests, line);) {
    const std::size_t start = line.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    if (line.size() <= max_request_bytes && line.find_first_not_of(" \t", start) == std::string::npos) continue;
    const std::string reply = answer_line(line, defaults) + '\n';
    if (std::fwrite(reply.data(), 1, reply.size(), answers) != reply.size() || std::fflush(answers) != 0) {
      throw Error("the output could not be written");
    }
  }
  if (std::ferror(requests) != 0) throw Error("the input could not be read");
}

}  // namespace stridewise::api
