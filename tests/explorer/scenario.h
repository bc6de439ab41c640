#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "model/level.h"

namespace freshet::explorer {

/// Which rules there are.
enum class RuleSet {
  exact,     ///< `item:{id}` on item, and `film:{id}` on film_actor and, through `via`, on actor.
  grouped,   ///< `page:{id}:{*}` on item. Its keys change when item:ID does.
  cascaded,  ///< `part:{id}` on part, which does not read the part's box. See Shelves.
  all,
  none  ///< Only cached functions, which read what the keys of `exact` do.
};

/// One transaction.
enum class Write {
  update_item,     ///< Changes item:1.
  insert_item,     ///< Changes item:2, which has no row at first.
  truncate_items,  ///< Changes both.
  rename_actor,    ///< Changes film:1, as long as the actor is in it.
  remove_actor,    ///< From film:1.
  delete_shelf,    ///< Shelf 2, with its boxes and their parts.
  delete_box,      ///< Box 2, with its parts.
  move_box,        ///< Box 1, to shelf 2.
  move_part,       ///< Part 1, to box 2.
  insert_part,     ///< Part 3, into box 2.
};

/// Where a read takes its first look.
enum class Glance {
  none,        ///< The library has none.
  with_guard,  ///< The gateway's loop.
  value_only,  ///< The gateway's batch of GETs, which reads no guard.
};

struct Read {
  /// `within` is within one second. `after` has the token of the latest commit to have been acknowledged.
  model::Level::Kind level = model::Level::Kind::eventual;
  std::vector<std::string_view> keys = {"item:1"};
  bool aside = false;    ///< The application GETs its one key, and on a miss loads and SETs it, through a gateway.
  bool unasked = false;  ///< With that: it loads and SETs with no GET, as to refresh a value ahead of time.
  Glance glance = Glance::none;
};

/// A call of a cached function, which makes a query for each of `keys`.
struct Call {
  model::Level::Kind level = model::Level::Kind::eventual;
  std::vector<std::string_view> keys = {"item:1"};
  std::vector<std::string_view> nested;  ///< Those of a cached function that it calls afterwards.
  bool one_snapshot = false;
};

/// Who shares one near cache, in which every key starts as hot.
enum class Near { nobody, readers, readers_and_writers };

/// A write-behind write, all to one key.
enum class Deferred { good, poison };

/// An ordering rule to break. The production code has no such switch: the fakes lie to it, to the same effect.
enum class Breach {
  none,
  fill_without_lease,
  snapshot_before_lease,
  value_unlinked_before_guard,
  no_gate,
  applied_ahead_of_lookup,
  values_swept_before_guards,
  sweeps_not_listed,
  deferrals_not_listed,
  deferred_not_replayed,
  applied_before_unlink,
  applied_on_another_server,
  gap_in_log_ignored,
  barrier_before_time,
  one_era_for_ever,
  value_read_before_watermark,
  barrier_from_before_the_read,
  replica_not_checked,
  begun_read_before_lease,
  begun_raised_after_unlink,
  begun_lowered,
  offer_without_witness,
  suspects_forgotten,
  evictions_not_noticed,
  change_listed_after_unlink,
  list_read_before_witness,
  age_counted_from_fill,
  no_catch_up,
  begun_raised_after_catch_up,
  guards_not_indexed,
  scan_before_tracking,
  lost_tracking_ignored,
  pruned_despite_guard,
  ancestors_trusted_before_barrier,
  relink_ignored,
  move_ignored,
  stamp_after_query,
  stamp_value_reused,
  snapshot_not_declared,
  parent_not_told,
  incarnation_reused,
  notices_after_watermark,
  overlapped_fetch_kept,
  copies_outlast_their_link,
  copies_outlast_a_swap,
  near_clock_stopped,
  own_write_not_forgotten,
  mark_not_compared,
  mark_after_the_writes,
  refusal_not_marked,
  overlay_read_after_value,
  overlay_removed_first,
};

/// Each writer and reader is a process, which does its list in order. The numbers say how often a fault may happen.
struct Scenario {
  RuleSet rules = RuleSet::exact;
  std::vector<std::vector<Write>> writers;
  std::vector<std::vector<Read>> readers;
  std::vector<std::vector<Call>> callers;
  std::vector<Deferred> deferred;
  Near near = Near::nobody;
  int flushers = 0;
  int overlay_readers = 0;
  bool cached = false;              ///< Every key, and each caller's first call, starts cached.
  bool copies_under_way = false;    ///< With that, the near cache has yet to fetch them.
  bool cold_start = false;          ///< The follower's first start runs beside everything else.
  bool writers_invalidate = false;  ///< As Cache::write() does.
  bool replica = false;             ///< Loads use one where they may, and it lags as far as it is allowed to.
  bool migrating = false;           ///< A guard and its key are unlinked in two steps.
  bool log_discarded = false;       ///< The database drops its log as soon as the watermark has passed it.
  bool max_staleness = false;       ///< The follower puts off every delete, until its timers have fired twice.
  bool shapes_expire = false;       ///< Whenever the follower's timers fire.
  int ticks = 0;                    ///< Two seconds pass.
  int lost_messages = 0;            ///< A request or its reply. To the follower that is the same as being killed.
  int evictions = 0;                ///< Of any key, Freshet's own too.
  std::string evictable;            ///< They take only keys that begin with this.
  int lease_expiries = 0;
  int rollbacks = 0;    ///< Redis fails over to a replica that stopped at some earlier moment.
  int crashes = 0;      ///< The database comes back without its last commit.
  int depositions = 0;  ///< The leader loses the log to a second follower, and does not notice at once.
  int tracking_losses = 0;
  int swaps = 0;  ///< SWAPDB puts an empty database in the place of Redis's, and announces nothing.
  Breach breach = Breach::none;

  bool has_cache_aside() const {
    return std::ranges::any_of(readers, [](const auto& reads) { return std::ranges::any_of(reads, &Read::aside); });
  }
};

}  // namespace freshet::explorer
