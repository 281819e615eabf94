// Appends compact JSON to a string, and puts the commas in by itself.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

namespace redlin {

class JsonWriter {
 public:
  explicit JsonWriter(std::string& text) : text_(text) {}

  JsonWriter& open(char bracket) {
    separate();
    text_ += bracket;
    follows_value_ = false;
    return *this;
  }
  JsonWriter& close(char bracket) {
    text_ += bracket;
    follows_value_ = true;
    return *this;
  }
  JsonWriter& field(std::string_view name) {
    open('"').text_.append(name).push_back('"');
    text_ += ':';
    return *this;
  }
  JsonWriter& raw(std::string_view token) {
    separate();
    text_ += token;
    return *this;
  }
  JsonWriter& number(std::integral auto value) {
    std::array<char, 24> digits;
    return raw({digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr});
  }
  // A string, or {"base64":"..."} if they are not UTF-8.
  JsonWriter& bytes(std::string_view value);

  void end_line() {
    close('}').text_ += '\n';
    follows_value_ = false;
  }

 private:
  void separate() {
    if (follows_value_) text_ += ',';
    follows_value_ = true;
  }

  std::string& text_;
  bool follows_value_ = false;
};

}  // namespace redlin
