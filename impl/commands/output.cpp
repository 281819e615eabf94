#include "impl/commands/output.h"

#include <string>

#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::impl {

void Output::grow(std::size_t bytes) {
  const std::size_t limit = reply_start_ + resp_message_bytes_max;
  if (size() + bytes > limit) {
    overflowed_ = true;
    buffer_.truncate(reply_start_);
  }
  if (buffer_.spare() < bytes) buffer_.grow(bytes, limit);
}

void Output::replace_overflowed_reply() {
  truncate(reply_start_);
  error("ERR the command ran, but its reply is larger than 1 GiB");
}

void Output::line(char type, std::string_view text) {
  char* at = room(text.size() + 3);
  *at++ = type;
  const auto breaks_line = [](char byte) { return byte == '\r' || byte == '\n'; };
  finish(put_line_end(std::ranges::replace_copy_if(text, at, breaks_line, ' ').out));
}

void Output::score(double value) { real(format_double(value, /*shortest=*/true)); }

void Output::text(std::string_view text) {
  if (!resp3) return bulk(text);
  constexpr std::string_view format = "txt:";
  header('=', format.size() + text.size());
  raw(format);
  raw(text);
  raw("\r\n");
}

void Output::reply(const Reply& reply) {
  if (reply.type != ReplyType::plain) {
    std::string bytes;
    append_reply(bytes, reply);
    return raw(bytes);
  }
  if (const auto* number = reply.as<Integer>()) return integer(number->value);
  if (const auto* string = reply.as<Bulk>()) return bulk(string->bytes);
  if (const auto* word = reply.as<Status>()) return status(word->text);
  if (const auto* failure = reply.as<Error>()) return error(failure->text);
  if (const auto* nothing = reply.as<Null>()) return *nothing == redlin::null_array ? null_array() : null();
  const Array& items = std::get<Array>(reply);
  array(items.size());
  for (const Reply& item : items) this->reply(item);
}

}  // namespace redlin::impl
