#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace freshet::model {

/// What all of Freshet's own keys begin with. No rule applies to such a key.
inline constexpr std::string_view kOwnPrefix = "freshet:";

/// What every guard_key() begins with.
inline constexpr std::string_view kGuardPrefix = "freshet:g{";

/// What every stamp's key begins with. See model/shape.h.
inline constexpr std::string_view kStampPrefix = "freshet:stamp-";

/// What a guard holds to say "no such row".
inline constexpr std::string_view kNoRow = "no-row";

/// What a witness begins with: a guard that is there to be missed after an invalidation, and may go on to give its
/// value's Origin. See redis/store/misses.h. Anything else in a guard is a lease.
inline constexpr std::string_view kWitnessPrefix = "miss-";

/// Thirty-two hex digits that nobody else has.
std::string new_lease();

/// A lease for a client to hold, which says that it was taken no earlier than `time`. lease_date() gives that back, or
/// nothing for what is no lease.
std::string dated_lease(Micros time);
std::optional<Micros> lease_date(std::string_view lease);

inline bool is_own_key(std::string_view key) {
  return key.starts_with(kOwnPrefix);
}

inline bool is_stamp(std::string_view key) {
  return key.starts_with(kStampPrefix);
}

/// Whether no change may delete `key`.
inline bool is_reserved(std::string_view key) {
  return is_own_key(key) && !is_stamp(key);
}

/// A follower's name goes into the names of a slot, a publication and Redis keys.
inline bool is_follower_name(std::string_view name) {
  return !name.empty() && name.size() <= 40 && name.front() >= 'a' && name.front() <= 'z' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

inline constexpr std::size_t kSlots = 16'384;

/// The Redis Cluster slot of `key`.
std::uint16_t key_slot(std::string_view key);

/// Three letters that put a key in `slot` when they are the first thing in braces.
std::string_view slot_tag(std::uint16_t slot);

/// The key that guards fills of `key`: "freshet:g{TAG}KEY". The three-letter tag puts it in `key`'s slot.
std::string guard_key(std::string_view key);

/// The key that counts the open misses of `key`: "freshet:m{TAG}KEY".
std::string misses_key(std::string_view key);

/// The reverse of guard_key(); nothing if `guard` is some other key.
std::optional<std::string_view> guarded_key(std::string_view guard);

/// A glob for the guards of the keys that `glob` matches.
std::string guard_glob(std::string_view glob);

}  // namespace freshet::model
