#include "impl/net/request_batch.h"

namespace redlin::impl {

void RequestBatch::collect_words(std::string_view input) {
  for (std::size_t used = 0; used < input.size() && ends_.size() < batch_requests_max;) {
    const bool is_inline = input[used] != '*';
    // An inline command borrows from the parser, so it stands alone.
    if (is_inline && used > 0) return;
    const std::size_t length = parser_.parse(input.substr(used));
    if (length == 0) return;
    const Args args = parser_.args();
    // A web page can make a browser post to a loopback port, and the body would run as inline commands.
    if (is_inline && !args.empty() && (is_word(args[0], "POST") || is_word(args[0], "HOST:"))) {
      throw ProtocolError("this is not an HTTP server");
    }
    for (const std::string_view word : args) words_.emplace_back(word.data(), word.size());
    used += length;
    ends_.push_back({used, words_.size()});
    if (is_inline) return;
  }
}

Requests RequestBatch::parse(std::string_view input) {
  words_.clear();
  ends_.clear();
  requests_.clear();
  error_.reset();
  try {
    collect_words(input);
  } catch (const ProtocolError& error) {
    error_ = error.what();
  }
  std::size_t first_word = 0;
  for (const RequestEnd& end : ends_) {
    const Args args = Args(words_).subspan(first_word, end.in_words - first_word);
    requests_.push_back({find_command(args), args});
    first_word = end.in_words;
  }
  return requests_;
}

}  // namespace redlin::impl
