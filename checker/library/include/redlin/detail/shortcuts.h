// The shortcuts of the register, set and queue models, over numbers that stand for their elements.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "redlin/problem.h"

namespace redlin::checker::detail {

using Element = std::uint32_t;

// Numbers distinct values densely, from 0.
template <class T>
class Elements {
 public:
  Element operator()(const T& value) { return numbers_.try_emplace(value, size()).first->second; }
  [[nodiscard]] Element size() const { return static_cast<Element>(numbers_.size()); }

 private:
  std::map<T, Element> numbers_;
};

// The register starts with element 0.
struct RegisterCall {
  std::optional<Element> expected;  // What it compares the register with,
  bool matches = true;              // and how that came out.
  std::optional<Element> stored;
  bool operator==(const RegisterCall&) const = default;
};
Verdict search_register(std::span<const RegisterCall> calls, Element count, std::span<const Span> spans,
                        const Options& options);

struct SetCall {
  Element element = 0;
  std::optional<bool> before;                   // Whether the reply says that the element was a member.
  std::optional<bool> after;                    // Absent when the call changes nothing.
  std::optional<std::vector<Element>> members;  // For a read of the whole set.
};
Verdict search_set(std::vector<SetCall> calls, Element count, std::span<const Span> spans,
                   const Options& options);

struct QueueCall {
  enum class Kind : std::uint8_t { enqueue, dequeue, dequeue_nothing, dequeue_unknown };
  Kind kind = Kind::enqueue;
  Element element = 0;
};
Verdict search_queue(std::span<const QueueCall> calls, Element count, std::span<const Span> spans,
                     const Options& options);

}  // namespace redlin::checker::detail
