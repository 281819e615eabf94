// A list as a ring of strings: both ends and any index in constant time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <boost/circular_buffer.hpp>

#include "impl/store/entry.h"

namespace redlin::impl {

enum class End : std::uint8_t { left, right };

class List final : public Collection {
 public:
  [[nodiscard]] Kind kind() const override { return Kind::list; }
  [[nodiscard]] std::size_t size() const override { return ring_.size(); }

  [[nodiscard]] std::unique_ptr<Collection> clone() const override {
    auto copy = std::make_unique<List>();
    copy->ring_ = ring_;
    return copy;
  }

  void for_each(const Visitor& visit) const override {
    for (const std::string& element : ring_) visit(element, {});
  }

  std::string& operator[](std::size_t index) { return ring_[index]; }
  // Counts from `end`.
  std::string& at(End end, std::size_t index) { return ring_[end == End::left ? index : size() - 1 - index]; }

  void push(End end, std::string element) {
    make_room();
    end == End::left ? ring_.push_front(std::move(element)) : ring_.push_back(std::move(element));
  }

  // Moves whichever side is shorter.
  void insert(std::size_t index, std::string element) {
    make_room();
    const auto position = ring_.begin() + static_cast<std::ptrdiff_t>(index);
    index < size() / 2 ? ring_.rinsert(position, std::move(element))
                       : ring_.insert(position, std::move(element));
  }

  void drop(End end, std::size_t count) {
    for (; count > 0; --count) end == End::left ? ring_.pop_front() : ring_.pop_back();
    if (size() < ring_.capacity() / 8) ring_.set_capacity(2 * size());
  }

  // Removes the first `limit` elements equal to `element`, counting from `end`, and says how many it found.
  std::size_t remove(std::string_view element, End end, std::size_t limit) {
    std::size_t found = 0;
    std::size_t reach = 0;
    for (std::size_t i = 0; i < size() && found < limit; ++i) {
      if (at(end, i) != element) continue;
      ++found;
      reach = i + 1;
    }
    // Closing the gaps towards the middle touches nothing beyond the last match.
    for (std::size_t from = reach, to = reach; from-- > 0;) {
      if (at(end, from) != element) at(end, --to) = std::move(at(end, from));
    }
    drop(end, found);
    return found;
  }

 private:
  void make_room() {
    if (ring_.full()) ring_.set_capacity(std::max<std::size_t>(2, 2 * size()));
  }

  boost::circular_buffer<std::string> ring_;
};

}  // namespace redlin::impl
