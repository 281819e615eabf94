// The model's Store, on top of the cells of one step of the search.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "checker/redis/footprint.h"
#include "checker/redis/key_cells.h"
#include "checker/redis/key_state_pool.h"
#include "checker/redis/plan.h"
#include "model/store.h"

namespace redlin {

// A script that was assumed to keep to its keys has written another, so the plan's presence index is wrong.
struct UnplannedWrite {};

class CellStore final : public model::Store {
 public:
  // Every key that the plan names has its cell by now.
  CellStore(const Plan& plan, KeyCells& cells, KeyStatePool& key_states, const ScriptIndex& scripts)
      : plan_(plan), cells_(cells), key_states_(key_states), scripts_(scripts), directory_(cells.fresh()) {}
  CellStore(const CellStore&) = delete;
  CellStore& operator=(const CellStore&) = delete;
  ~CellStore() = default;

  // Starts a run of the model for a step. A step has one run for each combination of its free choices.
  void begin(checker::Cells& state, checker::OperationId step);
  // After begin(), for a narrowed survey: keys() lists only these cells, and no other key exists.
  void list_only(std::span<const checker::Access> cells);
  // The same, but it lists every key, as a run needs that does not follow the recorded reply.
  void list_everything() { listed_.reset(); }
  // False if the run has read a value that should have gone to a waiting client. See waiters.h.
  [[nodiscard]] bool keeps_to_waiters() const { return !overtook_waiter_; }
  // Hands the run's writes to the search.
  void flush();

  const model::KeyState& read(model::Key key) override;
  void write(model::Key key, model::KeyState key_state) override;
  std::vector<model::Key> keys() override;
  model::KeyCount count_unlisted(int database) override;
  std::vector<std::string_view> live_unlisted(int database, std::string_view pattern) override;
  std::optional<std::string_view> script_source(std::string_view sha1) override {
    return scripts_.source(sha1);
  }
  void remember_script(std::string_view /*sha1*/, std::string_view /*source*/) override {}

  // For a restart that may lose the latest writes.
  void save_snapshot();
  void restore_snapshot();

 private:
  struct Seen {
    std::uint64_t run = 0;  // The other fields are stale unless this is the current run.
    checker::ValueId value = 0;
    bool written = false;
    checker::ValueId before = 0;  // The value that the run read there, or 0 if it wrote without reading.
  };

  [[nodiscard]] bool is_ignored(model::Key key) const {
    return key.database == model::script_database && !plan_.traits.looks_up_scripts;
  }
  checker::Cell cell_of(model::Key key);
  Seen& seen(checker::Cell cell);
  const model::KeyState& read_cell(checker::Cell cell);
  void write_cell(checker::Cell cell, model::KeyState&& key_state);
  checker::ValueId with_taken_by(checker::Cell cell, const Seen& entry);
  std::vector<model::Key> keys_in(int first_database, int last_database);
  void copy_databases(int from_offset, int to_offset);

  const Plan& plan_;
  KeyCells& cells_;
  KeyStatePool& key_states_;
  const ScriptIndex& scripts_;
  // Keys that no footprint names, such as a script's undeclared ones, get cells after this one. This cell
  // holds the set of those that exist, so that KEYS depends on the state alone, and not on which cells the
  // search has created while trying other steps.
  checker::Cell directory_;

  checker::Cells* state_ = nullptr;
  std::span<const checker::Access> accesses_;
  const SurveyingStep* surveying_ = nullptr;
  std::optional<std::span<const checker::Access>> listed_;  // By cell. Nothing if keys() lists every key.
  bool has_unlisted_ = false;                               // The presence index answers for the other keys.
  bool must_keep_to_footprint_ = false;
  checker::Span span_;
  bool overtook_waiter_ = false;
  std::uint64_t run_ = 0;
  std::vector<Seen> seen_;
  std::vector<checker::Cell> written_;
  std::span<const checker::Access> likely_cells_;
};

}  // namespace redlin
