#include <stridewise/api/report.hpp>

namespace stridewise::api {

std::string to_line(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace stridewise::api
