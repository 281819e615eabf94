#include "model/string_value.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "model/value.h"

namespace redlin::model {

// A page, or the trees of several equal stretches. A stretch of zeros has a null tree, so equal contents have
// trees of one shape. A tree does not know its `span`, the number of bytes that it covers.
struct PageTree {
  static constexpr std::size_t branch_count = 8;
  static constexpr std::size_t uncounted = SIZE_MAX;
  using Branches = std::vector<std::shared_ptr<const PageTree>>;

  explicit PageTree(std::string bytes)
      : page(std::move(bytes)), hash(ItemHash{}(page)), tally(sizeof(PageTree) + page.size()) {}
  explicit PageTree(Branches trees) : branches(std::move(trees)), tally(0) {
    for (const auto& branch : branches) hash = mix(hash, branch ? branch->hash : 0);
  }

  std::string page;
  Branches branches;
  std::uint64_t hash = 0;
  LongItemTally tally;
  mutable std::atomic<std::size_t> ones = uncounted;  // Counted on demand, as few strings are bitmaps.
};

namespace {

using SharedPages = std::shared_ptr<const PageTree>;

// The span of the smallest tree that holds so many bytes.
std::size_t span_for(std::size_t size) {
  std::size_t span = String::page_size;
  while (span < size) span *= PageTree::branch_count;
  return span;
}

SharedPages tree_of_page(std::string page) {
  if (page.find_first_not_of('\0') == std::string::npos) return nullptr;
  return std::make_shared<const PageTree>(std::move(page));
}

SharedPages tree_of_branches(PageTree::Branches branches) {
  if (std::ranges::all_of(branches, [](const SharedPages& branch) { return !branch; })) return nullptr;
  branches.resize(PageTree::branch_count);
  return std::make_shared<const PageTree>(std::move(branches));
}

SharedPages overwritten(const SharedPages& tree, std::size_t span, std::size_t offset,
                        std::string_view bytes) {
  if (span == String::page_size) {
    if (bytes.size() == span) return tree_of_page(std::string(bytes));
    std::string page = tree ? tree->page : std::string(span, '\0');
    page.replace(offset, bytes.size(), bytes);
    return tree_of_page(std::move(page));
  }
  auto branches = tree ? tree->branches : PageTree::Branches(PageTree::branch_count);
  const std::size_t part = span / PageTree::branch_count;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, part - (offset % part));
    branches[offset / part] = overwritten(branches[offset / part], part, offset % part, piece);
    offset += piece.size();
    bytes.remove_prefix(piece.size());
  }
  return tree_of_branches(std::move(branches));
}

void append_bytes(const SharedPages& tree, std::size_t span, std::size_t offset, std::size_t count,
                  std::string& out) {
  if (!tree) {
    out.append(count, '\0');
  } else if (span == String::page_size) {
    out.append(tree->page, offset, count);
  } else {
    const std::size_t part = span / PageTree::branch_count;
    for (const std::size_t end = offset + count; offset < end; offset += count) {
      count = std::min(end - offset, part - (offset % part));
      append_bytes(tree->branches[offset / part], part, offset % part, count, out);
    }
  }
}

std::size_t ones_in_bytes(std::string_view bytes, std::size_t bit_count) {
  const auto ones_in = [](char byte, std::size_t bits) {
    return static_cast<std::size_t>(std::popcount(static_cast<unsigned char>(byte) & (0xFF00U >> bits)));
  };
  std::size_t ones = 0;
  for (const char byte : bytes.substr(0, bit_count / 8)) ones += byte != 0 ? ones_in(byte, 8) : 0;
  return ones + (bit_count / 8 < bytes.size() ? ones_in(bytes[bit_count / 8], bit_count % 8) : 0);
}

std::size_t ones_in_tree(const SharedPages& tree, std::size_t span, std::size_t bit_count) {
  if (!tree) return 0;
  const bool whole = bit_count >= span * 8;
  if (whole && tree->ones != PageTree::uncounted) return tree->ones;
  std::size_t ones = ones_in_bytes(tree->page, bit_count);
  const std::size_t part = span / PageTree::branch_count;
  for (std::size_t i = 0; i < tree->branches.size() && i * part * 8 < bit_count; ++i)
    ones += ones_in_tree(tree->branches[i], part, bit_count - (i * part * 8));
  if (whole) tree->ones = ones;
  return ones;
}

bool same_pages(const SharedPages& first, const SharedPages& second) {
  if (first == second) return true;
  return first && second && first->hash == second->hash && first->page == second->page &&
         std::ranges::equal(first->branches, second->branches, same_pages);
}

}  // namespace

std::uint64_t String::hash() const {
  const std::uint64_t of_tail = ItemHash{}(tail_);
  return pages_ ? mix(mix(of_tail, pages_->size), pages_->tree ? pages_->tree->hash : 0) : of_tail;
}

std::string String::slice(std::size_t begin, std::size_t end) const {
  const std::size_t paged = paged_size();
  std::string out;
  out.reserve(end - begin);
  if (begin < paged) append_bytes(pages_->tree, span_for(paged), begin, std::min(end, paged) - begin, out);
  if (const std::size_t next = begin + out.size(); next < std::min(end, size()))
    out.append(tail_, next - paged, end - next);
  out.resize(end - begin);
  return out;
}

std::size_t String::ones_before(std::size_t bit_count) const {
  const std::size_t paged = paged_size();
  return (pages_ ? ones_in_tree(pages_->tree, span_for(paged), bit_count) : 0) +
         ones_in_bytes(tail_, bit_count - std::min(bit_count, paged * 8));
}

void String::grow(std::size_t size_min) {
  if (size_min <= size()) return;
  const std::size_t old_paged = paged_size();
  const std::size_t paged = size_min - (size_min % page_size);
  if (paged > old_paged) {
    SharedPages tree = pages_ ? pages_->tree : nullptr;
    for (std::size_t span = span_for(old_paged); span < paged; span *= PageTree::branch_count)
      tree = tree_of_branches({tree});
    pages_ =
        std::make_shared<const Pages>(Pages{overwritten(tree, span_for(paged), old_paged, tail_), paged});
    tail_ = std::string();
  }
  tail_.resize(size_min - paged);
}

void String::write(std::size_t offset, std::string_view bytes) {
  grow(offset + bytes.size());
  const std::size_t paged = paged_size();
  if (offset < paged) {
    const std::string_view piece = bytes.substr(0, paged - offset);
    pages_ = std::make_shared<const Pages>(
        Pages{overwritten(pages_->tree, span_for(paged), offset, piece), paged});
    bytes.remove_prefix(piece.size());
    offset = paged;
  }
  tail_.replace(offset - paged, bytes.size(), bytes);
}

bool String::has_same_pages(const String& other) const {
  return paged_size() == other.paged_size() && same_pages(pages_->tree, other.pages_->tree);
}

}  // namespace redlin::model
