#include "impl/store/list.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace redlin::impl {

List::Element::Element(std::string_view bytes) {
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

std::string_view List::Element::long_view() const {
  const char* copy = nullptr;
  std::uint32_t size = 0;
  std::memcpy(static_cast<void*>(&copy), bytes_.data(), sizeof copy);
  std::memcpy(&size, bytes_.data() + sizeof copy, sizeof size);
  return {copy, size};
}

void List::Element::release() {
  if (is_long()) delete[] long_view().data();
  *this = {};
}

bool List::Element::has_same_bits(const Element& other) const {
  return std::memcmp(this, &other, sizeof(Element)) == 0;
}

List::~List() {
  for (std::size_t i = 0; i < size_; ++i) slot(End::left, i).release();
  std::free(ring_);
}

std::unique_ptr<Collection> List::clone() const {
  auto copy = std::make_unique<List>();
  if (!copy->move_to_ring(std::bit_ceil(size_))) throw std::bad_alloc();
  for (std::size_t& i = copy->size_; i < size_; ++i) copy->ring_[i] = slot(End::left, i).copy();
  return copy;
}

void List::for_each(const Visitor& visit) const {
  for (std::size_t i = 0; i < size_; ++i) visit(at(End::left, i), {});
}

std::size_t List::find(std::string_view element, End end, std::size_t from, std::size_t limit) const {
  if (element.size() <= Element::short_size_max) {
    const Element wanted(element);
    while (from < limit && !slot(end, from).has_same_bits(wanted)) ++from;
  } else {
    while (from < limit && at(end, from) != element) ++from;
  }
  return from;
}

void List::replace(std::size_t index, std::string_view element) {
  std::exchange(slot(End::left, index), Element(element)).release();
}

void List::push(End end, std::string_view element) {
  make_room();
  const Element fresh(element);
  if (end == End::left) --head_;
  ++size_;
  slot(end, 0) = fresh;
}

void List::insert(std::size_t index, std::string_view element) {
  const End end = index < size_ / 2 ? End::left : End::right;
  const std::size_t distance = end == End::left ? index : size_ - index;
  push(end, element);
  const Element fresh = slot(end, 0);
  for (std::size_t i = 0; i < distance; ++i) slot(end, i) = slot(end, i + 1);
  slot(end, distance) = fresh;
}

void List::drop(End end, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) slot(end, i).release();
  if (end == End::left) head_ += count;
  size_ -= count;
  if (size_ < capacity_ / 8) move_to_ring(std::bit_ceil(2 * size_));
}

std::size_t List::remove(std::string_view element, End end, std::size_t limit) {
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
void List::make_room() {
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
bool List::move_to_ring(std::size_t capacity) {
  auto* ring = static_cast<Element*>(std::malloc(capacity * sizeof(Element)));
  if (ring == nullptr) return false;
  for (std::size_t i = 0; i < size_; ++i) ring[i] = slot(End::left, i);
  std::free(std::exchange(ring_, ring));
  capacity_ = capacity;
  head_ = 0;
  return true;
}

}  // namespace redlin::impl
