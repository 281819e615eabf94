// A valid history stays free of anomalies when some of its commands or keys are hidden from the checker.
#include <gtest/gtest.h>

#include <random>

#include "histories/format/history_file.h"
#include "tests/checker/core/agreement.h"
#include "tests/checker/core/oracle/oracle.h"

namespace redlin {
namespace {

// A command that the model lacks, and that may do all that this one does.
std::optional<Command> disguise_of(const Command& command) {
  const CommandSpec* spec = find_command(command.args());
  if (spec == nullptr || !spec->accepts_count(command.size()) || spec->family == Family::transaction ||
      spec->family == Family::connection || spec->family == Family::script)
    return std::nullopt;
  if (!spec->has(CommandSpec::writes)) return Command{"DUMP", "a"};
  if (spec->has(CommandSpec::whole_database) || spec->has(CommandSpec::reaches_further))
    return Command{"MOD.DO"};
  std::vector<std::string_view> words{"PFMERGE"};
  for (const KeyUse use : key_uses(*spec, command.args())) words.push_back(command[use.position]);
  return Command(Args(words));
}

History partly_hidden(History history, std::uint64_t seed) {
  std::minstd_rand random(static_cast<std::uint32_t>(seed));
  if (seed % 4 == 0) history.header.known_keys = {"a*", "c"};
  for (Operation& operation : history.operations) {
    const auto disguise = disguise_of(operation.command);
    const bool failed = operation.reply && operation.reply->is<Error>();
    if (disguise && !failed && (random() >> 8U) % 6 == 0) operation.command = *disguise;
  }
  return history;
}

oracle::Shape shape_to_hide(std::uint64_t seed) {
  switch (seed % 7) {
    case 0:
      return {3, 16, oracle::survey_command, oracle::spoil_survey};
    case 1:
      return {3, 16, oracle::script_command};
    case 2:
      return oracle::field_shape(seed, 3, 12);
    default:
      return {4, 20};
  }
}

TEST(UnknownKeys, CauseNoAnomalyAndHideOnlySome) {
  const auto [first, last] = agreement_seeds(1'500);
  std::uint64_t invalid = 0;
  std::uint64_t found_in_part = 0;
  for (auto seed = first; seed <= last; ++seed) {
    const History whole = oracle::random_history(seed, shape_to_hide(seed));
    const History hidden = partly_hidden(whole, seed);
    const RedisVerdict truth = check_history(whole);
    const RedisVerdict verdict = check_history(hidden);
    const auto* failed = std::get_if<RedisViolation>(&verdict);
    const bool is_invalid = std::holds_alternative<RedisViolation>(truth);
    const bool is_wrong = failed != nullptr
                              ? std::holds_alternative<checker::Linearizable>(truth)
                              : is_invalid && std::holds_alternative<checker::Linearizable>(verdict);
    ASSERT_FALSE(is_wrong) << "REDLIN_AGREEMENT_SEEDS=" << seed << "-" << seed << "\n"
                           << format_history(hidden) << format_history(whole);
    invalid += is_invalid ? 1 : 0;
    found_in_part += failed != nullptr && failed->judged_part ? 1 : 0;
  }
  std::cout << found_in_part << " of " << invalid << " anomalies were found beside hidden commands or keys\n";
  EXPECT_GE(found_in_part, invalid / 10);
}

}  // namespace
}  // namespace redlin
