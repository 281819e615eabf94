#include "checker/explain/history_builder.h"

namespace redlin::explaining {
namespace {

// The script cache is left out, since each script that ran is given by its source.
bool concerns_script_cache(const CommandCall& call) {
  return call.spec != nullptr &&
         (call.spec->name.starts_with("SCRIPT") || call.spec->name.starts_with("EVALSHA"));
}

bool is_played(const AtomicRequest& request) {
  if (request.fate == AtomicRequest::Fate::aborted) return true;
  return request.ran() && (request.multi || !concerns_script_cache(request.calls.front()));
}

}  // namespace

HistoryBuilder::HistoryBuilder(const ParsedHistory& parsed, History setup, const Subhistory& subhistory)
    : history_(std::move(setup)), positions_(history_.operations.size()) {
  std::map<std::uint32_t, std::vector<OperationIndex>> watches;
  for (const AtomicRequest& request : subhistory) {
    if (is_played(request)) std::ranges::copy(request.watches, std::back_inserter(watches[request.client]));
  }
  for (std::size_t position = 0; position < subhistory.size(); ++position) {
    const AtomicRequest& request = subhistory[position];
    if (!is_played(request)) continue;
    std::erase_if(watches[request.client], [&](OperationIndex watch) {
      if (watch < request.index) add_request(parsed.request(watch), std::nullopt);
      return watch < request.index;
    });
    add_request(request, position);
  }
}

void HistoryBuilder::add_request(const AtomicRequest& request, std::optional<std::size_t> position) {
  const std::uint32_t client = number_of(request.client);
  const auto add = [&](Command command, std::optional<Reply> reply) {
    if (request.lost) reply.reset();
    history_.operations.push_back(
        {client, 0, request.call_ns, request.return_ns, std::move(command), std::move(reply), request.lost});
    positions_.push_back(position);
  };
  const int database = request.calls.empty() ? 0 : request.calls.front().database;
  if (databases_[client] != database) add({"SELECT", std::to_string(database)}, Status{"OK"});
  const bool selects =
      std::ranges::any_of(request.calls, [](const CommandCall& call) { return call.is("SELECT"); });
  databases_[client] = selects ? -1 : database;
  if (!request.multi) {
    const CommandCall& call = request.calls.front();
    return add(call.command, call.reply != nullptr ? std::optional(*call.reply) : std::nullopt);
  }
  static const Command multi{"MULTI"};
  static const Command exec{"EXEC"};
  add(multi, Status{"OK"});
  std::optional<Reply> replies = Array{};
  for (const CommandCall& call : request.calls) {
    if (!request.ran() || concerns_script_cache(call)) continue;
    add(call.command, Status{"QUEUED"});
    if (call.reply == nullptr) replies.reset();
    if (replies) std::get<Array>(*replies).push_back(*call.reply);
  }
  add(exec, request.ran() ? std::move(replies) : Reply(null_array));
}

std::uint32_t HistoryBuilder::number_of(std::uint32_t client) {
  const auto [place, fresh] = numbers_.try_emplace(client, history_.clients.size());
  if (fresh) history_.clients.emplace_back();
  return place->second;
}

}  // namespace redlin::explaining
