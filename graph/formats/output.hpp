// Everything that is written goes through here, and through `write_file` of source.hpp. All of it throws Error.
#pragma once

#include <functional>

#include <stridewise/graph/formats/source.hpp>

namespace stridewise {

/// Whether it is a pipe, a device or an open descriptor such as /dev/stdout. Those are written to, and not replaced.
bool is_stream(const std::filesystem::path& path);
/// Whether it is a name for this process's standard output.
bool is_standard_output(const std::filesystem::path& path);

/// Refuses now what `write_file` would refuse at its start. It creates nothing.
void check_writable_file(const std::filesystem::path& path);
/// The same for a folder, which may be missing together with those above it.
void check_writable_folder(const std::filesystem::path& folder);

/// Creates the folder if it is missing.
std::filesystem::path made_folder(const std::filesystem::path& folder);

/// `fill` writes into a hidden folder, which then takes the place of `folder`. So that is whole or absent.
void write_folder(const std::filesystem::path& folder, const std::function<void(const std::filesystem::path&)>& fill);

}  // namespace stridewise
