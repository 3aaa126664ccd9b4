// A user's name may be any bytes. These spell it so that it stays a name in a terminal, a folder and a Python script.
#pragma once

#include <string>
#include <string_view>

namespace stridewise {

/// With `\xHH` for each byte that is not UTF-8, or is part of a character that moves the cursor or reorders text.
std::string visible(std::string_view text);

/// One component of a path, with room for an extension. Different names give different ones.
/// Slashes, `%` and what `visible` escapes become `%HH`, and a long name ends in a hash.
std::string file_name(std::string_view name);

/// An identifier that neither Python nor a replay uses. Different names give different ones.
std::string python_name(std::string_view name);
/// An expression of the `.sw` language, with its names and strings spelt for Python.
std::string python_text(std::string_view expression);

}  // namespace stridewise
