// A client's output buffer. Commands write their replies straight into it, in RESP2 or RESP3.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "impl/store/buffer.h"
#include "protocol/reply.h"

namespace redlin::impl {

// With this much unread, a client's further commands wait.
inline constexpr std::size_t backlog_bytes_max = std::size_t{64} << 20U;

class Output {
 public:
  bool resp3 = false;

  [[nodiscard]] std::string_view bytes() const { return buffer_.bytes(); }
  [[nodiscard]] std::size_t size() const { return buffer_.size(); }
  // Takes back the reply that began at `size`.
  void truncate(std::size_t size) {
    buffer_.truncate(size);
    overflowed_ = false;
  }
  void drop_front(std::size_t count) { buffer_.drop_front(count); }
  void clear() { buffer_.clear(); }

  // A reply that passes resp_message_bytes_max between these two becomes an error. Its command still runs
  // to its end, so that no transaction is torn.
  void begin_reply() {
    reply_start_ = size();
    overflowed_ = false;
  }
  void end_reply() {
    if (overflowed_) replace_overflowed_reply();
  }

  [[gnu::always_inline]] void raw(std::string_view bytes) {
    finish(std::ranges::copy(bytes, room(bytes.size())).out);
  }
  void ok() { raw("+OK\r\n"); }
  void status(std::string_view text) { line('+', text); }
  void error(std::string_view text) { line('-', text); }
  void integer(std::int64_t value) { header(':', value); }
  void count(std::size_t value) { header(':', value); }
  void boolean(bool value) { raw(value ? ":1\r\n" : ":0\r\n"); }
  void null() { resp3 ? raw("_\r\n") : raw("$-1\r\n"); }
  void null_array() { resp3 ? raw("_\r\n") : raw("*-1\r\n"); }
  void score(double value);
  void real(std::string_view digits) { resp3 ? line(',', digits) : bulk(digits); }
  void text(std::string_view text);  // Prose, as INFO gives.
  void reply(const Reply& reply);

  void bulk(std::string_view bytes) {
    if (overflowed_) return;  // Or a few arguments could make it copy terabytes for nothing.
    char* end = put_header(room(header_bytes_max + bytes.size() + 2), '$', bytes.size());
    finish(put_line_end(std::ranges::copy(bytes, end).out));
  }

  void array(std::size_t size) { header('*', size); }
  void set(std::size_t size) { header(resp3 ? '~' : '*', size); }
  void push(std::size_t size) { header(resp3 ? '>' : '*', size); }
  void map(std::size_t size) { resp3 ? header('%', size) : array(2 * size); }
  // A list of pairs, which RESP2 flattens. Call pair() before each.
  void pairs(std::size_t size) { array(resp3 ? size : 2 * size); }
  void pair() {
    if (resp3) array(2);
  }

 private:
  static constexpr std::size_t digits_max = 20;
  static constexpr std::size_t header_bytes_max = digits_max + 3;

  static char* put_line_end(char* at) {
    at[0] = '\r';
    at[1] = '\n';
    return at + 2;
  }
  template <class Number>
  static char* put_header(char* at, char type, Number number) {
    *at++ = type;
    return put_line_end(std::to_chars(at, at + digits_max, number).ptr);
  }
  template <class Number>
  void header(char type, Number number) {
    finish(put_header(room(header_bytes_max), type, number));
  }
  void line(char type, std::string_view text);

  char* room(std::size_t bytes) {
    if (buffer_.spare() < bytes) grow(bytes);
    return buffer_.end();
  }
  void finish(const char* end) { buffer_.end_at(end); }
  void grow(std::size_t bytes);
  void replace_overflowed_reply();

  Buffer buffer_;
  std::size_t reply_start_ = 0;
  bool overflowed_ = false;
};

}  // namespace redlin::impl
