#include "harness/record/history_stream.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "harness/client/scheduler.h"
#include "histories/format/history_file.h"

namespace redlin {
namespace {

std::string header_line(const Header& header) {
  std::string line;
  append_header_line(line, header);
  return line;
}

}  // namespace

HistoryStream::HistoryStream(const std::string& path, const Header& header, std::int64_t origin_ns)
    : path_(write_new_file(path, header_line(header))),
      descriptor_(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)),
      origin_ns_(origin_ns) {
  if (descriptor_ < 0) throw OutputError(path_, errno);
}

HistoryStream::~HistoryStream() { ::close(descriptor_); }

std::int64_t HistoryStream::now_ns() const { return monotonic_ns() - origin_ns_; }

void HistoryStream::add(std::string_view client, const Operation& operation) {
  const std::size_t before = buffer_.size();
  append_operation_line(buffer_, client, operation);
  if (buffer_.size() - before > history_line_bytes_max) {
    buffer_.resize(before);
    add_gap(operation.call_ns, fmt::format("an operation of client {} takes more than {} MiB", client,
                                           history_line_bytes_max >> 20U));
  }
  flush_if_full();
}

void HistoryStream::add(std::string_view client, const Event& event) {
  append_event_line(buffer_, client, event);
  flush_if_full();
}

void HistoryStream::add_script(std::string_view source) {
  append_script_line(buffer_, source);
  flush_if_full();
}

void HistoryStream::add_gap(std::int64_t time_ns, std::string reason) {
  add({}, Event{.kind = Event::Kind::gap, .time_ns = time_ns, .text = std::move(reason)});
}

void HistoryStream::flush_if_full() {
  constexpr std::size_t buffer_bytes = std::size_t{256} << 10U;
  if (buffer_.size() >= buffer_bytes) flush();
}

void HistoryStream::flush() {
  if (const int error = write_all(descriptor_, buffer_)) throw OutputError(path_, error);
  buffer_.clear();
}

void HistoryStream::finish() {
  append_end_line(buffer_);
  flush();
}

}  // namespace redlin
