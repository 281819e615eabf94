// The recorded conformance cases and the anomaly pairs under histories/.
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "checker/redis/history_check.h"
#include "histories/format/history_file.h"
#include "protocol/text.h"
#include "tests/model/verdicts.h"

namespace redlin::test {
namespace {

std::vector<std::string> case_files(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(REDLIN_SOURCE_DIR "/tests/model/histories/" + folder)) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  return paths;
}

TEST(RecordedCases, ConformanceCasesPassInTheirDialectAndInAny) {
  const auto paths = case_files("conformance");
  EXPECT_GE(paths.size(), 178U);
  for (const std::string& path : paths) {
    const History history = read_history(path);
    EXPECT_EQ(verdict_of(history), "pass") << path;
    EXPECT_EQ(verdict_of(history, find_dialect("any")), "pass") << path;
  }
}

TEST(RecordedCases, EachAnomalyFailsAndItsTwinPasses) {
  for (const char* folder : {"anomalies", "kvrocks"}) {
    const auto paths = case_files(folder);
    EXPECT_FALSE(paths.empty());
    for (const std::string& path : paths) {
      const std::string verdict = verdict_of(read_history(path));
      EXPECT_TRUE(verdict.starts_with(path.ends_with(".bad.jsonl") ? "fail" : "pass"))
          << path << ": " << verdict;
    }
  }
}

// Replies that differ from this one in one place.
std::vector<Reply> mutants_of(const Reply& reply) {
  if (const auto* integer = reply.as<Integer>()) return {Integer{integer->value ^ 1}, Bulk{"0"}};
  if (const auto* bulk = reply.as<Bulk>()) return {Bulk{bulk->bytes + "?"}, null_string};
  if (const auto* status = reply.as<Status>()) return {Status{status->text + "?"}, Error{"ERR no"}};
  if (reply.is<Error>()) return {Error{"OTHER no"}, Status{"OK"}};
  if (reply.is<Null>()) return {Array{}, Bulk{"?"}};
  const auto& array = std::get<Array>(reply);
  std::vector<Reply> mutants{null_array, array};
  std::get<Array>(mutants.back()).emplace_back(Bulk{"?"});
  if (!array.empty()) mutants.emplace_back(Array(array.begin() + 1, array.end()));
  for (std::size_t i = 0; i < array.size(); ++i) {
    for (Reply& element : mutants_of(array[i])) {
      std::get<Array>(mutants.emplace_back(array))[i] = std::move(element);
    }
  }
  return mutants;
}

// A time to live in milliseconds, and whether there is a seventeenth database.
bool depends_on_time_or_setup(const Operation& operation) {
  const Command& command = operation.command;
  if (is_word(command[0], "PTTL")) return std::get<Integer>(operation.reply.value()).value > 0;
  return (is_word(command[0], "EVAL") && command[1].find("PTTL") != std::string_view::npos) ||
         command == Command{"SELECT", "16"};
}

TEST(RecordedCases, ChangingAnyDeterminedReplyOfAConformanceCaseFailsIt) {
  std::size_t tried = 0;
  for (const std::string& path : case_files("conformance")) {
    History history = read_history(path);
    for (Operation& operation : history.operations) {
      const Reply recorded = operation.reply.value();
      if (depends_on_time_or_setup(operation)) continue;
      for (const Reply& mutant : mutants_of(recorded)) {
        operation.reply = mutant;
        const std::string verdict = verdict_of(history);
        EXPECT_TRUE(verdict.starts_with("fail"))
            << path.substr(path.rfind("conformance")) << ":" << operation.line << ": "
            << show_command(operation.command.args()) << " with " << show_reply(mutant) << ": " << verdict;
        ++tried;
      }
      operation.reply = recorded;
    }
  }
  EXPECT_GT(tried, 3000U);
}

}  // namespace
}  // namespace redlin::test
