#include "checker/explain/recheck.h"

#include "protocol/text.h"

namespace redlin::explaining {

RedisVerdict check_within(std::uint64_t steps, const History& history, const CheckOptions& options) {
  return check_history(history, {.search = {.time = std::chrono::nanoseconds::max(), .steps = steps},
                                 .dialect = options.dialect,
                                 .judges_messages = false});
}

void forget_reply(Operation& operation) {
  if (is_word(operation.command[0], "EXEC") && operation.reply && !operation.reply->is<Array>()) {
    operation.command = {"DISCARD"};
    operation.reply = Status{"OK"};
  } else {
    operation.reply.reset();
  }
}

}  // namespace redlin::explaining
