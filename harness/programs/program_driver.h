// Real programs as the tasks of an exploration.
//
// What each program has asked after each sequence of replies is kept as a tree, and it is started again only
// for replies that it has not seen there. Copies of one command have a tree each, as REDLIN_CLIENT may steer
// them.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "harness/programs/program_session.h"

namespace redlin::programs {

// Besides what a ProgramSession throws, its functions throw model::Unjudgeable if two starts differ in more
// than random tokens.
class ProgramDriver final : public scenario::Driver {
 public:
  // Unless `may_poll`, a client that keeps repeating a request is followed only for a few turns.
  ProgramDriver(const ProgramSet& programs, const SessionLimits& limits, bool may_poll);

  [[nodiscard]] std::string name() const override { return "the programs"; }
  [[nodiscard]] std::span<const scenario::Task> tasks() const override { return tasks_; }
  [[nodiscard]] bool has(scenario::Observer observer) const override;
  scenario::TaskEnd run_task(std::size_t task, const scenario::Responder& responder) override;
  std::optional<scenario::AssertionFailure> observe(scenario::Observer observer,
                                                    const scenario::Responder& responder,
                                                    std::span<const scenario::TaskEnd> endings) override;
  [[nodiscard]] std::string place_of(const scenario::TaskRequest& request,
                                     const std::optional<SourceLine>& script) const override;
  [[nodiscard]] std::set<std::string> incompleteness() const override { return {}; }

  // Cuts the connection at each request seen so far, and follows a client that sends it again through the
  // replies that it got before. It only saves the explorer from waiting for each in turn.
  void try_cuts_ahead();
  // A proof needs this. It sees each request a second time, and shows that no pause hides a timer which would
  // have fired as well while the request before was held.
  void confirm_requests();
  // Ends the programs that still wait.
  void stop();

  [[nodiscard]] std::uint64_t starts() const { return starts_; }
  [[nodiscard]] bool has_seen_tokens() const { return has_seen_tokens_; }

 private:
  struct Turn {
    ProgramTurn seen;
    Turn* parent = nullptr;
    Reply reply;                  // To the parent's request.
    std::uint64_t path_hash = 0;  // Of the command, and of each request and reply up to here.
    bool follows_cut = false;
    bool is_explored = false;                         // Otherwise only try_cuts_ahead() has come here.
    std::optional<bool> has_token;                    // Known from its second start on.
    std::unordered_map<std::string, Turn*> children;  // By the reply's bytes.
    std::unique_ptr<ProgramSession> session;          // A start that waits here.
  };
  struct Tree {
    ProgramCommand command;
    std::deque<Turn> turns;                 // The first is the root.
    std::unique_ptr<ProgramSession> spare;  // Started ahead, on another core.
    std::set<std::string, std::less<>> dates_told;
    std::int64_t start_time_ns = 0;
  };

  scenario::TaskEnd walk(Tree& tree, const scenario::Responder& responder);
  Turn& after(Tree& tree, Turn& turn, const Reply& reply);
  Turn& advance(Tree& tree, Turn& turn, const Reply& reply, ProgramSession& session);
  Turn& add_turn(Tree& tree, Turn turn, ProgramSession& session);
  void keep_waiting(Turn& turn, std::unique_ptr<ProgramSession> session);
  void retry_towards(Tree& tree, Turn& cut, const Turn& last);
  void run_side_by_side(const std::vector<std::function<void()>>& jobs);
  std::unique_ptr<ProgramSession> start(Tree& tree);
  std::unique_ptr<ProgramSession> bring_to(Tree& tree, Turn& target, bool holds);
  void expect(const Tree& tree, Turn& turn, const ProgramTurn& again, ProgramSession& session);
  [[nodiscard]] bool has_unheld_pause(const Turn& turn) const;

  SessionLimits limits_;
  bool may_poll_;
  Scheduler scheduler_;
  std::uint32_t starting_ = 0;  // Sessions that are on the way to their first request.
  std::vector<scenario::Task> tasks_;
  std::deque<Tree> trees_;                            // The clients', the setup's and the check's.
  std::deque<Turn*> waiting_;                         // Those that may have a session, oldest first.
  std::map<std::uint64_t, std::uint32_t> sightings_;  // By path.
  std::set<std::uint64_t> held_paths_;
  std::uint64_t starts_ = 0;
  bool is_side_by_side_ = false;
  bool has_seen_tokens_ = false;
};

}  // namespace redlin::programs
