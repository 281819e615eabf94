#include "protocol/command.h"

#include <algorithm>
#include <vector>

namespace redlin {

Command::Command(Args args) : size_(static_cast<std::uint32_t>(args.size())) {
  std::size_t bytes = 0;
  for (const auto arg : args) bytes += arg.size();
  constexpr auto view_bytes = sizeof(std::string_view);
  auto block = std::make_shared<std::string_view[]>(size_ + ((bytes + view_bytes - 1) / view_bytes));
  auto* next = reinterpret_cast<char*>(block.get() + size_);
  for (std::uint32_t i = 0; i < size_; ++i) {
    block[i] = {next, args[i].size()};
    next = std::ranges::copy(args[i], next).out;
  }
  args_ = std::move(block);
}

Command::Command(std::span<const std::string> args)
    : Command(Args(std::vector<std::string_view>(args.begin(), args.end()))) {}

bool Command::operator==(const Command& other) const { return std::ranges::equal(args(), other.args()); }

}  // namespace redlin
