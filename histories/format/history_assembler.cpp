#include "histories/format/history_assembler.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/core.h>
#include <sys/mman.h>

#include "histories/format/files.h"
#include "histories/format/time_units.h"
#include "protocol/text.h"

namespace redlin {

std::uint32_t Assembler::client(const std::string& name) {
  const auto [entry, added] = clients_.try_emplace(name, static_cast<std::uint32_t>(sent_.size()));
  if (added) {
    history_.clients.push_back(name);
    sent_.emplace_back();
  }
  return entry->second;
}

void Assembler::reserve(std::size_t operations) {
  history_.operations.reserve(operations);
  // Huge pages save TLB misses in each later pass. It does no harm if the kernel refuses.
  constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;
  void* first = history_.operations.data();
  auto bytes = operations * sizeof(Operation);
  if (std::align(huge_page_bytes, huge_page_bytes, first, bytes) != nullptr)
    ::madvise(first, bytes - (bytes % huge_page_bytes), MADV_HUGEPAGE);
}

void Assembler::begin_line(std::uint32_t line) {
  if (ended_) throw InputError(file_, line, "the file goes on after its end marker");
}

void Assembler::add(Operation&& operation) {
  begin_line(operation.line);
  Sent& sent = sent_[operation.client];
  const auto refuse = [&](std::string_view cause) {
    throw InputError(file_, operation.line,
                     fmt::format("client {} {}", show_word(history_.clients[operation.client]), cause));
  };
  if (std::exchange(sent.builds_start, operation.is_start) == !operation.is_start)
    refuse("both builds the starting state and sends commands");
  if (operation.is_start) {
    ++start_count_;
    if (operation.call_ns == unstated_ns) return history_.operations.push_back(std::move(operation));
  }
  if (operation.is_push && operation.call_ns == unstated_ns)
    operation.call_ns =
        sent.latest_call_line != 0 ? std::min(sent.latest_call_ns, operation.return_ns) : operation.return_ns;
  if (sent.lost_line != 0 && !operation.lost) {
    refuse(fmt::format("is answered after its unanswered command on line {}; a reconnect is a new client",
                       sent.lost_line));
  }
  if (operation.return_ns < sent.latest_call_ns) {
    refuse(
        fmt::format("finished this command before it sent the one on line {}; one client's lines must "
                    "stand in the order that it sent them",
                    sent.latest_call_line));
  }
  if (operation.lost && sent.lost_line == 0) sent.lost_line = operation.line;
  if (operation.call_ns >= sent.latest_call_ns) {
    sent.latest_call_ns = operation.call_ns;
    sent.latest_call_line = operation.line;
  }
  history_.operations.push_back(std::move(operation));
}

void Assembler::add(OtherLine&& content, std::uint32_t line) {
  if (std::holds_alternative<std::monostate>(content)) return;
  begin_line(line);
  if (auto* header = std::get_if<HeaderLine>(&content)) {
    if (has_header_) throw InputError(file_, line, "a second header; each history needs a file of its own");
    if (header->time_unit_ns != 1 && !(history_.operations.empty() && history_.events.empty()))
      throw InputError(file_, line, R"(a header with a "time_unit" must be the first line)");
    if (header->header.version >= 2 && !(history_.operations.empty() && history_.events.empty()))
      throw InputError(file_, line, "a header of version 2 must be the first line");
    has_header_ = true;
    time_unit_ns_ = header->time_unit_ns;
    history_.header = std::move(header->header);
    promises_end_marker_ = header->promises_end_marker;
  } else if (auto* event = std::get_if<Event>(&content)) {
    history_.events.push_back(std::move(*event));
  } else if (auto* start = std::get_if<ProgramLine>(&content)) {
    program().key_prefix = std::move(start->key_prefix);
  } else if (auto* pipeline = std::get_if<PipelineLine>(&content)) {
    add_pipeline(std::move(*pipeline), line);
  } else if (const auto* fault = std::get_if<ServerFault>(&content)) {
    program().faults.push_back(*fault);
  } else if (auto* script = std::get_if<ScriptLine>(&content)) {
    history_.header.scripts.push_back(std::move(script->source));
  } else if (auto* node = std::get_if<ServerNode>(&content)) {
    add_node(std::move(*node), line);
  } else {
    ended_ = true;
  }
}

void Assembler::add_node(ServerNode&& node, std::uint32_t line) {
  for (const std::string& name : node.clients) {
    if (!clients_on_nodes_.insert(name).second)
      throw InputError(file_, line, fmt::format("client {} already has a node", show_word(name)));
  }
  auto& nodes = history_.header.nodes;
  const auto [place, is_new] = nodes_.try_emplace(node.name, nodes.size());
  if (is_new) return nodes.push_back(std::move(node));
  ServerNode& known = nodes[place->second];
  if (node.role != ServerNode().role) known.role = std::move(node.role);
  std::ranges::move(node.clients, std::back_inserter(known.clients));
}

void Assembler::require_nodes() const {
  for (const Operation& operation : history_.operations) {
    const std::string& name = history_.clients[operation.client];
    if (!clients_on_nodes_.contains(name))
      throw InputError(file_, operation.line, fmt::format("no node lists client {}", show_word(name)));
  }
}

// A command of the starting state that has no times runs straight after the one before it. The first runs
// just before all else.
void Assembler::place_start() {
  std::int64_t first_call_ns = never_ns;
  std::int64_t first_sent_ns = never_ns;
  for (const Operation& operation : history_.operations) {
    if (operation.call_ns != unstated_ns) first_call_ns = std::min(first_call_ns, operation.call_ns);
    if (!operation.is_start) first_sent_ns = std::min(first_sent_ns, operation.call_ns);
  }
  // One whole unit earlier, so that widening its interval to a tick keeps it before the others.
  std::vector<std::int64_t> latest_ns(
      sent_.size(), first_call_ns == never_ns
                        ? 0
                        : std::max(first_call_ns, unstated_ns + time_unit_ns_ + 1) - time_unit_ns_);
  for (Operation& start : history_.operations) {
    if (!start.is_start) continue;
    if (start.call_ns == unstated_ns) start.call_ns = start.return_ns = latest_ns[start.client];
    latest_ns[start.client] = start.return_ns;
    if (start.return_ns >= first_sent_ns)
      throw InputError(file_, start.line, "the starting state must be complete before the first call");
  }
}

Program& Assembler::program() {
  if (!history_.program) history_.program.emplace().key_prefix = history_.header.key_prefix;
  return *history_.program;
}

void Assembler::add_pipeline(PipelineLine&& content, std::uint32_t line) {
  auto& clients = program().clients;
  if (clients.size() <= content.client) clients.resize(content.client + 1);
  auto& pipelines = clients[content.client];
  if (!pipelines.empty() && content.pipeline.phase < pipelines.back().phase) {
    throw InputError(file_, line, "a client's pipelines must stand in the order of their phases");
  }
  pipelines.push_back(std::move(content.pipeline));
}

History Assembler::finish(std::uint32_t last_line) && {
  if (promises_end_marker_ && !ended_) {
    throw InputError(file_, last_line,
                     "the file is cut short: its header promises an end marker, and none came");
  }
  // A server that died at once leaves a program and no operation.
  if (history_.operations.size() == start_count_ && !history_.program) {
    throw InputError(file_, std::max(last_line, 1U), "the history is empty: it has no operation");
  }
  if (!has_header_) history_.header = {.version = 1, .time_unit_assumed = true};
  if (start_count_ > 0) place_start();
  if (!history_.header.nodes.empty()) require_nodes();
  widen_to_whole_ticks(history_, time_unit_ns_);
  return std::move(history_);
}

}  // namespace redlin
