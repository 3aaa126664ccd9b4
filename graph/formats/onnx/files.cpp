#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <stridewise/algebra/error.hpp>
#include <stridewise/graph/formats/onnx/files.hpp>
#include <sys/mman.h>
#include <unistd.h>

namespace stridewise::onnx {

Bytes owned_bytes(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return {std::as_bytes(std::span(*owner)), owner};
}

Bytes map_file(const std::filesystem::path& path) {
  std::error_code failure;
  const std::size_t size = std::filesystem::file_size(path, failure);
  if (failure == std::errc::not_supported) throw Error("cannot be read: it is no regular file");
  if (failure) throw Error("cannot be read: " + failure.message());
  if (size == 0) return {};
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* start = descriptor < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  failure.assign(errno, std::generic_category());
  if (descriptor >= 0) close(descriptor);
  if (start == MAP_FAILED) throw Error("cannot be read: " + failure.message());
  return {{static_cast<const std::byte*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); })};
}

const Bytes& DataFolder::file(const std::string& location) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  try {
    const std::filesystem::path folder = std::filesystem::canonical(folder_);
    const std::filesystem::path path = std::filesystem::weakly_canonical(folder / location);
    if (std::filesystem::path(location).is_absolute() || std::ranges::mismatch(folder, path).in1 != folder.end())
      throw Error("lies outside the model's folder");
    return files_[location] = map_file(path);
  } catch (const std::runtime_error& error) {
    throw Error(fmt::format("the data file '{}' {}", location, error.what()));
  }
}

std::vector<std::filesystem::path> DataFolder::paths() const {
  std::vector<std::filesystem::path> paths;
  paths.reserve(files_.size());
  for (const auto& [location, bytes] : files_) paths.push_back(folder_ / location);
  return paths;
}

}  // namespace stridewise::onnx
