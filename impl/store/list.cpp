#include "impl/store/list.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace redlin::impl {

RingList::Element::Element(std::string_view bytes) {
  if (bytes.size() <= short_size_max) {
    std::ranges::copy(bytes, bytes_.begin());
    short_size_ = static_cast<std::uint8_t>(bytes.size());
    return;
  }
  char* copy = new char[bytes.size()];
  std::ranges::copy(bytes, copy);
  const auto size = static_cast<std::uint32_t>(bytes.size());
  std::memcpy(bytes_.data(), static_cast<const void*>(&copy), sizeof copy);
  std::memcpy(bytes_.data() + sizeof copy, &size, sizeof size);
  short_size_ = short_size_max + 1;
}

std::string_view RingList::Element::long_view() const {
  const char* copy = nullptr;
  std::uint32_t size = 0;
  std::memcpy(static_cast<void*>(&copy), bytes_.data(), sizeof copy);
  std::memcpy(&size, bytes_.data() + sizeof copy, sizeof size);
  return {copy, size};
}

void RingList::Element::release() {
  if (is_long()) delete[] long_view().data();
  *this = {};
}

bool RingList::Element::has_same_bits(const Element& other) const {
  return std::memcmp(this, &other, sizeof(Element)) == 0;
}

RingList::~RingList() {
  for (std::size_t i = 0; i < size_; ++i) slot(ListEnd::left, i).release();
  std::free(ring_);
}

std::unique_ptr<Collection> RingList::clone() const {
  auto copy = std::make_unique<RingList>();
  if (!copy->move_to_ring(std::bit_ceil(size_))) throw std::bad_alloc();
  for (std::size_t& i = copy->size_; i < size_; ++i) copy->ring_[i] = slot(ListEnd::left, i).copy();
  return copy;
}

void RingList::for_each(const Visitor& visit) const {
  for (std::size_t i = 0; i < size_; ++i) visit(at(ListEnd::left, i), {});
}

std::size_t RingList::find(std::string_view element, ListEnd end, std::size_t from, std::size_t limit) const {
  if (element.size() <= Element::short_size_max) {
    const Element wanted(element);
    while (from < limit && !slot(end, from).has_same_bits(wanted)) ++from;
  } else {
    while (from < limit && at(end, from) != element) ++from;
  }
  return from;
}

void RingList::replace(std::size_t index, std::string_view element) {
  std::exchange(slot(ListEnd::left, index), Element(element)).release();
}

void RingList::push(ListEnd end, std::string_view element) {
  make_room();
  const Element fresh(element);
  if (end == ListEnd::left) --head_;
  ++size_;
  slot(end, 0) = fresh;
}

void RingList::insert(std::size_t index, std::string_view element) {
  const ListEnd end = index < size_ / 2 ? ListEnd::left : ListEnd::right;
  const std::size_t distance = end == ListEnd::left ? index : size_ - index;
  push(end, element);
  const Element fresh = slot(end, 0);
  for (std::size_t i = 0; i < distance; ++i) slot(end, i) = slot(end, i + 1);
  slot(end, distance) = fresh;
}

void RingList::drop(ListEnd end, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) slot(end, i).release();
  if (end == ListEnd::left) head_ += count;
  size_ -= count;
  if (size_ < capacity_ / 8) move_to_ring(std::bit_ceil(2 * size_));
}

std::size_t RingList::remove(std::string_view element, ListEnd end, std::size_t limit) {
  std::size_t found = 0;
  std::size_t reach = 0;
  for (; found < limit; ++found) {
    const std::size_t match = find(element, end, reach, size_);
    if (match == size_) break;
    reach = match + 1;
  }
  // Closing the gaps towards the middle touches nothing beyond the last match.
  for (std::size_t from = reach, to = reach; from-- > 0;) {
    if (at(end, from) != element) std::swap(slot(end, --to), slot(end, from));
  }
  drop(end, found);
  return found;
}

// realloc() gives a large ring more pages without copying it, and then only the shorter of its two runs
// moves.
void RingList::make_room() {
  if (size_ < capacity_) return;
  const std::size_t capacity = std::max<std::size_t>(2, 2 * capacity_);
  auto* ring = static_cast<Element*>(std::realloc(ring_, capacity * sizeof(Element)));
  if (ring == nullptr) throw std::bad_alloc();
  head_ = capacity_ == 0 ? 0 : head_ & (capacity_ - 1);
  if (head_ <= capacity_ / 2) {
    std::copy_n(ring, head_, ring + capacity_);
  } else {
    std::copy(ring + head_, ring + capacity_, ring + head_ + capacity_);
    head_ += capacity_;
  }
  ring_ = ring;
  capacity_ = capacity;
}

// False, with nothing changed, if there is no memory.
bool RingList::move_to_ring(std::size_t capacity) {
  auto* ring = static_cast<Element*>(std::malloc(capacity * sizeof(Element)));
  if (ring == nullptr) return false;
  for (std::size_t i = 0; i < size_; ++i) ring[i] = slot(ListEnd::left, i);
  std::free(std::exchange(ring_, ring));
  capacity_ = capacity;
  head_ = 0;
  return true;
}

}  // namespace redlin::impl
