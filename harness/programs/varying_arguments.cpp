#include "harness/programs/varying_arguments.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "harness/client/scheduler.h"
#include "model/server.h"

namespace redlin::programs {
namespace {

bool is_letter_or_digit(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0; }
bool is_decimal_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_number_part(char byte) { return is_decimal_digit(byte) || byte == '.'; }
// UUIDs, base64 and host:pid:token are each one word.
bool is_word_part(char byte) {
  return is_letter_or_digit(byte) || std::string_view("-_+/=.:@").find(byte) != std::string_view::npos;
}

// The longest stretches of bytes that `belongs` accepts.
template <class Belongs>
std::vector<std::string_view> stretches_of(std::string_view text, const Belongs& belongs) {
  std::vector<std::string_view> stretches;
  for (auto start = std::ranges::find_if(text, belongs); start != text.end();) {
    const auto end = std::find_if_not(start, text.end(), belongs);
    stretches.emplace_back(start, end);
    start = std::find_if(end, text.end(), belongs);
  }
  return stretches;
}

std::vector<std::string_view> pieces_of(std::string_view word) {
  return stretches_of(word, [](char byte) { return is_letter_or_digit(byte) || byte == '.'; });
}

bool is_date(std::string_view piece) {
  constexpr double near_s = 40.0 * 24 * 3600;
  constexpr std::size_t digits_min = 10;
  double value = 0;
  if (piece.size() < digits_min || !std::ranges::all_of(piece, is_number_part)) return false;
  std::from_chars(piece.data(), piece.data() + piece.size(), value);
  const double now_s = static_cast<double>(unix_ns_at(monotonic_ns())) / second_ns;
  return std::ranges::any_of(std::initializer_list<double>{1, 1e3, 1e6, 1e9}, [&](double per_second) {
    return std::abs((value / per_second) - now_s) < near_s;
  });
}

// Amounts, process IDs, times of day and words from a list do not.
bool looks_random(std::string_view text) {
  constexpr std::size_t size_min = 6;
  constexpr std::size_t number_size_min = 12;
  constexpr std::size_t digit_groups_min = 5;  // As in a UUID that happens to have no letter.
  const auto is_letter = [](char byte) { return is_letter_or_digit(byte) && !is_decimal_digit(byte); };
  if (text.size() < size_min) return false;
  if (!std::ranges::all_of(text, is_word_part))
    return text.find(' ') == std::string_view::npos || text.size() >= 16;
  if (std::ranges::any_of(text, is_letter)) return true;
  const auto pieces = pieces_of(text);
  return pieces.size() >= digit_groups_min || std::ranges::any_of(pieces, [&](std::string_view piece) {
           const std::size_t point = piece.find('.');
           return piece.size() >= number_size_min && !is_date(piece) &&
                  (point == std::string_view::npos || piece.starts_with("0."));
         });
}

// As in 2027-01-05T10:00:00.123Z.
bool has_time_of_day(std::string_view word) {
  for (std::size_t at = 1; at + 5 < word.size(); ++at) {
    const auto are_digits = [&](auto... offsets) {
      return (is_decimal_digit(word[at - 1 + offsets]) && ...);
    };
    if (word[at] == ':' && word[at + 3] == ':' && are_digits(0, 2, 3, 5, 6)) return true;
  }
  return false;
}

// A plain word may be a choice among few, such as an account's name, unless it is long.
bool mixes_alphabets(std::string_view text) {
  constexpr std::size_t plain_word_size_max = 11;
  const auto is_lower = [](char byte) { return byte >= 'a' && byte <= 'z'; };
  const auto is_hex = [](char byte) { return byte >= 'a' && byte <= 'f'; };
  return text.size() > plain_word_size_max || !std::all_of(text.begin() + 1, text.end(), is_lower) ||
         std::ranges::all_of(text, is_hex);
}

std::size_t differing_bytes(std::string_view left, std::string_view right) {
  const std::size_t common = std::min(left.size(), right.size());
  std::size_t count = std::max(left.size(), right.size()) - common;
  for (std::size_t i = 0; i < common; ++i) count += left[i] != right[i] ? 1 : 0;
  return count;
}

// Takes off what both start and end with, up to punctuation: "lock:" and ":owner".
void trim_common_pieces(std::string_view& left, std::string_view& right) {
  const auto is_boundary = [](char byte) {
    return !is_letter_or_digit(byte) && byte != '.' && is_word_part(byte);
  };
  auto front = static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
  while (front > 0 && !is_boundary(left[front - 1])) --front;
  left.remove_prefix(front);
  right.remove_prefix(front);
  auto back = static_cast<std::size_t>(
      std::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend()).first - left.rbegin());
  while (back > 0 && !is_boundary(left[left.size() - back])) --back;
  left.remove_suffix(back);
  right.remove_suffix(back);
}

// In one pass, so that no replacement is replaced again. The longest match wins.
std::string with_replacements(std::string_view text,
                              const std::vector<std::pair<std::string, std::string>>& pairs) {
  std::string result;
  while (true) {
    const std::pair<std::string, std::string>* match = nullptr;
    std::size_t at = std::string_view::npos;
    for (const auto& pair : pairs) {
      const std::size_t found = text.find(pair.first);
      if (found == std::string_view::npos || found > at) continue;
      if (found < at || pair.first.size() > match->first.size()) match = &pair;
      at = found;
    }
    if (match == nullptr) return result.append(text);
    result.append(text.substr(0, at)).append(match->second);
    text.remove_prefix(at + match->first.size());
  }
}

// A random score or amount has a meaning beyond its identity. The command then refuses a word in its place.
bool is_read_as_number(const Command& command, std::size_t position) {
  const auto is_refused = [](const Command& each) {
    try {
      return model::Server(*find_dialect("redis-8")).execute(0, each).value_or(null_string).is<Error>();
    } catch (const model::Unjudgeable&) {
      return false;
    }
  };
  std::vector<std::string_view> words(command.args().begin(), command.args().end());
  words[position] = "word";
  return !is_refused(command) && is_refused(Command(Args(words)));
}

}  // namespace

std::vector<std::string_view> dates_in(std::string_view text) {
  std::vector<std::string_view> dates;
  for (const std::string_view word : stretches_of(text, is_word_part)) {
    const auto pieces = pieces_of(word);
    const bool has_token = std::ranges::any_of(pieces, [](std::string_view piece) {
      return looks_random(piece) && std::ranges::count_if(piece, is_decimal_digit) > 1 && piece.size() >= 8;
    });
    if (!has_token) std::ranges::copy_if(pieces, std::back_inserter(dates), is_date);
  }
  return dates;
}

std::vector<std::string_view> dates_in(const Command& command) {
  constexpr std::size_t scanned_bytes_max = 4096;  // Of each argument.
  std::vector<std::string_view> dates;
  for (const std::string_view argument : command.args())
    std::ranges::copy(dates_in(argument.substr(0, scanned_bytes_max)), std::back_inserter(dates));
  return dates;
}

bool TokenMap::learn(const Command& known, const Command& sent) {
  if (known.size() != sent.size() || known[0] != sent[0]) return false;
  for (std::size_t i = 1; i < known.size(); ++i) {
    if (with_replacements(sent[i], to_known_) == known[i]) continue;
    if (is_read_as_number(known, i) || !learn_argument(known[i], sent[i])) return false;
  }
  return to_known(sent) == known;
}

bool TokenMap::learn_argument(std::string_view known, std::string_view sent) {
  const auto is_text = [](std::string_view text) {
    return std::ranges::all_of(text, [](char byte) { return byte >= ' ' || byte == '\n' || byte == '\t'; });
  };
  const auto known_words = stretches_of(known, is_word_part);
  const auto sent_words = stretches_of(sent, is_word_part);
  if (known_words.size() != sent_words.size() || !is_text(known) || !is_text(sent)) {
    // Random bytes differ almost everywhere, unlike two encodings of structures that differ in one field.
    return 2 * differing_bytes(known, sent) > sent.size() && learn_token(known, sent);
  }
  for (std::size_t i = 0; i < known_words.size(); ++i) {
    if (with_replacements(sent_words[i], to_known_) == known_words[i]) continue;
    std::string_view known_token = known_words[i];
    std::string_view sent_token = sent_words[i];
    trim_common_pieces(known_token, sent_token);
    if (has_time_of_day(known_words[i]) || !learn_token(known_token, sent_token)) return false;
  }
  return true;
}

bool TokenMap::learn_token(std::string_view known, std::string_view sent) {
  constexpr std::size_t differing_bytes_min = 4;
  // Two readings of a counter or a clock start alike.
  const auto common = std::ranges::mismatch(known, sent).in1 - known.begin();
  const bool is_sequential =
      common >= 2 &&
      std::all_of(
          known.begin() + common, known.end(),
          [](char byte) { return !is_letter_or_digit(byte) || is_decimal_digit(byte) || byte == 'Z'; }) &&
      !pieces_of(known).back().starts_with("0.");
  const auto is_taken = [&](const auto& pair) { return pair.first == sent || pair.second == known; };
  if (!looks_random(known) || !looks_random(sent) || !(mixes_alphabets(known) || mixes_alphabets(sent)) ||
      differing_bytes(known, sent) < differing_bytes_min || is_sequential ||
      std::ranges::any_of(to_known_, is_taken))
    return false;
  to_known_.emplace_back(sent, known);
  to_own_.emplace_back(known, sent);
  return true;
}

Command TokenMap::to_known(const Command& sent) const {
  if (empty()) return sent;
  std::vector<std::string> words;
  for (const std::string_view word : sent.args()) words.push_back(with_replacements(word, to_known_));
  return Command(words);
}

Reply TokenMap::to_own(Reply reply) const {
  if (auto* bulk = std::get_if<Bulk>(&reply)) bulk->bytes = with_replacements(bulk->bytes, to_own_);
  if (auto* status = std::get_if<Status>(&reply)) status->text = with_replacements(status->text, to_own_);
  if (auto* error = std::get_if<Error>(&reply)) error->text = with_replacements(error->text, to_own_);
  if (auto* items = std::get_if<Array>(&reply)) {
    for (Reply& item : *items) item = to_own(std::move(item));
  }
  return reply;
}

}  // namespace redlin::programs
