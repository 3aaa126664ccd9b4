// Hints for misspelt names.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace stridewise {

/// `; did you mean 'NAME'?` with the nearest of `names`, or nothing if none is near. Case, `-` and `_` do not count.
std::string spelling_hint(std::string_view word, std::span<const std::string> names);

}  // namespace stridewise
