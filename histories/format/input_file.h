// Reads a file, or standard input, and unpacks it on the way if its first bytes show that it is gzip.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

namespace redlin {

// Its functions throw InputError, also for gzip data that is damaged or cut short.
class InputFile {
 public:
  enum class Gzip : std::uint8_t { unpack, keep };

  // "-" is standard input.
  explicit InputFile(std::string path, Gzip gzip = Gzip::unpack);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  // Fills the buffer unless the input ends, and returns the count of bytes.
  std::size_t read(char* buffer, std::size_t size);
  // All that is left. Refuses more than 256 MiB, counted after unpacking.
  std::string read_all();
  // The size on disk, or 0 for a pipe.
  [[nodiscard]] std::size_t size_hint_bytes() const;

 private:
  struct Unpacker;

  std::size_t read_raw(void* buffer, std::size_t size);
  std::size_t unpack(char* buffer, std::size_t size);

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  std::unique_ptr<Unpacker> unpacker_;
};

}  // namespace redlin
