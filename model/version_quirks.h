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
// Options that the model does not cover, such as SET IFEQ and BITOP DIFF.
inline constexpr VersionQuirk has_later_options{release::redis_8_8 | release::valkey_9_1};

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

}  // namespace quirk
}  // namespace redlin::model
