// Parses a pipeline one batch ahead, so that their keys can be fetched from memory side by side.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "impl/client/request.h"
#include "protocol/resp.h"

namespace redlin::impl {

class RequestBatch {
 public:
  // Parses whole requests from the front of `input`, which they borrow from. If all of them are then run,
  // the next input must begin where they end. Otherwise call rewind(), and begin at the first not run.
  Requests parse(std::string_view input);
  void rewind() { parser_ = {}; }
  // Gives back the memory that a request of very many arguments took. It may rewind.
  void release_if_large() {
    constexpr std::size_t kept_words_max = std::size_t{1} << 16U;
    if (words_.capacity() > kept_words_max) *this = {};
  }

  // Where a request ends in the input.
  [[nodiscard]] std::size_t end_of(std::size_t index) const { return ends_[index].in_input; }
  // Why what follows the batch cannot be parsed.
  [[nodiscard]] const std::optional<std::string>& error() const { return error_; }

 private:
  struct RequestEnd {
    std::size_t in_input;
    std::size_t in_words;
  };

  void collect_words(std::string_view input);

  RequestParser parser_;
  std::vector<std::string_view> words_;
  std::vector<RequestEnd> ends_;
  std::vector<ParsedRequest> requests_;
  std::optional<std::string> error_;
};

}  // namespace redlin::impl
