// The JSON texts in a history's replies. They show in which order the server's cjson wrote an object's
// members, often long after the script that stored it.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "histories/format/history.h"

namespace redlin {

// It reads the history when it is first asked, so that must outlive it. Threads may share it.
class ShownJson {
 public:
  explicit ShownJson(const History& history) : history_(history) {}

  // Those that differ from `encoded` at most in the order of members, each once.
  std::span<const std::string_view> orders_of(std::string_view encoded);

 private:
  void add(const Reply& reply);

  const History& history_;
  std::once_flag has_read_;
  std::map<std::string, std::vector<std::string_view>> by_sorted_text_;
};

}  // namespace redlin
