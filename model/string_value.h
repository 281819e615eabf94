// The value of a string key. Its copies share all but their last kilobyte, so that a checker can keep many
// versions of a bitmap or a log. Work on a few bytes takes O(log n), and zeros take no memory. Copies may be
// used from different threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace redlin::model {

struct PageTree;

class String {
 public:
  String() = default;
  explicit String(std::string_view bytes) : tail_(bytes.size() < page_size ? bytes : std::string_view()) {
    if (bytes.size() >= page_size) write(0, bytes);
  }

  [[nodiscard]] std::size_t size() const { return paged_size() + tail_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::uint64_t hash() const;

  [[nodiscard]] std::string bytes() const { return pages_ ? slice(0, size()) : tail_; }
  // From `begin` up to but not including `end`. Past its end, a string reads as zeros.
  [[nodiscard]] std::string slice(std::size_t begin, std::size_t end) const;
  // How many of its first `bit_count` bits are set. Bit 0 is the highest of the first byte.
  [[nodiscard]] std::size_t ones_before(std::size_t bit_count) const;

  // Adds zeros until it has at least this size.
  void grow(std::size_t size_min);
  // Replaces the bytes at `offset`, and grows to hold them.
  void write(std::size_t offset, std::string_view bytes);

  // About the memory that this version takes beside its pages, which LongItemTally counts.
  [[nodiscard]] std::size_t unshared_bytes() const { return tail_.size() + (pages_ ? page_size : 0); }

  bool operator==(const String& other) const {
    return tail_ == other.tail_ && (pages_ == other.pages_ || has_same_pages(other));
  }

  static constexpr std::size_t page_size = 1024;

 private:
  struct Pages {
    std::shared_ptr<const PageTree> tree;
    std::size_t size = 0;  // In bytes.
  };

  [[nodiscard]] std::size_t paged_size() const { return pages_ ? pages_->size : 0; }
  [[nodiscard]] bool has_same_pages(const String& other) const;

  std::shared_ptr<const Pages> pages_;  // The whole pages. Null in a short string.
  std::string tail_;                    // What follows them, which is less than a page.
};

}  // namespace redlin::model
