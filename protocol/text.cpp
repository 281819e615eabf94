#include "protocol/text.h"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>
// The deprecated SHA1_Init() is used because SHA1() first loads OpenSSL's providers, which takes 2 ms.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "protocol/passwords.h"

namespace redlin {
namespace {

constexpr std::string_view elision = "...";

// Controls, and the invisible characters that break a line or reorder one. XML forbids the last two.
bool is_unsafe(std::uint32_t code) {
  return code < 0xA0 || code == 0x61C || (code >= 0x200B && code <= 0x200F) ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2060 && code <= 0x206F) || code == 0xFEFF ||
         code == 0xFFFE || code == 0xFFFF;
}

// The length of the character that `text` begins with, or 0 if it is not safe UTF-8.
std::size_t safe_character_bytes(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return 0;
  std::uint32_t code = lead & (0x7FU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if (std::countl_one(static_cast<unsigned char>(next)) != 1) return 0;
    code = (code << 6U) | (static_cast<unsigned char>(next) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
  const bool valid = code >= smallest[size] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  return valid && !is_unsafe(code) ? size : 0;
}

std::string escape_byte(char byte) {
  constexpr std::string_view named = "\n\r\t\a\b\"\\";
  constexpr std::string_view names = "nrtab\"\\";
  const auto found = named.find(byte);
  if (found != std::string_view::npos) return {'\\', names[found]};
  return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
}

std::string escape_text(std::string_view text, bool quoted, std::size_t width_max) {
  std::string out;
  for (std::size_t width = 0; !text.empty();) {
    if (width >= width_max && text.size() > elision.size()) return out.append(elision);
    const auto size = quoted && (text[0] == '"' || text[0] == '\\') ? 0 : safe_character_bytes(text);
    const auto shown = size == 0 ? escape_byte(text[0]) : std::string(text.substr(0, size));
    out += shown;
    width += size == 0 ? shown.size() : 1;
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return out;
}

std::size_t width_left(std::size_t width_max, const std::string& line) {
  constexpr std::size_t readable_width = 12;
  return std::max(width_max - std::min(width_max, line.size()), readable_width);
}

std::string_view type_label(ReplyType type) {
  switch (type) {
    case ReplyType::real:
      return "(double) ";
    case ReplyType::big_number:
      return "(big number) ";
    case ReplyType::verbatim:
      return "(verbatim) ";
    case ReplyType::set:
      return "(set) ";
    case ReplyType::push:
      return "(push) ";
    case ReplyType::several:
      return "(in turn) ";
    default:
      return "";
  }
}

void show_into(std::string& line, const Reply& reply, bool nested, std::size_t width_max) {
  const auto width = width_left(width_max, line);
  line += type_label(reply.type);
  if (const auto* null = reply.as<Null>()) {
    line += *null == null_array ? "(nil array)" : (*null == null_resp3 ? "(null)" : "(nil)");
  } else if (reply.type == ReplyType::boolean) {
    line += reply.as<Integer>()->value != 0 ? "(true)" : "(false)";
  } else if (const auto* integer = reply.as<Integer>()) {
    line += fmt::format("{}{}", nested ? "" : "(integer) ", integer->value);
  } else if (const auto* bulk = reply.as<Bulk>()) {
    const bool is_number = reply.type == ReplyType::real || reply.type == ReplyType::big_number;
    line += is_number ? printable(bulk->bytes, width) : show_bytes(bulk->bytes, width);
  } else if (const auto* status = reply.as<Status>()) {
    line += printable(status->text, width);
  } else if (const auto* error = reply.as<Error>()) {
    line += "(error) " + printable(error->text, width);
  } else {
    const auto& items = *reply.as<Array>();
    const bool is_map = reply.type == ReplyType::map;
    line += is_map ? '{' : '[';
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) line += is_map && i % 2 == 1 ? ": " : ", ";
      if (line.size() >= width_max) {
        line += fmt::format("... {} more", items.size() - i);
        break;
      }
      show_into(line, items[i], true, width_max);
    }
    line += is_map ? '}' : ']';
  }
}

std::string shift_letters(std::string_view text, char from, char to) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= from && letter <= from + ('z' - 'a')) letter = static_cast<char>(letter - from + to);
  }
  return out;
}

}  // namespace

std::string printable(std::string_view text, std::size_t width_max) {
  return escape_text(text, false, width_max);
}

std::string show_bytes(std::string_view bytes, std::size_t width_max) {
  return '"' + escape_text(bytes, true, width_max) + '"';
}

std::string show_word(std::string_view bytes, std::size_t width_max) {
  auto shown = escape_text(bytes, true, width_max);
  const bool plain = !shown.empty() && shown.find_first_of(" '\\") == std::string::npos;
  return plain ? shown : '"' + shown + '"';
}

std::string show_command(Args args, std::size_t width_max) {
  std::string line;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (i > 0) line += ' ';
    if (line.size() >= width_max && i + 1 < args.size())
      return line + fmt::format("... {} more", args.size() - i);
    // One long argument, such as a script, leaves room for the keys that follow it.
    const auto width = width_left(width_max, line);
    const auto share = i + 1 < args.size() && i > 0 ? std::max(width / 3 * 2, width_left(0, line)) : width;
    line += is_password(args, i) ? std::string(hidden_password) : show_word(args[i], share);
  }
  return line;
}

std::string show_reply(const Reply& reply, std::size_t width_max) {
  std::string line;
  show_into(line, reply, false, width_max);
  return line;
}

std::string to_upper(std::string_view text) { return shift_letters(text, 'a', 'A'); }
std::string to_lower(std::string_view text) { return shift_letters(text, 'A', 'a'); }

std::string sha1_hex(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA_CTX context;
  SHA1_Init(&context);
  SHA1_Update(&context, bytes.data(), bytes.size());
  SHA1_Final(digest.data(), &context);
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * digest.size());
  for (const unsigned byte : digest) hex.append({digits[byte / 16], digits[byte % 16]});
  return hex;
}

}  // namespace redlin
