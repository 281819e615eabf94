// Any bytes give an InputError, or a history that survives being saved, and on which both searches agree.

#include "checker/redis/history_check.h"
#include "histories/format/history_file.h"
#include "tests/fuzz/fuzz_target.h"

void fuzz(std::string_view input) {
  redlin::History history;
  try {
    history = redlin::parse_history(input);
  } catch (const redlin::InputError& error) {
    return require(std::string_view(error.what()).find('\x1b') == std::string_view::npos,
                   "messages hold no escape");
  }
  const auto saved = redlin::format_history(history);
  require(redlin::format_history(redlin::parse_history(saved)) == saved, "what we write reads back");
  const auto judge = [&](redlin::checker::Algorithm algorithm) {
    return redlin::check_history(history,
                                 {.search = {algorithm, std::chrono::milliseconds(200), 200'000'000}});
  };
  const auto fast = judge(redlin::checker::Algorithm::fast);
  if (std::holds_alternative<redlin::checker::Undecided>(fast)) return;
  const auto plain = judge(redlin::checker::Algorithm::plain);
  require(fast.index() == plain.index() || std::holds_alternative<redlin::checker::Undecided>(plain),
          "the searches agree");
}
