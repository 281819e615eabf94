#include "histories/format/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include <fmt/core.h>

#include "histories/format/input_file.h"

namespace redlin {
namespace {

// Returns errno, or 0.
int write_and_close(int descriptor, std::string_view contents) {
  int error = write_all(descriptor, contents);
  // Some file systems report a full disk only when the data is flushed.
  if (error == 0 && ::fsync(descriptor) != 0) error = errno;
  if (::close(descriptor) != 0 && error == 0) error = errno;
  return error;
}

// A complete file beside `path`, removed unless it has been renamed.
class TemporaryFile {
 public:
  TemporaryFile(const std::string& path, std::string_view contents) {
    const auto folder = std::filesystem::path(path).parent_path();
    std::error_code error;
    if (!folder.empty()) std::filesystem::create_directories(folder, error);
    if (error) throw OutputError(path, error.value());

    static std::atomic<unsigned> serial;
    int descriptor = -1;
    while (descriptor < 0) {
      name_ = folder / fmt::format(".redlin-{}-{}.tmp", ::getpid(), serial++);
      descriptor = ::open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (descriptor < 0 && errno != EEXIST) throw OutputError(path, errno);
    }
    if (const int failure = write_and_close(descriptor, contents)) {
      ::unlink(name_.c_str());
      throw OutputError(path, failure);
    }
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { ::unlink(name_.c_str()); }

  [[nodiscard]] const char* name() const { return name_.c_str(); }

 private:
  std::string name_;
};

// Returns errno, or 0.
int rename_unless_taken(const char* from, const char* to) {
  if (::renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL) return errno;
  return ::link(from, to) == 0 ? 0 : errno;  // NFS has no such rename.
}

}  // namespace

InputError::InputError(std::string_view file, std::uint64_t line, std::string_view cause)
    : std::runtime_error(fmt::format("{}{}: {}", file == "-" ? "standard input" : file,
                                     line == 0 ? "" : fmt::format(":{}", line), cause)),
      line_(line) {}

OutputError::OutputError(std::string_view file, int error)
    : std::runtime_error(fmt::format("cannot write {}: {}", file, std::generic_category().message(error))) {}

int write_all(int descriptor, std::string_view contents) {
  while (!contents.empty()) {
    const auto written = ::write(descriptor, contents.data(), contents.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) contents.remove_prefix(static_cast<std::size_t>(written));
  }
  return 0;
}

std::string read_whole_file(const std::string& path) {
  return InputFile(path, InputFile::Gzip::keep).read_all();
}

std::string write_new_file(const std::string& path, std::string_view contents) {
  const TemporaryFile temporary(path, contents);
  const std::string extension = std::filesystem::path(path).extension();
  const std::string stem = path.substr(0, path.size() - extension.size());
  for (unsigned attempt = 1;; ++attempt) {
    std::string name = attempt == 1 ? path : fmt::format("{}-{}{}", stem, attempt, extension);
    const int error = rename_unless_taken(temporary.name(), name.c_str());
    if (error == 0) return name;
    if (error != EEXIST) throw OutputError(name, error);
  }
}

void replace_file(const std::string& path, std::string_view contents) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status old = fs::status(path, ignored);
  // Renaming over a device or a pipe would destroy it.
  if (fs::exists(old) && !fs::is_regular_file(old))
    throw OutputError(fmt::format("cannot write {}: it is not a regular file", path));
  const std::string target = fs::exists(old) && fs::is_symlink(path) ? fs::canonical(path).string() : path;
  const TemporaryFile temporary(target, contents);
  if (fs::exists(old)) fs::permissions(temporary.name(), old.permissions(), ignored);
  if (std::rename(temporary.name(), target.c_str()) != 0) throw OutputError(path, errno);
}

void require_writable_folder(const std::string& folder) { const TemporaryFile probe(folder + '/', "redlin"); }

}  // namespace redlin
