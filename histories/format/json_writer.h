// Appends compact JSON to a string, and puts the commas in by itself.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

namespace redlin {

// The string gets each line at its end_line(). That is cheaper than appending each piece to it.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& text) : text_(text) {}

  JsonWriter& open(char bracket) {
    separate();
    put(bracket);
    follows_value_ = false;
    return *this;
  }
  JsonWriter& close(char bracket) {
    put(bracket);
    follows_value_ = true;
    return *this;
  }
  JsonWriter& field(std::string_view name) {
    open('"').put(name);
    put("\":");
    return *this;
  }
  JsonWriter& raw(std::string_view token) {
    separate();
    put(token);
    return *this;
  }
  JsonWriter& number(std::integral auto value) {
    std::array<char, 24> digits;
    return raw({digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr});
  }
  // A string, or {"base64":"..."} if they are not UTF-8, or long and full of control bytes.
  JsonWriter& bytes(std::string_view value);

  void end_line() {
    put("}\n");
    flush();
    follows_value_ = false;
  }

 private:
  void separate() {
    if (follows_value_) put(',');
    follows_value_ = true;
  }
  void put(char letter) { put({&letter, 1}); }
  void put(std::string_view piece) {
    if (piece.size() > line_.size() - used_) return flush(piece);
    std::copy(piece.begin(), piece.end(), line_.begin() + used_);
    used_ += piece.size();
  }
  void flush(std::string_view more = {});

  std::string& text_;
  std::size_t used_ = 0;
  bool follows_value_ = false;
  std::array<char, 1024> line_;
};

}  // namespace redlin
