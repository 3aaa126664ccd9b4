#include <string>

#include <stridewise/graph/dtype.hpp>

namespace stridewise {

DType parse_dtype(std::string_view name) {
  std::string known;
  for (int position = 0; position <= static_cast<int>(DType::boolean); ++position) {
    const auto type = static_cast<DType>(position);
    if (info(type).name == name) return type;
    known += " " + std::string(info(type).name);
  }
  throw Error("unknown type '" + std::string(name) + "'; the types are" + known);
}

}  // namespace stridewise
