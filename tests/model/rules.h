// Short histories, each with the replies that one of its commands may and may not give.
#pragma once

#include <string>
#include <vector>

#include "histories/format/history.h"

namespace redlin::test {

// Lines are "[CLIENT@CALL-RETURN] COMMAND > REPLY", parted by ";". Times are in milliseconds, and a line
// without them is client 1's, just after the line before. A reply is JSON, +STATUS, -ERROR, or ? when it is
// lost. Inside a word, ~ stands for a space. Each of the replies goes in turn where the history has its last
// $.
struct Rule {
  std::string name;
  std::string history;
  std::vector<std::string> allowed;
  std::vector<std::string> forbidden;
  std::string dialect = "redis-7.0";
  bool shared_server = false;
  Settings settings;
  std::optional<std::int64_t> epoch_ns;
};

History history_of(const Rule& rule, const std::string& reply);
void check_rules(const std::vector<Rule>& rules);

}  // namespace redlin::test
