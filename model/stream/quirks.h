// The details of streams in which releases differ.
#pragma once

#include "model/version_quirks.h"

namespace redlin::model::quirk {

// Options.
// An ID such as 5-*, ENTRIESREAD, the options of XSETID, and the counts that XINFO shows for them.
inline constexpr VersionQuirk streams_count_entries{release::since_7_0};
inline constexpr VersionQuirk xread_takes_plus{release::since_7_4};
inline constexpr VersionQuirk scripts_take_block{release::since_7_4};
// KEEPREF, DELREF and ACKED.
inline constexpr VersionQuirk trim_takes_references{release::redis_8_8};
inline constexpr VersionQuirk xadd_takes_producer{release::redis_8_8};
inline constexpr VersionQuirk xreadgroup_takes_claim{release::redis_8_8};
inline constexpr VersionQuirk xinfo_counts_released{release::redis_8_8};

// Behaviour.
// A read or a claim creates its consumer even if it gets nothing. XINFO also says when one last got an entry.
inline constexpr VersionQuirk attempts_count_as_seen{release::since_7_2};
// A claim drops the pending entries that have left the stream.
inline constexpr VersionQuirk claim_drops_deleted{release::since_7_0};
// A waiting XREADGROUP gets an error when its key is removed.
inline constexpr VersionQuirk removal_wakes_group{release::since_7_0};
// XREAD + gives the last entry that is left, rather than only the last that was added.
inline constexpr VersionQuirk plus_skips_deleted{release::redis_7_4 | release::redis_8_8};
inline constexpr VersionQuirk xsetid_checks_deleted{release::since_7_2};
// ENTRIESREAD is lowered to the count of entries ever added.
inline constexpr VersionQuirk entries_read_is_capped{release::redis_8_8};
// BLOCK is refused if its end would overflow the clock.
inline constexpr VersionQuirk block_checks_overflow{release::since_7_2};

}  // namespace redlin::model::quirk
