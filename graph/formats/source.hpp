// Text files, and errors that name a place in one.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <stridewise/algebra/error.hpp>

namespace stridewise {

inline constexpr std::size_t max_text_bytes = std::size_t{256} << 20;

struct Source {
  std::string name;
  std::string text;
};

/// The file without its byte-order mark. Throws Error if it cannot be read or is longer than `max_text_bytes`.
Source read_source(const std::filesystem::path& path);

/// Writes the parts one after the other. The file is whole or absent. Throws Error.
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

struct Place {
  int line = 1;
  int column = 0;  ///< 0 stands for the whole line.
};

/// Bad input whose place is known, but not yet its file.
class PlacedError : public Error {
 public:
  PlacedError(Place where, const std::string& cause) : Error(cause), place(where) {}

  /// `file:line:column: cause`
  [[nodiscard]] Error in(const std::string& file) const;

  Place place;
};

/// Runs `action`, and gives `place` to an Error that has none.
template <class Action>
auto at_place(Place place, const Action& action) {
  try {
    return action();
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    throw PlacedError(place, error.what());
  }
}

/// Runs `action`, and puts `file` in front of its PlacedError.
template <class Action>
auto in_file(const std::string& file, const Action& action) {
  try {
    return action();
  } catch (const PlacedError& error) {
    throw error.in(file);
  }
}

}  // namespace stridewise
