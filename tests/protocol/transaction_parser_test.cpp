#include "protocol/transaction_parser.h"

#include <gtest/gtest.h>

#include <optional>
#include <vector>

namespace redlin {
namespace {

TEST(TransactionParser, TellsEachCommandsRoleByItsReplyOrElseByItsForm) {
  using enum TransactionRole;
  struct Row {
    Command command;
    std::optional<Reply> reply;
    TransactionRole role;
    bool in_multi = false;
    bool is_watching = false;
  };
  const std::vector<Row> rows{
      {{"WATCH"}, {}, command},
      {{"watch", "k"}, {}, watch, false, true},
      {{"EXEC"}, Error{"ERR without MULTI"}, stray, false, true},
      {{"MULTI", "now"}, {}, command, false, true},
      {{"MULTI"}, Error{"NOPERM"}, command, false, true},
      {{"MULTI"}, Status{"OK"}, multi, true, true},
      {{"UNWATCH"}, Status{"QUEUED"}, queued, true, true},
      {{"NOSUCH"}, Error{"ERR unknown"}, rejected, true, true},
      {{"DISCARD", "now"}, {}, queued, true, true},
      {{"EXEC", "now"}, {}, ending},
      {{"MULTI"}, {}, multi, true},
      {{"RESET"}, {}, ending},
      {{"WATCH", "k"}, {}, watch, false, true},
      {{"EXEC"}, Error{"EXECABORT because of: BUSY"}, stray},
      {{"RESET"}, {}, unwatch},
  };
  TransactionParser parser;
  for (const Row& row : rows) {
    SCOPED_TRACE(&row - rows.data());
    EXPECT_EQ(parser.next(row.command, row.reply ? &*row.reply : nullptr), row.role);
    EXPECT_EQ(parser.in_multi(), row.in_multi);
    EXPECT_EQ(parser.is_watching(), row.is_watching);
  }
}

}  // namespace
}  // namespace redlin
