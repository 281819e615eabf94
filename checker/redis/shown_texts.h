// The texts in a history's replies. They hint at a choice that the server made earlier, with no reply of its
// own: in which order cjson wrote an object's members, or which members a lost SPOP took.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "histories/format/history.h"

namespace redlin {

// It reads the history when it is first asked, so that must outlive it. Threads may share it.
class ShownTexts {
 public:
  explicit ShownTexts(const History& history) : history_(history) {}

  // Those that differ from `encoded` at most in the order of members, each once.
  std::span<const std::string_view> orders_of(std::string_view encoded);
  // The call of the last operation whose reply holds it, or else the least time.
  std::int64_t last_shown_ns(std::string_view text);

 private:
  void for_each_text(const std::function<void(const Operation&, std::string_view)>& visit) const;

  const History& history_;
  std::once_flag has_read_;
  std::map<std::string, std::vector<std::string_view>> by_sorted_text_;
  std::once_flag has_read_times_;
  std::unordered_map<std::string_view, std::int64_t> last_calls_ns_;
};

}  // namespace redlin
