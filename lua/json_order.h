// cjson writes an object's members in the order of the table's keys, which differs between servers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace redlin {

// A ScriptHost is also one of these if it can tell what order its server chose.
class JsonOrderHost {
 public:
  // `encoded`, perhaps with the members of its objects in another order. It lasts as long as `encoded`.
  virtual std::string_view in_servers_order(std::string_view encoded) = 0;

 protected:
  ~JsonOrderHost() = default;
};

// The same bytes, with the members of each object sorted. So two texts give the same result only if they
// differ in nothing but that order. None unless it is one object or array whose brackets and quotes all
// close.
std::optional<std::string> with_members_sorted(std::string_view json);

}  // namespace redlin
