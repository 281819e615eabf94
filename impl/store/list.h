// A list as a ring of 16-byte elements: both ends and any index in constant time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "impl/store/entry.h"

namespace redlin::impl {

enum class ListEnd : std::uint8_t { left, right };

// A view of an element lasts until the list changes, and must not be given back to the same list.
class RingList final : public Collection {
 public:
  RingList() = default;
  ~RingList() override;

  [[nodiscard]] Kind kind() const override { return Kind::list; }
  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] std::unique_ptr<Collection> clone() const override;
  void for_each(const Visitor& visit) const override;

  // Indexes count from `end`.
  [[nodiscard]] std::string_view at(ListEnd end, std::size_t index) const { return slot(end, index).view(); }
  // The first index in [from, limit) that holds `element`, or else `limit`.
  [[nodiscard]] std::size_t find(std::string_view element, ListEnd end, std::size_t from,
                                 std::size_t limit) const;

  void replace(std::size_t index, std::string_view element);
  void push(ListEnd end, std::string_view element);
  // Moves whichever side is shorter.
  void insert(std::size_t index, std::string_view element);
  void drop(ListEnd end, std::size_t count);
  // Removes the first `limit` elements equal to `element`, counting from `end`, and says how many it found.
  std::size_t remove(std::string_view element, ListEnd end, std::size_t limit);

 private:
  // Up to 15 bytes in place, padded with zeros, or else the address and size of a copy on the heap. It is
  // moved as plain bytes, so that the ring can grow by realloc(), and is released by hand.
  class Element {
   public:
    static constexpr std::size_t short_size_max = 15;

    Element() = default;
    explicit Element(std::string_view bytes);
    [[nodiscard]] Element copy() const { return is_long() ? Element(long_view()) : *this; }
    void release();

    [[nodiscard]] std::string_view view() const {
      return is_long() ? long_view() : std::string_view(bytes_.data(), short_size_);
    }
    [[nodiscard]] bool has_same_bits(const Element& other) const;

   private:
    [[nodiscard]] bool is_long() const { return short_size_ > short_size_max; }
    [[nodiscard]] std::string_view long_view() const;

    std::array<char, short_size_max> bytes_{};
    std::uint8_t short_size_ = 0;
  };

  [[nodiscard]] Element& slot(ListEnd end, std::size_t index) const {
    return ring_[(head_ + (end == ListEnd::left ? index : size_ - 1 - index)) & (capacity_ - 1)];
  }
  void make_room();
  bool move_to_ring(std::size_t capacity);

  Element* ring_ = nullptr;
  std::size_t capacity_ = 0;  // Zero or a power of two.
  std::size_t head_ = 0;      // Only its low bits count.
  std::size_t size_ = 0;
};

}  // namespace redlin::impl
