#include "harness/targets/server/password_finder.h"

#include <algorithm>
#include <functional>
#include <string_view>

#include "protocol/text.h"

namespace redlin {
namespace {

// The shell word at the start of `text`, without its quotes.
std::string_view first_word(std::string_view text) {
  if (text.starts_with("\\\"")) return text.substr(2, text.find("\\\"", 2) - 2);
  if (text.starts_with('"') || text.starts_with('\'')) return text.substr(1, text.find(text[0], 1) - 1);
  return text.substr(0, text.find_first_of(" \t\n'\";&|"));
}

std::string_view password_after_name(std::string_view rest) {
  const std::size_t start = rest.starts_with('=') ? 1 : rest.find_first_not_of(" \t");
  if (start == 0 || start == std::string_view::npos) return {};
  const std::string_view value = first_word(rest.substr(start));
  const bool is_variable = value.starts_with('$') && rest[start] != '\'';
  return is_variable || value.starts_with("--") ? std::string_view() : value;
}

void add_passwords_of_command(std::string_view command, std::vector<std::string>& passwords) {
  const std::string lower = to_lower(command);
  const auto add_after = [&](std::string_view mark, const auto& password_in) {
    for (std::size_t at = lower.find(mark); at != std::string::npos; at = lower.find(mark, at + 1)) {
      if (std::string_view(lower).substr(0, at).ends_with(" no")) continue;  // An ACL's "nopass".
      passwords.emplace_back(password_in(command.substr(at + mark.size())));
    }
  };
  for (const char* ending : {"pass", "password", "passwd", "auth", "secret", "token"})
    add_after(ending, password_after_name);
  // An ACL rule is ">password". Without quotes or a backslash it would be a shell redirection.
  for (const char* rule : {" '>", " \">", " \\>"}) add_after(rule, first_word);
  add_after("://", [](std::string_view rest) {
    const std::string url = "://" + std::string(first_word(rest));
    const std::string_view password = split_url(url).password;
    return std::string(password.starts_with('$') ? "" : password);
  });
}

}  // namespace

std::vector<std::string> passwords_in(const TargetOptions& options) {
  std::vector<std::string> passwords{options.password};
  for (const std::string& url : options.targets) passwords.emplace_back(split_url(url).password);
  for (const std::string& url : options.replicas) passwords.emplace_back(split_url(url).password);
  add_passwords_of_command(options.spawn, passwords);
  std::erase(passwords, "");
  std::ranges::stable_sort(passwords, std::greater(), &std::string::size);
  return passwords;
}

}  // namespace redlin
