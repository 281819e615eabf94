// A history file that grows as the recording goes on, and the recording's clock.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "histories/format/history.h"

namespace redlin {

// Its functions throw OutputError. Without finish(), the file has no end marker, and readers refuse it.
class HistoryStream {
 public:
  // Never overwrites, as write_new_file() does not. The clock reads zero at the monotonic time `origin_ns`.
  HistoryStream(const std::string& path, const Header& header, std::int64_t origin_ns);
  ~HistoryStream();
  HistoryStream(const HistoryStream&) = delete;
  HistoryStream& operator=(const HistoryStream&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::int64_t now_ns() const;

  // One that is too long for a line becomes a gap.
  void add(std::string_view client, const Operation& operation);
  void add(std::string_view client, const Event& event);
  void add_script(std::string_view source);
  // From this time on, the history may lack something.
  void add_gap(std::int64_t time_ns, std::string reason);

  // Lines wait in a small buffer until this is called, or it is full.
  void flush();
  void finish();

 private:
  void flush_if_full();

  std::string path_;
  int descriptor_;
  std::int64_t origin_ns_;
  std::string buffer_;
};

}  // namespace redlin
