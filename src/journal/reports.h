#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

// What a journal tells people. It goes as JSON to other processes, to the status page and out of `explain --json`, so
// fields are only ever added. Texts are printable(), and times are in milliseconds since 1970, by the leader's clock.
namespace freshet::journal {

/// A change that dropped a key, or a pattern of keys.
struct ChangeReport {
  std::int64_t time_ms = 0;  ///< Of the commit, by the database's clock.
  std::int64_t applied_ms = 0;
  std::string key;  ///< For a cached function, its query.
  bool is_pattern = false;
  bool via = false;
  bool cascade = false;  ///< It may have left this key alone.
  std::string rule;      ///< Empty for a cached function.
  std::string table;
  std::string kind;
  std::string position;
  std::int64_t due_ms = 0;    ///< Unless it is zero, `max_staleness` may hold the delete back until then.
  std::uint64_t unnamed = 0;  ///< Unless it is zero, this stands for so many keys that were not remembered.

  bool is_certain() const { return !cascade && unnamed == 0; }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ChangeReport, time_ms, applied_ms, key, is_pattern, via, cascade, rule,
                                                table, kind, position, due_ms, unnamed)

struct PurgeReport {
  std::int64_t time_ms = 0;
  std::string cause;
  std::string reason;
  std::string keys;
  std::uint64_t times = 0;
  std::string state;  ///< "purging", "waiting" (for a shard that is down), "done" or "stopped".
  double progress = 0;
  std::int64_t done_ms = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PurgeReport, time_ms, cause, reason, keys, times, state, progress,
                                                done_ms)

/// The lists have the newest first.
struct History {
  std::int64_t since_ms = 0;  ///< No later change is missing, as far as the leader has read the log.
  bool is_cut = false;        ///< Earlier ones are forgotten. Otherwise the leader began to follow them then.
  std::vector<ChangeReport> changes;
  bool more_changes = false;
  std::vector<PurgeReport> purges;
  bool more_purges = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(History, since_ms, is_cut, changes, more_changes, purges, more_purges)

struct TableDrops {
  std::string table;
  std::uint64_t drops = 0;  ///< Keys and groups.
  std::string why_wide;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TableDrops, table, drops, why_wide)

struct RuleDrops {
  std::uint64_t dropped = 0;  ///< Keys.
  std::uint64_t sweeps = 0;
  std::vector<TableDrops> tables;  ///< The most drops first.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RuleDrops, dropped, sweeps, tables)

/// Of the tables, it has the one with the most drops, and a few of the wide ones.
struct Activity {
  History latest;                     ///< Its `since_ms` is when the leader's term began.
  std::int64_t counted_since_ms = 0;  ///< When it first led.
  std::map<std::string, RuleDrops> rules;
  std::map<std::string, std::vector<TableDrops>> functions;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Activity, latest, counted_since_ms, rules, functions)

}  // namespace freshet::journal
