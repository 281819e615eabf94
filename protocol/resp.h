// RESP2 and RESP3 on the wire, for both ends. The parsers resume where they stopped, so input that arrives a
// byte at a time costs no more than input that arrives whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin {

inline constexpr std::size_t resp_bulk_bytes_max = std::size_t{512} << 20U;
inline constexpr std::size_t resp_message_bytes_max = std::size_t{1} << 30U;  // A whole request or reply.
inline constexpr std::size_t resp_line_bytes_max = std::size_t{64} << 10U;  // An inline command or a status.
inline constexpr std::size_t resp_elements_max = std::size_t{1} << 24U;     // In a whole request or reply.
inline constexpr std::size_t resp_depth_max = 256;

// The bytes are not RESP, or pass a limit. The message is safe to print. The parser is of no further use.
class ProtocolError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// The bytes may well be RESP, but are more than we take.
class MessageTooLarge : public ProtocolError {
 public:
  using ProtocolError::ProtocolError;
};

// The server's end: arrays of bulk strings, and inline commands.
class RequestParser {
 public:
  // `input` begins at a request's first byte. Returns that request's length, or 0 if it is incomplete: call
  // again with the same bytes and more, which may have moved. Throws ProtocolError.
  std::size_t parse(std::string_view input);

  // The request just parsed, which borrows from `input` and from the parser until the next parse(). It is
  // empty for a blank line or an empty array, which get no answer.
  [[nodiscard]] Args args() const { return args_; }

 private:
  std::size_t parse_array(std::string_view input);
  std::size_t parse_inline(std::string_view input);

  std::vector<std::string_view> args_;
  std::string unquoted_;        // The words of an inline command.
  std::size_t scanned_ = 0;     // The bytes of an incomplete request that are known to be valid,
  std::size_t args_ahead_ = 0;  // and how many arguments follow them.
};

// The client's end. It takes both protocols at any time, and drops RESP3's attributes.
class ReplyParser {
 public:
  // Consumes bytes from the front of `input`, up to the end of one reply. With no reply yet, call again with
  // what is left of `input` and more. Throws ProtocolError.
  std::optional<Reply> parse(std::string_view& input);

  // True when part of a reply has been consumed.
  [[nodiscard]] bool inside_reply() const { return !open_.empty(); }

 private:
  struct OpenArray {
    Array items;
    std::size_t size = 0;
    char type = '*';
  };
  bool parse_element(std::string_view& input, std::optional<Reply>& element);
  void open_array(char type, std::int64_t count, std::optional<Reply>& element);

  std::vector<OpenArray> open_;
  std::size_t scanned_ = 0;  // The bytes of an incomplete line that hold no line end.
  std::size_t bytes_ = 0;
  std::size_t elements_ = 0;
};

void append_request(std::string& out, Args args);

// Takes a reply that is in_protocol(). A line break in a status or an error becomes a space. An unrecorded
// null is a null string.
void append_reply(std::string& out, const Reply& reply);

}  // namespace redlin
