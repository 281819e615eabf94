#include "protocol/resp.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include <fmt/core.h>

#include "protocol/text.h"

namespace redlin {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::size_t garbage_width = 40;

[[noreturn]] void refuse_input(std::string_view problem, std::string_view found) {
  throw ProtocolError(fmt::format("{}: {}", problem, show_bytes(found, garbage_width)));
}

void require_within(std::size_t amount, std::size_t limit, std::string_view what) {
  if (amount > limit) throw MessageTooLarge(fmt::format("more than {} {}", limit, what));
}

// Reads a header such as "$3\r\n" at `at` and moves past it. Nothing if it is incomplete.
std::optional<std::int64_t> read_header(std::string_view input, std::size_t& at) {
  constexpr std::size_t header_bytes_max = 23;
  const auto header = input.substr(at, header_bytes_max);
  std::size_t end = 1;
  std::uint64_t value = 0;
  for (; end < header.size() && header[end] >= '0' && header[end] <= '9'; ++end) {
    value = (value * 10) + static_cast<std::uint64_t>(header[end] - '0');
  }
  // Nearly every header is a short positive number, and is done by now.
  const bool simple = end > 1 && end < 10 && header[1] != '0';
  if (simple && header.substr(end).starts_with(line_end)) {
    at += end + line_end.size();
    return static_cast<std::int64_t>(value);
  }
  end = header.find(line_end);
  const bool open = end == std::string_view::npos;
  if (open && header.size() < header_bytes_max && header.find('\n') == std::string_view::npos)
    return std::nullopt;
  const auto number = open ? std::nullopt : parse_integer(header.substr(1, end - 1));
  if (!number) refuse_input("invalid length or integer", header);
  at += end + line_end.size();
  return number;
}

// Reads `size` bytes and a line end at `at`, and moves past them. Nothing if they are incomplete.
std::optional<std::string_view> read_payload(std::string_view input, std::size_t& at, std::int64_t size) {
  const auto bytes = static_cast<std::size_t>(size);
  if (bytes > resp_bulk_bytes_max) throw ProtocolError("a bulk string's length is negative, or past 512 MiB");
  if (input.size() - at < bytes + line_end.size()) return std::nullopt;
  const std::string_view payload(input.data() + at, bytes);
  at += bytes + line_end.size();
  if (input[at - 2] != '\r' || input[at - 1] != '\n') {
    refuse_input("no line end after a bulk string", input.substr(at - line_end.size()));
  }
  return payload;
}

// A fast path for a whole, valid bulk string of under 100 bytes. For anything else, a view of null.
std::string_view read_short_bulk(std::string_view input, std::size_t& at) {
  const auto digit = [&](std::size_t index) { return static_cast<unsigned char>(input[index] - '0'); };
  const auto ends_line = [&](std::size_t index) { return input[index] == '\r' && input[index + 1] == '\n'; };
  if (input.size() < at + 6 || at > resp_message_bytes_max / 2 || digit(at + 1) > 9) return {};
  std::size_t size = digit(at + 1);
  std::size_t end = at + 2;
  if (size != 0 && digit(end) <= 9) size = (size * 10) + digit(end++);
  const std::size_t start = end + line_end.size();
  if (!ends_line(end) || input.size() < start + size + line_end.size() || !ends_line(start + size)) return {};
  at = start + size + line_end.size();
  return {input.data() + start, size};
}

// The position of the first line feed, looking from `scanned` on, or npos.
std::size_t find_line_feed(std::string_view input, std::size_t& scanned) {
  const auto end = input.substr(0, resp_line_bytes_max + 1).find('\n', scanned);
  scanned = end == std::string_view::npos ? input.size() : 0;
  require_within(scanned, resp_line_bytes_max, "bytes in a line");
  return end;
}

bool is_blank(char letter) { return std::isspace(static_cast<unsigned char>(letter)) != 0; }

// Reads what follows a backslash in double quotes.
char read_escape(std::string_view& line) {
  unsigned char byte = 0;
  if (line.size() > 2 && line[0] == 'x' &&
      std::from_chars(&line[1], &line[1] + 2, byte, 16).ptr == &line[1] + 2) {
    line.remove_prefix(3);
    return static_cast<char>(byte);
  }
  const char letter = line[0];
  line.remove_prefix(1);
  const auto named = std::string_view("nrtba").find(letter);
  return named == std::string_view::npos ? letter : std::string_view("\n\r\t\b\a")[named];
}

// Moves one word of an inline command from `line` to `out`, without its quotes.
void read_inline_word(std::string_view& line, std::string& out) {
  char quote = 0;
  while (!line.empty() && (quote != 0 || !is_blank(line[0]))) {
    const char letter = line[0];
    line.remove_prefix(1);
    if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (quote != 0 && letter == quote) {
      if (line.empty() || is_blank(line[0])) return;
      break;
    } else if (letter == '\\' && !line.empty() && (quote == '"' || (quote != 0 && line[0] == quote))) {
      out += read_escape(line);
    } else {
      out += letter;
    }
  }
  if (quote != 0) throw ProtocolError("unbalanced quotes in request");
}

void append_header(std::string& out, char type, std::int64_t number) {
  std::array<char, 24> header{type};
  auto* end = std::to_chars(header.begin() + 1, header.end() - line_end.size(), number).ptr;
  end = std::ranges::copy(line_end, end).out;
  out.append(header.data(), static_cast<std::size_t>(end - header.data()));
}

void append_bulk(std::string& out, std::string_view bytes, char type = '$') {
  append_header(out, type, static_cast<std::int64_t>(bytes.size()));
  out += bytes;
  out += '\r';
  out += '\n';
}

void append_line(std::string& out, char type, std::string_view text) {
  out += type;
  for (const char letter : text) out += letter == '\r' || letter == '\n' ? ' ' : letter;
  out += line_end;
}

// A reply that is one line, of which `text` is all but the first byte and the line end.
Reply line_reply(char type, std::string_view text) {
  if (type == '+') return Status{std::string(text)};
  if (type == '-') return Error{std::string(text)};
  if (type == '_' && text.empty()) return null_resp3;
  if (type == '#' && (text == "t" || text == "f")) return {ReplyType::boolean, Integer{text == "t" ? 1 : 0}};
  if (type == ',') return {ReplyType::real, Bulk{std::string(text)}};
  if (type == '(') return {ReplyType::big_number, Bulk{std::string(text)}};
  refuse_input("invalid null or boolean", text);
}

Reply payload_reply(char type, std::string_view payload) {
  if (type == '$') return Bulk{std::string(payload)};
  if (type == '!') return Error{std::string(payload)};
  if (payload.size() < 4 || payload[3] != ':') refuse_input("a verbatim string has no format", payload);
  return {ReplyType::verbatim, Bulk{std::string(payload)}};
}

// Nothing for attributes, which only annotate the reply after them.
std::optional<Reply> array_reply(char type, Array items) {
  switch (type) {
    case '|':
      return std::nullopt;
    case '%':
      return Reply(ReplyType::map, std::move(items));
    case '~':
      return Reply(ReplyType::set, std::move(items));
    case '>':
      return Reply(ReplyType::push, std::move(items));
    default:
      return Reply(std::move(items));
  }
}

void append_array(std::string& out, ReplyType type, const Array& items) {
  const auto size = static_cast<std::int64_t>(items.size());
  if (type == ReplyType::map) {
    append_header(out, '%', size / 2);
  } else if (type != ReplyType::several) {
    append_header(out, type == ReplyType::set ? '~' : (type == ReplyType::push ? '>' : '*'), size);
  }
  for (const auto& item : items) append_reply(out, item);
}

void append_string(std::string& out, ReplyType type, std::string_view bytes) {
  if (type == ReplyType::real) return append_line(out, ',', bytes);
  if (type == ReplyType::big_number) return append_line(out, '(', bytes);
  append_bulk(out, bytes, type == ReplyType::verbatim ? '=' : '$');
}

}  // namespace

std::size_t RequestParser::parse(std::string_view input) {
  args_.clear();
  if (input.empty()) return 0;
  if (input[0] != '*') return parse_inline(input);
  const bool resumed = scanned_ != 0;
  const auto length = parse_array(input);
  if (length == 0 || !resumed) return length;
  // The earlier views pointed into bytes that may have moved, so read the request once more, whole.
  args_.clear();
  return parse_array(input);
}

std::size_t RequestParser::parse_array(std::string_view input) {
  std::size_t at = scanned_;
  std::size_t ahead = args_ahead_;
  if (at == 0 && input.size() >= 4 && input[1] > '0' && input[1] <= '9' && input[2] == '\r' &&
      input[3] == '\n') {
    ahead = static_cast<std::size_t>(input[1] - '0');
    at = 4;
  } else if (at == 0) {
    const auto count = read_header(input, at);
    if (!count) return 0;
    ahead = static_cast<std::size_t>(std::max<std::int64_t>(*count, 0));
    require_within(ahead, resp_elements_max, "arguments");
  }
  for (; ahead > 0 && at < input.size(); --ahead) {
    if (input[at] != '$') refuse_input("expected '$'", input.substr(at));
    if (const auto payload = read_short_bulk(input, at); payload.data() != nullptr) {
      args_.push_back(payload);
      continue;
    }
    auto next = at;
    const auto size = read_header(input, next);
    if (!size) break;
    const auto payload = read_payload(input, next, *size);
    require_within(at + static_cast<std::size_t>(*size), resp_message_bytes_max, "bytes in a request");
    if (!payload) break;
    args_.push_back(*payload);
    at = next;
  }
  args_ahead_ = ahead;
  scanned_ = ahead == 0 ? 0 : at;
  return ahead == 0 ? at : 0;
}

std::size_t RequestParser::parse_inline(std::string_view input) {
  const auto end = find_line_feed(input, scanned_);
  if (end == std::string_view::npos) return 0;
  unquoted_.clear();
  unquoted_.reserve(end);  // So that no later word moves the earlier ones.
  for (auto line = input.substr(0, end); !line.empty();) {
    if (is_blank(line[0])) {
      line.remove_prefix(1);
      continue;
    }
    const auto start = unquoted_.size();
    read_inline_word(line, unquoted_);
    args_.push_back(std::string_view(unquoted_).substr(start));
  }
  return end + 1;
}

std::optional<Reply> ReplyParser::parse(std::string_view& input) {
  std::optional<Reply> element;
  while (!input.empty() && parse_element(input, element)) {
    while (element && !open_.empty()) {
      auto& array = open_.back();
      array.items.push_back(std::move(*element));
      element.reset();
      if (array.items.size() < array.size) break;
      element = array_reply(array.type, std::move(array.items));
      open_.pop_back();
    }
    if (element) {
      bytes_ = elements_ = 0;
      break;
    }
  }
  return element;
}

// False if the element is incomplete. The header of an array opens it, and leaves `element` empty.
bool ReplyParser::parse_element(std::string_view& input, std::optional<Reply>& element) {
  const char type = input[0];
  const auto is_one_of = [&](std::string_view types) {
    return std::ranges::find(types, type) != types.end();
  };
  std::size_t at = 0;
  if (is_one_of("+-_#,(")) {
    at = find_line_feed(input, scanned_);
    if (at == std::string_view::npos) return false;
    if (input[at - 1] != '\r') refuse_input("a line ends without a carriage return", input.substr(0, ++at));
    element = line_reply(type, input.substr(1, at++ - 2));
  } else if (!is_one_of("$:*%~>=!|")) {
    refuse_input("not a RESP reply", input);
  } else if (const auto number = read_header(input, at); !number) {
    return false;
  } else if (type == ':') {
    element.emplace(Integer{*number});
  } else if (*number == -1 && is_one_of("$*")) {
    element.emplace(type == '$' ? null_string : null_array);
  } else if (is_one_of("$=!")) {
    const auto payload = read_payload(input, at, *number);
    if (!payload) return false;
    element = payload_reply(type, *payload);
  } else {
    if (*number < 0) refuse_input("invalid array length", input.substr(0, at));
    open_array(type, *number, element);
  }
  require_within(bytes_ += at, resp_message_bytes_max, "bytes in a reply");
  input.remove_prefix(at);
  return true;
}

void ReplyParser::open_array(char type, std::int64_t count, std::optional<Reply>& element) {
  if (count == 0) {
    element = array_reply(type, {});
    return;
  }
  require_within(static_cast<std::size_t>(count), resp_elements_max, "elements in a reply");
  const std::size_t size = static_cast<std::size_t>(count) * (type == '%' || type == '|' ? 2 : 1);
  require_within(elements_ += size, resp_elements_max, "elements in a reply");
  require_within(open_.size() + 1, resp_depth_max, "nested arrays in a reply");
  constexpr std::size_t trusted_size = 256;  // A header alone must not cost much memory.
  open_.push_back({.size = size, .type = type});
  open_.back().items.reserve(std::min(size, trusted_size));
}

void append_request(std::string& out, Args args) {
  append_header(out, '*', static_cast<std::int64_t>(args.size()));
  for (const auto arg : args) append_bulk(out, arg);
}

void append_reply(std::string& out, const Reply& reply) {
  if (const auto* null = reply.as<Null>()) {
    if (*null == null_resp3) return append_line(out, '_', "");
    append_header(out, *null == null_array ? '*' : '$', -1);
  } else if (const auto* integer = reply.as<Integer>()) {
    if (reply.type == ReplyType::boolean) return append_line(out, '#', integer->value != 0 ? "t" : "f");
    append_header(out, ':', integer->value);
  } else if (const auto* bulk = reply.as<Bulk>()) {
    append_string(out, reply.type, bulk->bytes);
  } else if (const auto* status = reply.as<Status>()) {
    append_line(out, '+', status->text);
  } else if (const auto* error = reply.as<Error>()) {
    append_line(out, '-', error->text);
  } else {
    append_array(out, reply.type, *reply.as<Array>());
  }
}

}  // namespace redlin
