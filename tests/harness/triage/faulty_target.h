// The model or the engine with faults added, and runs on it that end by their rounds and never by the clock.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "harness/runner/generated_rounds.h"
#include "histories/workload/key_prefix.h"
#include "protocol/text.h"
#include "tests/support/support.h"

namespace redlin::test {

// The server runs `lua` in place of this command, whose words are its ARGV. The history shows the command.
struct FaultyCommand {
  std::string name;
  std::size_t words;
  std::string lua;
};

inline FaultyCommand miscounting(const std::string& name) {
  return {name, 2, "local n = redis.pcall(unpack(ARGV)) return n == 0 and -7 or n"};
}
inline const FaultyCommand lset_stores_wrong_value{
    "LSET", 4, "return redis.pcall('LSET', ARGV[2], ARGV[3], ARGV[4] .. '!')"};
inline const FaultyCommand hset_stores_wrong_value{
    "HSET", 4, "return redis.pcall('HSET', ARGV[2], ARGV[3], ARGV[4] .. '!')"};
inline const FaultyCommand scard_aborts_watchers{"SCARD", 2, R"(
  local n = redis.pcall(unpack(ARGV))
  if type(n) == 'number' and n > 0 then
    redis.call('SADD', ARGV[2], 'passing')
    redis.call('SREM', ARGV[2], 'passing')
  end
  return n)"};

// Changes a round's recording after it was played.
using Paint = std::function<void(Recording&)>;

// The round ends with this kind of failure at the first such command that would answer `reply`.
inline Paint breaking_at(std::string_view kind, std::string name, Reply reply) {
  return [=](Recording& recording) {
    auto& operations = recording.history.operations;
    const auto fatal = std::ranges::find_if(operations, [&](const Operation& operation) {
      return is_word(operation.command[0], name) && operation.reply == reply;
    });
    if (fatal == operations.end()) return;
    *fatal = {.client = fatal->client, .call_ns = fatal->call_ns, .command = fatal->command, .lost = true};
    operations.erase(fatal + 1, operations.end());
    recording.server_failure = {kind, "It broke down."};
  };
}

struct AddedFaults {
  std::vector<FaultyCommand> commands;
  std::vector<Paint> paints;
  std::string bug;  // With one, the target is the seeded engine.
};

class FaultyTarget : public Target {
 public:
  explicit FaultyTarget(AddedFaults faults) : faults_(std::move(faults)) {
    info_.has_process = true;
    info_.workers = 1;
  }

  [[nodiscard]] const TargetInfo& info() const override { return info_; }
  Recording play(const Round& round) override {
    Round rewritten = round;
    for (ClientCode& client : rewritten.clients) {
      client = [this, code = client](ClientSession& session) {
        RewritingSession rewriting(session, faults_.commands);
        code(rewriting);
      };
    }
    Recording recording = inner_->play(rewritten);
    for (Operation& operation : recording.history.operations) {
      if (operation.command.size() > 3 && operation.command[1].starts_with(script_mark))
        operation.command = Command(operation.command.args().subspan(3));
    }
    for (const Paint& paint : faults_.paints) paint(recording);
    return recording;
  }

 private:
  static constexpr std::string_view script_mark = "-- A faulty command.\n";

  class RewritingSession final : public ClientSession {
   public:
    RewritingSession(ClientSession& session, const std::vector<FaultyCommand>& faults)
        : session_(session), faults_(faults) {}

    std::span<const Operation> send(const Pipeline& pipeline) override {
      Pipeline rewritten = pipeline;
      for (Command& command : rewritten.commands) {
        for (const FaultyCommand& fault : faults_) {
          if (command.size() != fault.words || !is_word(command[0], fault.name)) continue;
          const std::string script = std::string(script_mark) + fault.lua;
          std::vector<std::string_view> words = {"EVAL", script, "0"};
          for (const std::string_view word : command.args()) words.push_back(word);
          command = Command(Args(words));
        }
      }
      return session_.send(rewritten);
    }
    void await_phase(std::uint32_t phase) override { session_.await_phase(phase); }
    void sleep_ms(std::uint32_t duration_ms) override { session_.sleep_ms(duration_ms); }
    std::int64_t unix_ms() override { return session_.unix_ms(); }

   private:
    ClientSession& session_;
    const std::vector<FaultyCommand>& faults_;
  };

  AddedFaults faults_;
  std::unique_ptr<Target> inner_ =
      faults_.bug.empty()
          ? open_target({.targets = {"model"}})
          : open_target({.targets = {"engine"}, .bug = faults_.bug, .schedule = EngineSchedule::seeded});
  TargetInfo info_ = inner_->info();
};

inline RunOptions going_on(const TempDir& out, std::uint64_t rounds, std::uint64_t seed = 1) {
  return {.seed = seed,
          .time = std::chrono::hours(1),
          .rounds = rounds,
          .keep_going = true,
          .shrink_budget = std::chrono::hours(1),
          .out_folder = out.path()};
}

inline Report search_on(Target& target, const RunOptions& options, Target* baseline = nullptr) {
  return run_rounds(target, generated_rounds(target, {}, options.seed, baseline), options, baseline);
}

// One client sends these in turn. Their keys start with "key:".
inline Program in_turn(const std::vector<Command>& commands) {
  Program program{.clients = {{}}, .key_prefix = "key:"};
  for (const Command& command : commands)
    program.clients[0].push_back(
        {.phase = static_cast<std::uint32_t>(program.clients[0].size()), .commands = {command}});
  return program;
}

// Plays the programs in turn, over and over.
inline RoundSource rounds_of(Target& target, std::vector<Program> programs) {
  return {.plan = [&target, programs = std::move(programs)](std::uint64_t number, std::uint64_t seed) {
    return PlannedRound{.play = [&target, program = programs[number % programs.size()], seed] {
      return RoundResult{play_program(target, with_key_prefix(program, target.fresh_prefix()), seed)};
    }};
  }};
}

inline std::vector<std::string> identities_of(const std::vector<Anomaly>& anomalies,
                                              bool only_failing = false) {
  std::vector<std::string> identities;
  for (const Anomaly& anomaly : anomalies) {
    if (anomaly.fails_run() || !only_failing) identities.push_back(identity_of(anomaly));
  }
  return identities;
}

inline std::ptrdiff_t files_in(const TempDir& folder) {
  return std::ranges::distance(std::filesystem::directory_iterator(folder.path()));
}

}  // namespace redlin::test
