#include "checker/explain/stream_setup.h"

#include <map>

#include "model/stream/stream_state.h"

namespace redlin::explaining {

std::vector<Command> commands_to_build(const std::string& key, const model::Stream& stream) {
  const model::StreamState& state = stream.state();
  const auto value = [&](model::IdRef id) { return state.unseen.bounds(id).least; };
  const auto text = [&](model::IdRef id) { return model::format_id(value(id)); };
  const auto groups = state.groups.in_order().items();
  // An entry must be in the stream to become pending. Those with no fields are deleted afterwards.
  std::map<model::StreamId, std::vector<std::string>> entries;
  for (const model::StreamEntry& entry : state.entries.items())
    entries[value(entry.id)] = entry.fields.words();
  for (const model::ConsumerGroup& group : groups) {
    for (const model::PendingEntry& entry : group.pending.items()) entries.try_emplace(value(entry.id));
  }

  std::vector<Command> commands{{"XGROUP", "CREATE", key, "", "0", "MKSTREAM"},
                                {"XGROUP", "DESTROY", key, ""}};
  std::vector<Command> deletions;
  for (auto [id, words] : entries) {
    if (words.empty()) {
      deletions.push_back({"XDEL", key, model::format_id(id)});
      words.resize(2);
    }
    words.insert(words.begin(), {"XADD", key, model::format_id(id)});
    commands.emplace_back(std::span<const std::string>(words));
  }
  for (const model::ConsumerGroup& group : groups) {
    commands.push_back({"XGROUP", "CREATE", key, group.name, text(group.last_delivered)});
    for (const model::StreamConsumer& consumer : group.consumers.in_order().items())
      commands.push_back({"XGROUP", "CREATECONSUMER", key, group.name, consumer.name});
    for (const model::PendingEntry& entry : group.pending.items()) {
      const std::string count = std::to_string(entry.deliveries);
      commands.push_back(entry.owner ? Command{"XCLAIM", key, group.name, *entry.owner, "0", text(entry.id),
                                               "FORCE", "RETRYCOUNT", count}
                                     : Command{"XNACK", key, group.name, "FAIL", "IDS", "1", text(entry.id),
                                               "FORCE", "RETRYCOUNT", count});
    }
  }
  commands.insert(commands.end(), deletions.begin(), deletions.end());
  commands.push_back({"XSETID", key, text(state.last_id)});
  // Redis 6.2 has no counts, and refuses these.
  commands.push_back({"XSETID", key, text(state.last_id), "ENTRIESADDED", std::to_string(state.entries_added),
                      "MAXDELETEDID", text(state.greatest_deleted)});
  for (const model::ConsumerGroup& group : groups) {
    commands.push_back({"XGROUP", "SETID", key, group.name, text(group.last_delivered), "ENTRIESREAD",
                        std::to_string(group.entries_read.value.value_or(-1))});
  }
  return commands;
}

}  // namespace redlin::explaining
