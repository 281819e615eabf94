#include "impl/store/buffer.h"

#include <new>

namespace redlin::impl {

void Buffer::drop_front(std::size_t count) {
  if (count > 0) end_at(std::copy(data_ + count, end(), data_));
  if (capacity_ > kept_bytes_max && size_ < capacity_ / 4) set_capacity(std::max(capacity_min, size_));
}

void Buffer::grow(std::size_t room, std::size_t capacity_max) {
  set_capacity(std::max({capacity_min, std::min(2 * capacity_, capacity_max), size_ + room}));
}

void Buffer::set_capacity(std::size_t capacity) {
  void* data = std::realloc(data_, capacity);
  if (data == nullptr) throw std::bad_alloc();
  data_ = static_cast<char*>(data);
  capacity_ = capacity;
}

}  // namespace redlin::impl
