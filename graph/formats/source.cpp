#include <fmt/core.h>
#include <stridewise/graph/formats/source.hpp>

namespace stridewise {

Error PlacedError::in(const std::string& file) const {
  if (place.line == 0) return Error{fmt::format("{}: {}", file, what())};  // The inputs of a file without lines.
  return Error{
      fmt::format("{}:{}{}: {}", file, place.line, place.column > 0 ? fmt::format(":{}", place.column) : "", what())};
}

}  // namespace stridewise
