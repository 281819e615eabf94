// Notices when a script compares two strings that another locale might order the other way.
#pragma once

namespace redlin::lua {

// Watches all Lua code on this thread while it lives. There may be one at a time.
class ComparisonWatch {
 public:
  ComparisonWatch();
  ~ComparisonWatch();
  ComparisonWatch(const ComparisonWatch&) = delete;
  ComparisonWatch& operator=(const ComparisonWatch&) = delete;

  [[nodiscard]] bool locale_mattered() const { return locale_mattered_; }

 private:
  bool locale_mattered_ = false;
};

}  // namespace redlin::lua
