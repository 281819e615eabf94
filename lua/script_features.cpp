#include "lua/script_features.h"

#include <algorithm>

#include <utility>

#include "lua/script_keys.h"
#include "lua/shebang.h"
#include "lua/tokens.h"
#include "protocol/text.h"

namespace redlin {
namespace {

class FeatureFinder : lua::TokenReader {
 public:
  explicit FeatureFinder(std::vector<lua::Token> tokens) : TokenReader(std::move(tokens)) {}

  [[nodiscard]] ScriptFeatures run() const {
    ScriptFeatures features;
    bool looks_into_tables = false;
    for (std::size_t at = 0; at < token_count(); ++at) {
      const std::string_view word = text(at);
      features.catches_errors |= is(at, {"pcall", "xpcall", "resume"});
      features.reads_error_text |= reads_error_field(at) || keeps_caught_message(at);
      looks_into_tables |= is(at, {"cjson", "cmsgpack", "pairs", "next", "foreach"});
      features.uses_subscriber_count |=
          (is_string(at, "PUBLISH") || is_string(at, "SPUBLISH")) && is_used(at - 4);
      features.uses_json |= word == "cjson";
      features.configures_json |=
          is(at - 1, {"."}) && (word.starts_with("encode_") || word.starts_with("decode_"));
      features.inspects_runtime |= is(at, {"_G", "getfenv", "__is_cjson_array"}) ||
                                   (is(at - 1, {"."}) && is(at, {"_VERSION", "_NAME"}));
    }
    features.reads_error_text |= features.catches_errors && looks_into_tables;
    features.configures_json &= features.uses_json;
    return features;
  }

 private:
  [[nodiscard]] bool is(std::size_t at, std::initializer_list<std::string_view> choices) const {
    return lua::is_one_of(text(at), choices);
  }
  [[nodiscard]] bool is_string(std::size_t at, std::string_view word) const {
    return token(at).kind == lua::Token::Kind::string &&
           is_word(text(at).substr(1, text(at).size() - 2), word);
  }

  // Anything but `if reply.err then` and `if ... and reply['err'] then`.
  [[nodiscard]] bool reads_error_field(std::size_t at) const {
    const bool is_index = is_string(at, "ERR") && is(at - 1, {"["});
    if (!is_index && !(is(at, {"err"}) && is(at - 1, {"."}))) return false;
    return !is(at - 3, {"if", "elseif", "and", "or", "not"}) || !is(at + (is_index ? 2 : 1), {"then"});
  }

  // Anything but `local ok = pcall(...)`.
  [[nodiscard]] bool keeps_caught_message(std::size_t at) const {
    if (is(at, {"xpcall", "resume"})) return true;
    return is(at, {"pcall"}) && !is(at - 1, {"."}) && !(is(at - 3, {"local"}) && is(at - 1, {"="}));
  }

  // For the `redis` of a call: whether it is neither a statement nor all that the script returns.
  [[nodiscard]] bool is_used(std::size_t at) const {
    if (is(at - 1, {"return"})) return token(at + 3).after != token_count() - 1;
    const bool follows_operator =
        token(at - 1).kind == lua::Token::Kind::symbol && !is(at - 1, {")", "]", "}", ";"});
    return follows_operator || is(at - 1, {"if", "elseif", "while", "until", "and", "or", "not", "in"});
  }
};

}  // namespace

ScriptFeatures features_of(std::string_view source) {
  auto tokens = lua::tokenize(lua::after_shebang(source));
  if (!tokens) return {};
  const bool may_call_keys = std::ranges::any_of(*tokens, [](const lua::Token& token) {
    return token.kind == lua::Token::Kind::string &&
           is_word(token.text.substr(1, token.text.size() - 2), "KEYS");
  });
  ScriptFeatures features = FeatureFinder(std::move(*tokens)).run();
  features.only_counts_keys = may_call_keys && !reach_of(source).sees_key_order;
  return features;
}

}  // namespace redlin
