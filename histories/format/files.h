// Errors for files that cannot be read or written, and writes that are whole or absent.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace redlin {

// Bad input. what() is "FILE:LINE: cause", or "FILE: cause" when `line` is 0.
class InputError : public std::runtime_error {
 public:
  InputError(std::string_view file, std::uint64_t line, std::string_view cause);
  [[nodiscard]] std::uint64_t line() const { return line_; }

 private:
  std::uint64_t line_;
};

// A file could not be written, as on a full disk. what() names the file and the cause.
class OutputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  OutputError(std::string_view file, int error);  // From an errno.
};

// Returns errno, or 0.
int write_all(int descriptor, std::string_view contents);

// For small files. "-" is standard input. Throws InputError, also for one of more than 256 MiB.
std::string read_whole_file(const std::string& path);

// Both writers create missing folders, show other processes the whole file or none of it, and throw
// OutputError. They are safe to call from several threads and processes at once.

// Never overwrites: if "out/a.jsonl" exists it writes "out/a-2.jsonl", and so on. Returns the path used.
std::string write_new_file(const std::string& path, std::string_view contents);

// Replaces the file if it exists, and keeps its permissions and any symbolic link to it.
void replace_file(const std::string& path, std::string_view contents);

// Creates the folder if need be. Throws OutputError if no file can be written there.
void require_writable_folder(const std::string& folder);

}  // namespace redlin
