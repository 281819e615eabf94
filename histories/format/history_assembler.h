// Builds a History from a file's lines in order, and enforces the rules that span lines.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "histories/format/history.h"
#include "histories/format/line_parser.h"

namespace redlin {

// Every method throws InputError. The clients in what it is given come from client().
class Assembler {
 public:
  explicit Assembler(std::string_view file) : file_(file) {}

  std::uint32_t client(const std::string& name);
  void reserve(std::size_t operations);
  void add(Operation&& operation);
  void add(OtherLine&& content, std::uint32_t line);
  History finish(std::uint32_t last_line) &&;

 private:
  struct Sent {
    std::int64_t latest_call_ns = std::numeric_limits<std::int64_t>::min();
    std::uint32_t latest_call_line = 0;
    std::uint32_t lost_line = 0;
    std::optional<bool> builds_start;
  };

  void begin_line(std::uint32_t line);
  void add_pipeline(PipelineLine&& content, std::uint32_t line);
  void add_node(ServerNode&& node, std::uint32_t line);
  void require_nodes() const;
  void place_start();
  Program& program();

  std::string file_;
  History history_;
  std::unordered_map<std::string, std::uint32_t> clients_;
  std::vector<Sent> sent_;  // By client.
  std::unordered_map<std::string, std::size_t> nodes_;
  std::unordered_set<std::string> clients_on_nodes_;
  std::size_t start_count_ = 0;
  std::int64_t time_unit_ns_ = 1;
  bool has_header_ = false;
  bool promises_end_marker_ = false;
  bool ended_ = false;
};

}  // namespace redlin
