// The interface of checker/redis/collections, which reasons about the elements and sizes of a history's
// lists, sets, hashes, sorted sets, bitmaps and streams. docs/algorithm.md explains it.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "checker/core/cell_contents.h"
#include "checker/redis/collections/item_sightings.h"
#include "checker/redis/collections/key_timeline.h"
#include "checker/redis/collections/suspect_scan.h"
#include "checker/redis/key_state_pool.h"

namespace redlin::collections {

class Collections final : public checker::CellContents {
 public:
  // All must outlive it. `key_states` names the values of the dead ends.
  Collections(const PlannedHistory& planned, KeyStatePool& key_states, ScriptProbe probe,
              checker::Budget& budget)
      : planned_(planned), key_states_(key_states), probe_(std::move(probe)), budget_(budget) {}

  bool knows(checker::Cell cell) override { return users().contains(cell); }
  std::optional<checker::Violation> refute(const checker::DeadEnd& dead_end, std::int64_t before,
                                           std::uint32_t effort) override;
  std::optional<checker::Violation> refute_anywhere() override;
  std::vector<checker::Precedence> precedences(std::span<const checker::Placement> draft) override;
  bool contradicts_later_reply(checker::OperationId step, checker::Cell cell,
                               checker::ValueId value) override;
  std::vector<checker::OperationId> origins_of(const checker::DeadEnd& dead_end) override;
  checker::ValueId reordered_for(checker::OperationId step, checker::Cell cell,
                                 checker::ValueId value) override;

 private:
  // For each cell that is used as a collection, the steps that name it, by call.
  const std::map<checker::Cell, std::vector<checker::OperationId>>& users();
  // Of the collections that the key is used as around that time.
  std::vector<KeyTimeline*> timelines_of(checker::Cell cell, std::int64_t time);
  KeyTimeline& timeline_of(checker::Cell cell, const CollectionView& view);
  std::optional<checker::Violation> refute_suspects(checker::Cell cell, const CollectionView& view,
                                                    std::span<const Suspicion> suspicions);

  PlannedHistory planned_;
  KeyStatePool& key_states_;
  ScriptProbe probe_;
  checker::Budget& budget_;
  std::optional<std::map<checker::Cell, std::vector<checker::OperationId>>> users_;
  std::map<std::pair<checker::Cell, CollectionView>, KeyTimeline> timelines_;
  std::map<checker::Cell, ItemSightings> sightings_;
};

}  // namespace redlin::collections
