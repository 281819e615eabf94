#include "harness/report/columns.h"

#include <algorithm>
#include <limits>
#include <map>
#include <sstream>
#include <tuple>

#include <boost/algorithm/string/trim.hpp>

#include "protocol/text.h"

namespace redlin {
namespace {

using checker::Timeline;

constexpr std::size_t column_width_min = 26;
constexpr std::size_t cell_text_max = 240;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

std::size_t character_count(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

struct Piece {
  std::string text;
  fmt::text_style colour;
};

// What an operation's cell says. Each piece starts a line.
std::vector<Piece> pieces_of(const Timeline::Operation& operation) {
  std::string text = printable(operation.label, cell_text_max);
  if (!operation.reply.empty()) text += " → " + printable(operation.reply, cell_text_max);
  if (operation.role != Timeline::Role::culprit) return {{text, {}}};
  std::vector<Piece> pieces{{text + " ✗", fg(fmt::terminal_color::red) | fmt::emphasis::bold}};
  for (const std::string& allowed : operation.allowed) {
    pieces.push_back({(pieces.size() == 1 ? "expected " : "or ") + printable(allowed, cell_text_max),
                      fg(fmt::terminal_color::green)});
  }
  std::istringstream note(operation.note);
  for (std::string line; std::getline(note, line);) pieces.push_back({printable(line, cell_text_max), {}});
  return pieces;
}

struct Moment {
  std::int64_t time = 0;
  bool is_return = false;  // Operations that touch are concurrent, so calls come first.
  const Timeline::Operation* operation = nullptr;
  const Timeline::Annotation* fault = nullptr;  // In place of an operation.
};

std::vector<Moment> moments_of(const Timeline& timeline) {
  std::vector<Moment> moments;
  for (const Timeline::Operation& operation : timeline.operations) {
    if (operation.role == Timeline::Role::context) continue;
    moments.push_back({operation.call, false, &operation});
    if (operation.end) moments.push_back({*operation.end, true, &operation});
  }
  if (moments.empty()) return moments;
  const auto [first, last] = std::ranges::minmax(moments, {}, &Moment::time);
  for (const Timeline::Annotation& each : timeline.annotations) {
    const bool among_them = first.time <= each.from && each.from <= last.time;
    if (each.style == Timeline::Annotation::Style::fault && !each.lane && among_them)
      moments.push_back({each.from, false, nullptr, &each});
  }
  std::ranges::stable_sort(moments, {},
                           [](const Moment& each) { return std::pair(each.time, each.is_return); });
  return moments;
}

class ColumnWriter {
 public:
  ColumnWriter(const Timeline& timeline, const TerminalStyle& style)
      : style_(style), moments_(moments_of(timeline)) {
    for (const auto& [time, is_return, operation, fault] : moments_) {
      if (fault != nullptr) continue;
      Column& column = columns_[operation->lane];
      column.name = printable(timeline.lanes.at(operation->lane), column_width_min);
      column.width = std::max(column.width, character_count(column.name));
      for (const Piece& piece : pieces_of(*operation)) {
        column.width = std::max(column.width, character_count(piece.text));
      }
      if (operation->line > 0)
        margin_ = std::max({margin_, std::size_t{4}, std::to_string(operation->line).size()});
    }
    share_width();
  }

  std::string write() {
    if (moments_.empty()) return "";
    write_row(margin_ > 0 ? "line" : "",
              [](const Column& column) { return std::pair(" ", Piece{column.name, fmt::emphasis::bold}); });
    for (std::size_t at = 0; at < moments_.size(); ++at) {
      if (moments_[at].fault != nullptr) {
        write_fault(*moments_[at].fault);
        continue;
      }
      const Timeline::Operation& operation = *moments_[at].operation;
      if (moments_[at].is_return) {
        Column& column = columns_[operation.lane];
        column.closing = --column.open == 0;
        continue;
      }
      write_returns();
      const bool alone = at + 1 < moments_.size() && moments_[at + 1].operation == &operation;
      write_call(operation, alone);
      if (alone) ++at;
    }
    write_returns();
    return text_;
  }

 private:
  struct Column {
    std::string name;
    std::size_t width = 0;
    std::size_t open = 0;  // Operations that have been called and have not returned.
    bool closing = false;  // The last of them has returned since the previous row.
  };

  // Narrows the widest column until all fit.
  void share_width() {
    std::size_t total = margin_ + 2;
    for (const auto& [lane, column] : columns_) total += column.width + 4;
    for (; total > style_.width && !columns_.empty(); --total) {
      auto& widest =
          *std::ranges::max_element(columns_, {}, [](const auto& each) { return each.second.width; });
      if (widest.second.width <= column_width_min) break;
      --widest.second.width;
    }
  }

  static std::pair<const char*, Piece> idle(const Column& column) {
    return {column.open > 0 ? "│" : " ", {}};
  }

  template <class CellOf>
  void write_row(std::string_view margin, CellOf cell_of) {
    std::string row = "  " + paint(fmt::format("{:>{}}", margin, margin_), fmt::emphasis::faint, style_);
    for (const auto& [lane, column] : columns_) {
      const auto [bracket, piece] = cell_of(column);
      const std::string padded = fmt::format("{:<{}}", piece.text, column.width);
      row += fmt::format("  {} {}{}", bracket, paint(piece.text, piece.colour, style_),
                         padded.substr(piece.text.size()));
    }
    text_ += boost::trim_right_copy(row) + "\n";
  }

  void write_call(const Timeline::Operation& operation, bool alone) {
    Column& own = columns_[operation.lane];
    const char* bracket = own.open > 0 ? "├" : "┌";
    if (alone && own.open == 0) bracket = " ";
    if (!alone) ++own.open;
    std::string margin = operation.line > 0 ? std::to_string(operation.line) : "";
    for (const Piece& piece : pieces_of(operation)) {
      for (const std::string& line : wrap_text(piece.text, own.width)) {
        write_row(margin, [&](const Column& column) {
          return &column == &own ? std::pair(bracket, Piece{line, piece.colour}) : idle(column);
        });
        bracket = idle(own).first;
        margin.clear();
      }
    }
  }

  void write_fault(const Timeline::Annotation& fault) {
    write_returns();
    const std::string text = fmt::format("── {} ──", printable(fault.text, column_width_min));
    text_ += fmt::format("  {:{}}  {}\n", "", margin_, paint(text, fg(fmt::terminal_color::yellow), style_));
  }

  void write_returns() {
    if (std::ranges::none_of(columns_, [](const auto& each) { return each.second.closing; })) return;
    write_row("",
              [](const Column& column) { return column.closing ? std::pair("└", Piece{}) : idle(column); });
    for (auto& [lane, column] : columns_) column.closing = false;
  }

  TerminalStyle style_;
  std::vector<Moment> moments_;
  std::map<std::uint32_t, Column> columns_;
  std::size_t margin_ = 0;  // For line numbers.
  std::string text_;
};

}  // namespace

std::string to_columns(const Timeline& timeline, const TerminalStyle& style) {
  return ColumnWriter(timeline, style).write();
}

std::vector<std::string> wrap_text(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::size_t end = 0;
    for (std::size_t count = 0; end < text.size() && (count < width || !starts_character(text[end])); ++end) {
      count += starts_character(text[end]) ? 1 : 0;
    }
    const std::size_t space = end < text.size() ? text.rfind(' ', end) : std::string_view::npos;
    const bool at_space = space != std::string_view::npos && space > end / 3;
    lines.emplace_back(text.substr(0, at_space ? space : end));
    text.remove_prefix(at_space ? space + 1 : end);
  }
  return lines;
}

std::string paint(std::string_view text, fmt::text_style colour, const TerminalStyle& style) {
  return style.colour && !text.empty() ? fmt::format(colour, "{}", text) : std::string(text);
}

}  // namespace redlin
