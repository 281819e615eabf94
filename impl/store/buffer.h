// Bytes that are appended at one end and taken from the other. It grows by realloc(), which gives a large
// block more pages without copying it, and it gives back the memory of a large message.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <string_view>

namespace redlin::impl {

class Buffer {
 public:
  Buffer() = default;
  ~Buffer() { std::free(data_); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  [[nodiscard]] std::string_view bytes() const { return {data_, size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  void append(std::string_view bytes) {
    if (spare() < bytes.size()) grow(bytes.size());
    end_at(std::ranges::copy(bytes, end()).out);
  }
  void truncate(std::size_t size) { size_ = size; }
  void drop_front(std::size_t count);
  void clear() { capacity_ > kept_bytes_max ? drop_front(size_) : truncate(0); }

  // For writing in place: make sure of the room, write from end() on, and say where the bytes now end.
  [[nodiscard]] std::size_t spare() const { return capacity_ - size_; }
  // Doubles the capacity, though not past `capacity_max` unless `room` needs it.
  void grow(std::size_t room, std::size_t capacity_max = std::string_view::npos);
  char* end() { return data_ + size_; }
  void end_at(const char* end) { size_ = static_cast<std::size_t>(end - data_); }

 private:
  static constexpr std::size_t capacity_min = 256;
  static constexpr std::size_t kept_bytes_max = std::size_t{1} << 20U;

  void set_capacity(std::size_t capacity);

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace redlin::impl
