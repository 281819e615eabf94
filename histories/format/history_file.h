// Reads and writes history files. docs/history-format.md defines the format.
//
// This folder holds the two values that the other folders exchange, History and Program, and their files. It
// touches no server, and only the files that it is given.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "histories/format/files.h"
#include "histories/format/history.h"

namespace redlin {

inline constexpr std::size_t history_line_bytes_max = std::size_t{64} << 20U;
inline constexpr std::size_t history_reply_depth_max = 256;

// Reads a file, or standard input for "-", plain or gzip, on several threads. Operations keep the file's
// order. Throws InputError for a file that is malformed, empty, cut short or of a newer version.
History read_history(const std::string& path);

// The same for text in memory. `name` stands for the file in errors.
History parse_history(std::string_view text, std::string_view name = "history");

// The whole file, with header and end marker: operations[i] stands on line i + 2. Save it with
// write_new_file().
std::string format_history(const History& history);

// Its lines one by one, for a recorder that writes as it goes. `client` is a name.
void append_header_line(std::string& text, const Header& header);
void append_operation_line(std::string& text, std::string_view client, const Operation& operation);
void append_event_line(std::string& text, std::string_view client, const Event& event);
void append_script_line(std::string& text, std::string_view source);
void append_end_line(std::string& text);

// The client of the commands that build the starting state, unless their lines name another.
inline constexpr std::string_view start_client = "start";

}  // namespace redlin
