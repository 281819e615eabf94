#include "protocol/passwords.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace redlin {
namespace {

bool is_secret_setting(std::string_view name) {
  constexpr std::array<std::string_view, 5> settings{"REQUIREPASS", "MASTERAUTH", "PRIMARYAUTH",
                                                     "TLS-KEY-FILE-PASS", "TLS-CLIENT-KEY-FILE-PASS"};
  return std::ranges::any_of(settings, [&](std::string_view setting) { return is_word(name, setting); });
}

// ACL shows a password as its SHA-256, in hex.
bool has_digest(std::string_view text) {
  constexpr std::size_t digest_size = 64;
  const auto is_hex = [](unsigned char letter, int /*unused*/) { return std::isxdigit(letter) != 0; };
  return std::search_n(text.begin(), text.end(), digest_size, 0, is_hex) != text.end();
}

}  // namespace

bool is_password(Args args, std::size_t position) {
  if (position == 0) return false;
  if (is_word(args[0], "AUTH")) return true;
  if (position < 3) return false;
  const auto follows = [&](std::string_view word, std::size_t distance) {
    return is_word(args[position - distance], word);
  };
  if (is_word(args[0], "HELLO")) return follows("AUTH", 2);
  if (is_word(args[0], "MIGRATE")) return follows("AUTH", 1) || follows("AUTH2", 2);
  // The rules that add or remove a password, or its digest.
  if (is_word(args[0], "ACL")) return args[position].find_first_of("><#!") == 0;
  return is_word(args[0], "CONFIG") && is_secret_setting(args[position - 1]);
}

bool has_password(Args args) {
  for (std::size_t position = 1; position < args.size(); ++position) {
    if (is_password(args, position)) return true;
  }
  return false;
}

bool may_reveal_password(Args args) {
  return is_word(args[0], "CONFIG") || is_word(args[0], "ACL") || has_password(args);
}

void hide_passwords(Args args, Reply& reply) {
  if (auto* error = std::get_if<Error>(&reply)) {
    // Redis puts quotes around the arguments that it repeats, and may cut them short.
    std::size_t shown = has_password(args) ? error->text.find_first_of("'`\"") : std::string::npos;
    for (std::size_t position = 1; position < args.size(); ++position) {
      if (is_password(args, position) && !args[position].empty())
        shown = std::min(shown, error->text.find(args[position], error->code().size()));
    }
    if (shown != std::string::npos) error->text.replace(shown, std::string::npos, hidden_password);
  } else if (auto* bulk = std::get_if<Bulk>(&reply)) {
    if (is_word(args[0], "ACL") && has_digest(bulk->bytes)) reply = Bulk{std::string(hidden_password)};
  } else if (auto* items = std::get_if<Array>(&reply)) {
    for (std::size_t i = 0; i < items->size(); ++i) {
      const Bulk* name = i % 2 == 1 ? (*items)[i - 1].as<Bulk>() : nullptr;
      if (name != nullptr && is_secret_setting(name->bytes)) (*items)[i] = Bulk{std::string(hidden_password)};
      hide_passwords(args, (*items)[i]);
    }
  }
}

}  // namespace redlin
