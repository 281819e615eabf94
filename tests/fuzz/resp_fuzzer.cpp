// Both RESP parsers give the same messages whether the bytes come whole or one by one, and read back what we
// write.

#include <algorithm>
#include <string>

#include "protocol/resp.h"
#include "tests/fuzz/fuzz_target.h"

namespace {

// Each gives the messages before the first error, written out again.
std::string requests_in(std::string_view input, std::size_t step) {
  std::string written;
  redlin::RequestParser parser;
  std::size_t begin = 0;
  try {
    for (std::size_t end = 0; end < input.size();) {
      end = std::min(end + step, input.size());
      while (const auto size = begin < end ? parser.parse(input.substr(begin, end - begin)) : 0) {
        if (!parser.args().empty()) redlin::append_request(written, parser.args());
        begin += size;
      }
    }
  } catch (const redlin::ProtocolError&) {
    return written;
  }
  return written;
}

std::string replies_in(std::string_view input, std::size_t step) {
  std::string written;
  redlin::ReplyParser parser;
  auto window = input.substr(0, 0);
  try {
    while (window.end() != input.end()) {
      window = input.substr(window.begin() - input.begin(), window.size() + step);
      while (const auto reply = parser.parse(window)) redlin::append_reply(written, *reply);
    }
  } catch (const redlin::ProtocolError&) {
    return written;
  }
  return written;
}

}  // namespace

void fuzz(std::string_view input) {
  for (const auto parse : {requests_in, replies_in}) {
    const auto written = parse(input, input.size());
    require(parse(input, 1) == written, "the pieces do not matter");
    require(parse(written, written.size()) == written, "what we write reads back");
  }
}
