#include "tests/model/rules.h"

#include <algorithm>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "histories/format/history_file.h"
#include "tests/model/odd_commands.h"
#include "tests/model/verdicts.h"

namespace redlin::test {
namespace {

Reply reply_of(const std::string& text) {
  if (text.starts_with('+')) return Status{text.substr(1)};
  if (text.starts_with('-') && std::isdigit(text[1]) == 0) return Error{text.substr(1)};
  const auto line = fmt::format(R"({{"client":1,"call":0,"return":0,"command":["X"],"reply":{}}})", text);
  return parse_history(line).operations[0].reply.value();
}

}  // namespace

History history_of(const Rule& rule, const std::string& reply) {
  constexpr std::int64_t ms = 1'000'000;
  History history{.header = {.script_cache_unknown = rule.shared_server, .settings = rule.settings},
                  .clients = {"0", "1", "2", "3"}};
  history.header.epoch_ns = rule.epoch_ns;
  std::int64_t now_ns = 0;
  for (const std::string& line :
       words_of(std::string(rule.history).replace(rule.history.rfind('$'), 1, reply), ';')) {
    const auto arrow = line.rfind(" > ");
    auto words = words_of(line.substr(line.find_first_not_of(' '), arrow - line.find_first_not_of(' ')));
    Operation operation{.client = 1, .call_ns = now_ns + 1000, .return_ns = now_ns + 2000};
    if (words[0].find('@') == 1) {
      operation = {static_cast<std::uint32_t>(words[0][0] - '0'), 0, std::stoi(words[0].substr(2)) * ms,
                   std::stoi(words[0].substr(words[0].find('-') + 1)) * ms};
      words.erase(words.begin());
    }
    now_ns = operation.return_ns;
    for (std::string& word : words) {
      if (word != "~") std::ranges::replace(word, '~', ' ');
    }
    operation.command = Command(words);
    operation.lost = line.substr(arrow + 3) == "?";
    if (!operation.lost) operation.reply = reply_of(line.substr(arrow + 3));
    history.operations.push_back(operation);
  }
  return history;
}

void check_rules(const std::vector<Rule>& rules) {
  for (const Rule& rule : rules) {
    const auto verdict = [&](const std::string& reply) {
      return verdict_of(history_of(rule, reply), find_dialect(rule.dialect));
    };
    for (const std::string& reply : rule.allowed)
      EXPECT_EQ(verdict(reply), "pass") << rule.name << ", with " << reply;
    for (const std::string& reply : rule.forbidden) {
      EXPECT_EQ(verdict(reply).substr(0, 4), "fail")
          << rule.name << ", with " << reply << ": " << verdict(reply);
    }
  }
}

}  // namespace redlin::test
