// The details of single commands in which releases differ, each with the releases that it holds on. Broader
// differences, which the harness and the sandbox also need, are in Dialect.
#pragma once

#include "protocol/dialect.h"

namespace redlin::model {

struct VersionQuirk {
  Releases holding = 0;
};

namespace quirk {

// What trips WATCH.
// LTRIM that removes nothing.
inline constexpr VersionQuirk idle_trim_touches{release::all & ~release::valkey_9_1};
// SET of a missing key, with a deadline in the past.
inline constexpr VersionQuirk dead_set_touches{release::all & ~(release::redis_8_8 | release::valkey_9_1)};

// Options.
inline constexpr VersionQuirk rank_takes_withscore{release::since_7_2};
inline constexpr VersionQuirk scan_takes_novalues{release::since_7_4};
inline constexpr VersionQuirk scan_takes_noscores{release::valkey_9_1};
inline constexpr VersionQuirk bitcount_takes_lone_start{release::valkey_9_1};
inline constexpr VersionQuirk scan_checks_type_name{release::valkey_9_1};
inline constexpr VersionQuirk scores_take_hex{release::all & ~release::valkey_9_1};
// EXPIRE lets a huge count of seconds wrap round, and refuses it only if that changes its sign.
inline constexpr VersionQuirk expire_wraps{release::redis_6_2};
inline constexpr VersionQuirk set_takes_ifeq{release::redis_8_8 | release::valkey_9_1};
// Also IFNE, IFDEQ and IFDNE. One may be repeated, and NX or XX may follow it, but not come before.
inline constexpr VersionQuirk set_takes_all_comparisons{release::redis_8_8};
// DIFF, DIFF1, ANDOR and ONE.
inline constexpr VersionQuirk bitop_takes_differences{release::redis_8_8};
inline constexpr VersionQuirk aggregate_takes_count{release::redis_8_8};

// Which refusal comes first.
// BITCOUNT and BITPOS check their range before they look at the key.
inline constexpr VersionQuirk bit_range_checked_first{release::since_7_4};
// BITCOUNT answers 0 for a backward range of negative indexes before it looks at the unit.
inline constexpr VersionQuirk bitcount_unit_checked_last{release::redis_7_0 | release::redis_7_2};
// HINCRBYFLOAT refuses an infinite increment before it looks at the key.
inline constexpr VersionQuirk infinity_checked_first{release::since_7_0};
// GETEX checks its expiry before it looks at the key.
inline constexpr VersionQuirk getex_checks_expiry_first{release::valkey_9_1};
// A read-only script's write gets OOM or its like, rather than the ERR for a write that it may not make.
inline constexpr VersionQuirk refuses_forbidden_write{release::valkey_9_1};

// Replies.
// LPOP with a count of 0 gives a null; on a missing key, with any count, a null string.
inline constexpr VersionQuirk counted_pop_gives_null{release::redis_6_2};
// ZPOPMIN with a negative count gives an empty array.
inline constexpr VersionQuirk zpop_takes_negative_count{release::redis_6_2};

// The fields of a hash.
inline constexpr Releases redis_with_fields = release::redis_7_4 | release::redis_8_8;
// HGET and its like remove an expired field that they look up, and HRANDFIELD all of them.
inline constexpr VersionQuirk reads_remove_expired_fields{redis_with_fields};
// Until an expired field is removed, HSET and HDEL count it, HSETEX KEEPTTL keeps its deadline, and HEXPIRE
// brings it back to life.
inline constexpr VersionQuirk writes_find_expired_fields{redis_with_fields};
// HSETEX of a missing field, with a deadline in the past, trips WATCH.
inline constexpr VersionQuirk dead_field_set_touches{redis_with_fields};
inline constexpr VersionQuirk field_ttl_rounds_up{redis_with_fields};
inline constexpr VersionQuirk field_ttl_ends_early{redis_with_fields};
inline constexpr VersionQuirk field_deadlines_have_46_bits{redis_with_fields};
inline constexpr VersionQuirk options_may_follow_fields{release::redis_8_8};
// HEXPIRE takes NX NX.
inline constexpr VersionQuirk field_conditions_repeat{release::redis_8_8 | release::valkey_9_1};
// HEXPIRE takes XX with GT or LT.
inline constexpr VersionQuirk field_conditions_combine{release::valkey_9_1};
// HGETEX and HSETEX take an option twice.
inline constexpr VersionQuirk field_options_repeat{release::valkey_9_1};
// HTTL, HPERSIST and HGETDEL take any word for FIELDS.
inline constexpr VersionQuirk skips_the_word_fields{release::valkey_9_1};
inline constexpr VersionQuirk hsetex_takes_key_conditions{release::valkey_9_1};
// Wrong arguments are refused before a key of the wrong type.
inline constexpr VersionQuirk field_arguments_checked_first{release::valkey_9_1};
inline constexpr VersionQuirk hsetex_checks_expiry_last{release::valkey_9_1};

}  // namespace quirk
}  // namespace redlin::model
