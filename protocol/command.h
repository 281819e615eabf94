// A command: its name and arguments, as bytes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace redlin {

// A borrowed command. Element 0 is its name, in any letter case.
using Args = std::span<const std::string_view>;

// An owned command. It is immutable and its copies share one allocation, so it is cheap to copy and safe
// to read from any thread.
class Command {
 public:
  Command() = default;
  explicit Command(Args args);
  explicit Command(std::span<const std::string> args);
  Command(std::initializer_list<std::string_view> args) : Command(Args(args.begin(), args.size())) {}

  [[nodiscard]] Args args() const { return {args_.get(), size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  std::string_view operator[](std::size_t index) const { return args()[index]; }
  bool operator==(const Command& other) const;

 private:
  // The views, followed by the bytes that they point to.
  std::shared_ptr<const std::string_view[]> args_;
  std::uint32_t size_ = 0;
};

// Compares a name or an option with its upper-case spelling, as Redis does: ASCII letters in either case.
constexpr bool is_word(std::string_view text, std::string_view upper_case) {
  if (text.size() != upper_case.size()) return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if ((letter >= 'a' && letter <= 'z' ? letter - ('a' - 'A') : letter) != upper_case[i]) return false;
  }
  return true;
}

}  // namespace redlin
