// The commands between MULTI and EXEC, copied into buffers that the next transaction uses again.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "impl/client/request.h"
#include "impl/store/buffer.h"
#include "protocol/resp.h"

namespace redlin::impl {

class CommandQueue {
 public:
  // False when the whole transaction would be larger than one request may be.
  [[nodiscard]] bool push(const CommandSpec& spec, Args args) {
    std::size_t size = bytes_.size();
    for (const std::string_view argument : args) size += argument.size();
    if (size > resp_message_bytes_max || sizes_.size() + args.size() > resp_elements_max) return false;
    for (const std::string_view argument : args) {
      bytes_.append(argument);
      sizes_.push_back(argument.size());
    }
    queued_.push_back({&spec, args.size()});
    return true;
  }

  // Valid until the queue changes.
  Requests requests() {
    arguments_.clear();
    requests_.clear();
    const char* next_byte = bytes_.bytes().data();
    for (const std::size_t size : sizes_) {
      arguments_.emplace_back(next_byte, size);
      next_byte += size;
    }
    const std::string_view* next_argument = arguments_.data();
    for (const auto [spec, count] : queued_) {
      requests_.push_back({spec, Args(next_argument, count)});
      next_argument += count;
    }
    return requests_;
  }

  void clear() {
    constexpr std::size_t kept_arguments_max = 4096;
    if (sizes_.size() > kept_arguments_max) {
      sizes_ = decltype(sizes_)();
      queued_ = decltype(queued_)();
      arguments_ = decltype(arguments_)();
      requests_ = decltype(requests_)();
    }
    bytes_.clear();
    sizes_.clear();
    queued_.clear();
  }

 private:
  struct Queued {
    const CommandSpec* spec;
    std::size_t argument_count;
  };

  Buffer bytes_;
  std::vector<std::size_t> sizes_;
  std::vector<Queued> queued_;
  std::vector<std::string_view> arguments_;
  std::vector<ParsedRequest> requests_;
};

}  // namespace redlin::impl
