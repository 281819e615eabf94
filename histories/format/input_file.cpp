#include "histories/format/input_file.h"

#include <sys/stat.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "histories/format/files.h"

namespace redlin {
namespace {

constexpr std::size_t input_block_bytes = std::size_t{1} << 16U;

int leave_open(std::FILE* /*stream*/) { return 0; }

}  // namespace

// Not gzread(), which silently drops whatever follows the compressed data, such as an appended history.
struct InputFile::Unpacker {
  z_stream zlib{};
  std::array<Bytef, input_block_bytes> packed{};
  bool between_members = false;  // Joined gzip files are one gzip file, which may end only here.
};

InputFile::InputFile(std::string path, Gzip gzip)
    : path_(std::move(path)),
      stream_(path_ == "-" ? stdin : std::fopen(path_.c_str(), "rbe"),
              path_ == "-" ? leave_open : std::fclose) {
  if (!stream_) throw InputError(path_, 0, std::generic_category().message(errno));
  // A pipe can take back only one byte. No text starts with this one, and zlib checks the next.
  constexpr int gzip_first_byte = 0x1F;
  const int first = std::getc(stream_.get());
  if (std::ferror(stream_.get()) != 0) throw InputError(path_, 0, std::generic_category().message(errno));
  if (std::ungetc(first, stream_.get()) != gzip_first_byte || gzip == Gzip::keep) return;
  constexpr int gzip_only = 16;
  unpacker_ = std::make_unique<Unpacker>();
  if (inflateInit2(&unpacker_->zlib, gzip_only + MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

InputFile::~InputFile() {
  if (unpacker_) inflateEnd(&unpacker_->zlib);
}

std::size_t InputFile::read(char* buffer, std::size_t size) {
  return unpacker_ ? unpack(buffer, size) : read_raw(buffer, size);
}

std::size_t InputFile::read_raw(void* buffer, std::size_t size) {
  const std::size_t count = std::fread(buffer, 1, size, stream_.get());
  if (std::ferror(stream_.get()) != 0) throw InputError(path_, 0, std::generic_category().message(errno));
  return count;
}

std::size_t InputFile::unpack(char* buffer, std::size_t size) {
  auto& [zlib, packed, between_members] = *unpacker_;
  zlib.next_out = reinterpret_cast<Bytef*>(buffer);
  zlib.avail_out = static_cast<uInt>(size);
  while (zlib.avail_out > 0) {
    if (zlib.avail_in == 0) {
      zlib.next_in = packed.data();
      zlib.avail_in = static_cast<uInt>(read_raw(packed.data(), packed.size()));
    }
    if (zlib.avail_in == 0 && between_members) break;
    if (between_members) inflateReset(&zlib);
    const int status = inflate(&zlib, Z_NO_FLUSH);
    between_members = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) throw InputError(path_, 0, "the gzip file is cut short");
    if (status != Z_OK && !between_members) throw InputError(path_, 0, "the gzip file is damaged");
  }
  return size - zlib.avail_out;
}

std::string InputFile::read_all() {
  constexpr std::size_t bytes_max = std::size_t{256} << 20U;
  std::string contents;
  std::array<char, input_block_bytes> block{};
  while (const std::size_t size = read(block.data(), block.size())) {
    if (contents.size() + size > bytes_max) throw InputError(path_, 0, "the file is larger than 256 MiB");
    contents.append(block.data(), size);
  }
  return contents;
}

std::size_t InputFile::size_hint_bytes() const {
  struct stat status = {};
  const bool sized = ::fstat(::fileno(stream_.get()), &status) == 0 && S_ISREG(status.st_mode);
  return sized ? static_cast<std::size_t>(status.st_size) : 0;
}

}  // namespace redlin
