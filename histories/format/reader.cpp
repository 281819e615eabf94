// Threads take blocks of whole lines in turn, parse them side by side, and hand them over in order.
#include <algorithm>
#include <array>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include <fmt/core.h>

#include "histories/format/encoding.h"
#include "histories/format/history_assembler.h"
#include "histories/format/history_file.h"
#include "histories/format/input_file.h"
#include "histories/format/line_parser.h"
#include "protocol/cores.h"

namespace redlin {
namespace {

constexpr std::size_t block_bytes = std::size_t{256} << 10U;
constexpr unsigned reader_threads_max = 4;

// Fills the buffer unless the input ends, and returns the count of bytes.
using ReadBytes = std::function<std::size_t(char*, std::size_t)>;

// Whole lines, in one thread's buffer.
struct LineBlock {
  std::size_t number = 0;
  std::string buffer;
  std::string_view lines;
  bool is_last = false;
};

// A parsed LineBlock. Line numbers count from its start, and client numbers are the parsing thread's own.
struct Block {
  std::size_t bytes = 0;
  std::vector<Operation> operations;
  std::vector<std::pair<std::uint32_t, OtherLine>> others;
  std::uint32_t lines = 0;
  std::string fault;  // Why its last line was refused, if it was.
  unsigned thread = 0;
  std::vector<std::string> new_clients;
};

std::string_view without_blanks(std::string_view line) {
  // Joining files can leave a byte-order mark on any line.
  if (line.starts_with(utf8_byte_order_mark)) line.remove_prefix(utf8_byte_order_mark.size());
  const auto last = line.find_last_not_of(" \t\r\x1A");
  return line.substr(0, last + 1);
}

void parse_lines(std::string_view text, LineParser& parser, Block& block) {
  OtherLine other;
  for (auto rest = text; !rest.empty();) {
    const auto end = std::min(rest.find('\n'), rest.size());
    const bool unterminated = end == rest.size();
    const auto line = without_blanks(rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
    ++block.lines;
    if (end > history_line_bytes_max) {
      block.fault = fmt::format("the line is longer than {} MiB", history_line_bytes_max >> 20U);
      return;
    }
    if (line.empty()) continue;
    try {
      if (parser.parse(line, block.operations, other)) {
        block.operations.back().line = block.lines;
      } else {
        block.others.emplace_back(block.lines, std::move(other));
      }
    } catch (const BadLine& error) {
      const bool cut_short = unterminated && line.starts_with('{') && !line.ends_with('}');
      block.fault = cut_short ? "the file is cut short in the middle of this line" : error.what();
      return;
    }
  }
}

class Reader {
 public:
  Reader(std::string_view name, ReadBytes read, std::size_t size_hint_bytes)
      : name_(name), read_(std::move(read)), size_hint_bytes_(size_hint_bytes), assembler_(name) {}

  History run() && {
    work(0, {});
    helpers_.clear();
    if (failure_) std::rethrow_exception(failure_);
    return std::move(assembler_).finish(lines_);
  }

 private:
  // A block that is parsed early is left in `parsed_`. Waiting for its turn would be slower, since the kernel
  // tends to move a thread that it wakes to the waker's core.
  void work(unsigned thread, LineSyntax syntax) {
    try {
      LineParser parser(syntax);
      std::vector<Operation> spare;
      for (LineBlock text; take(text);) {
        const auto known_clients = std::ssize(parser.client_names());
        Block block{.bytes = text.lines.size(), .operations = std::move(spare), .thread = thread};
        block.operations.clear();
        parse_lines(text.lines, parser, block);
        // The header stands before the first operation, and the other threads need what it says.
        if (thread == 0 && helpers_.empty() && !block.operations.empty() && !text.is_last)
          start_helpers(parser.syntax());
        block.new_clients.assign(parser.client_names().begin() + known_clients, parser.client_names().end());

        const std::scoped_lock lock(output_mutex_);
        if (failure_) return;
        parsed_.emplace(text.number, std::move(block));
        spare = {};
        while (auto next = parsed_.extract(blocks_done_)) {
          hand_over(next.mapped());
          spare = std::move(next.mapped().operations);
          ++blocks_done_;
        }
      }
    } catch (...) {
      const std::scoped_lock lock(output_mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  void start_helpers(LineSyntax syntax) {
    const auto threads = std::min(usable_cores(), reader_threads_max);
    for (unsigned i = 1; i < threads; ++i) helpers_.emplace_back([this, i, syntax] { work(i, syntax); });
  }

  bool take(LineBlock& text) {
    const std::scoped_lock lock(input_mutex_);
    if (exhausted_) return false;
    text.number = blocks_taken_++;
    std::size_t size = unfinished_line_.size();
    text.buffer.replace(0, size, unfinished_line_);
    std::size_t end = 0;
    while (end == 0 && !exhausted_) {
      text.buffer.resize(std::max(text.buffer.size(), size + block_bytes + LineParser::padding_bytes));
      const std::string_view fresh(&text.buffer[size], read_(&text.buffer[size], block_bytes));
      if (const auto newline = fresh.rfind('\n'); newline != std::string_view::npos) end = size + newline + 1;
      size += fresh.size();
      exhausted_ = fresh.size() < block_bytes || (end == 0 && size > history_line_bytes_max);
    }
    if (exhausted_) end = size;
    unfinished_line_.assign(text.buffer, end, size - end);
    text.lines = {text.buffer.data(), end};
    text.is_last = exhausted_;
    return true;
  }

  void hand_over(Block& block) {
    auto& clients = clients_.at(block.thread);
    for (const auto& name : block.new_clients) clients.push_back(assembler_.client(name));
    if (blocks_done_ == 0 && block.bytes > 0) {
      // Growing the vector later would need twice its memory for a moment.
      const std::size_t expected = block.operations.size() * size_hint_bytes_ / block.bytes;
      assembler_.reserve(expected + (expected / 4));
    }
    auto other = block.others.begin();
    const auto add_others_before = [&](std::uint32_t line) {
      for (; other != block.others.end() && other->first < line; ++other) {
        auto* event = std::get_if<Event>(&other->second);
        if (event != nullptr && event->client) event->client = clients[*event->client];
        assembler_.add(std::move(other->second), lines_ + other->first);
      }
    };
    for (auto& operation : block.operations) {
      add_others_before(operation.line);
      operation.line += lines_;
      operation.client = clients[operation.client];
      assembler_.add(std::move(operation));
    }
    add_others_before(block.lines + 1);
    lines_ += block.lines;
    if (!block.fault.empty()) throw InputError(name_, lines_, block.fault);
  }

  std::string_view name_;

  std::mutex input_mutex_;
  ReadBytes read_;
  std::size_t size_hint_bytes_;
  std::string unfinished_line_;
  std::size_t blocks_taken_ = 0;
  bool exhausted_ = false;

  std::mutex output_mutex_;
  std::map<std::size_t, Block> parsed_;  // Those that wait for an earlier one.
  // For each thread, the history's number for each of its clients.
  std::array<std::vector<std::uint32_t>, reader_threads_max> clients_;
  Assembler assembler_;
  std::size_t blocks_done_ = 0;
  std::uint32_t lines_ = 0;
  std::exception_ptr failure_;

  std::vector<std::jthread> helpers_;
};

}  // namespace

History read_history(const std::string& path) {
  InputFile file(path);
  const auto read = [&](char* buffer, std::size_t size) { return file.read(buffer, size); };
  return Reader(path, read, file.size_hint_bytes()).run();
}

History parse_history(std::string_view text, std::string_view name) {
  const auto read = [rest = text](char* buffer, std::size_t size) mutable {
    const auto count = rest.copy(buffer, size);
    rest.remove_prefix(count);
    return count;
  };
  return Reader(name, read, text.size()).run();
}

}  // namespace redlin
