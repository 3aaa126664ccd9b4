#include <atomic>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <tuple>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <stridewise/graph/formats/output.hpp>
#include <sys/stat.h>
#include <unistd.h>

namespace stridewise {
namespace {

namespace fs = std::filesystem;
using Parts = std::initializer_list<std::string_view>;

constexpr int max_links = 40;
constexpr const char* own_descriptors = "/proc/self/fd";

[[noreturn]] void fail(int code) { throw std::system_error(code, std::generic_category()); }

template <class Result>
Result checked(Result result) {
  if (result < 0) fail(errno);
  return result;
}

/// Runs `action`, and turns the system's refusal into an Error that names the path.
void writing(const fs::path& path, const std::function<void()>& action) {
  if (path.empty()) throw Error("an output has an empty name");
  try {
    if (path.native().find('\0') != std::string::npos) fail(EINVAL);
    action();
  } catch (const std::system_error& error) {
    throw Error(fmt::format("{}: it cannot be written: {}", path.string(), error.code().message()));
  }
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

bool is_descriptor(const fs::path& path) {
  std::error_code absent;
  return fs::equivalent(folder_of(path), own_descriptors, absent) && fs::is_symlink(path, absent);
}

/// Where its links lead, whether or not a file is there yet. A descriptor stands for itself, with its offset.
fs::path followed(fs::path path) {
  std::error_code absent;
  for (int link = 0; link < max_links && fs::is_symlink(path, absent) && !is_descriptor(path); ++link)
    path = folder_of(path) / fs::read_symlink(path, absent);
  return path;
}

/// A hidden name beside `path` that no other thread or process has, and that is short however long that one is.
fs::path draft_beside(const fs::path& path) {
  static std::atomic<unsigned> serial;
  return folder_of(path) / fmt::format(".stridewise-{}-{}-{:x}", getpid(), serial++, std::time(nullptr));
}

/// Whatever has this name is removed at the end of the scope.
struct Draft {
  explicit Draft(const fs::path& beside) : path(draft_beside(beside)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

class Descriptor {
 public:
  explicit Descriptor(int opened) : number(checked(opened)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number); }

  void write(Parts parts) const {
    for (std::string_view part : parts) {
      while (!part.empty()) {
        const ssize_t count = ::write(number, part.data(), part.size());
        pollfd room{.fd = number, .events = POLLOUT};
        if (count < 0 && (errno == EINTR || errno == EAGAIN)) {
          poll(&room, 1, -1);
        } else {
          part.remove_prefix(checked(count));
        }
      }
    }
    // A network's file system tells of a full disk only when a descriptor is closed.
    checked(close(checked(fcntl(number, F_DUPFD_CLOEXEC, 0))));
  }

  const int number;
};

void replace(const fs::path& target, Parts parts) {
  constexpr mode_t for_all = 0666;
  constexpr mode_t permissions = 0777;
  const Draft draft(target);
  // A file without a name leaves nothing behind, even if the process is killed. Not every file system has them.
  const int unnamed = access(own_descriptors, X_OK) == 0
                          ? open(folder_of(target).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, for_all)
                          : -1;
  const Descriptor file(unnamed >= 0 ? unnamed
                                     : open(draft.path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, for_all));
  if (struct stat old{}; stat(target.c_str(), &old) == 0) {
    // The owner and the permissions stay, as far as this user and this file system can keep them.
    std::ignore = fchown(file.number, old.st_uid, old.st_gid) == 0 || fchown(file.number, -1, old.st_gid) == 0;
    fchmod(file.number, old.st_mode & permissions);
  }
  file.write(parts);
  if (unnamed >= 0) {
    checked(linkat(AT_FDCWD, fmt::format("{}/{}", own_descriptors, unnamed).c_str(), AT_FDCWD, draft.path.c_str(),
                   AT_SYMLINK_FOLLOW));
  }
  fs::rename(draft.path, target);
}

void check_room_in(const fs::path& folder) {
  if (fs::exists(folder) && !fs::is_directory(folder)) fail(ENOTDIR);
  checked(access(folder.c_str(), W_OK | X_OK));
}

}  // namespace

bool is_stream(const fs::path& path) {
  std::error_code absent;
  return fs::is_other(path, absent) || is_descriptor(followed(path));
}

bool is_standard_output(const fs::path& path) {
  const fs::path target = followed(path);
  return is_descriptor(target) && target.filename() == std::to_string(STDOUT_FILENO);
}

void check_writable_file(const fs::path& path) {
  writing(path, [&] {
    const fs::path target = followed(path);
    if (fs::is_directory(target) || !target.has_filename()) fail(EISDIR);
    if (is_descriptor(target)) {
      if ((checked(fcntl(std::stoi(target.filename()), F_GETFL)) & O_ACCMODE) == O_RDONLY) fail(EBADF);
      return;
    }
    if (fs::exists(target)) checked(access(target.c_str(), W_OK));
    if (!is_stream(target)) check_room_in(folder_of(target));
  });
}

void check_writable_folder(const fs::path& folder) {
  writing(folder, [&] {
    fs::path nearest = fs::absolute(folder);
    while (!fs::exists(fs::symlink_status(nearest))) nearest = nearest.parent_path();
    check_room_in(nearest);
  });
}

void write_file(const fs::path& path, Parts parts) {
  check_writable_file(path);
  writing(path, [&] {
    const fs::path target = followed(path);
    if (!is_stream(target)) return replace(target, parts);
    std::fflush(stdout);
    Descriptor(is_descriptor(target) ? fcntl(std::stoi(target.filename()), F_DUPFD_CLOEXEC, 0)
                                     : open(target.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY))
        .write(parts);
  });
}

fs::path made_folder(const fs::path& folder) {
  writing(folder, [&] { fs::create_directories(folder); });
  return folder;
}

void write_folder(const fs::path& folder, const std::function<void(const fs::path&)>& fill) {
  const Draft draft(folder);
  fill(made_folder(draft.path));
  writing(folder, [&] {
    const Draft old(folder);
    if (fs::exists(fs::symlink_status(folder))) fs::rename(folder, old.path);
    fs::rename(draft.path, folder);
  });
}

}  // namespace stridewise
