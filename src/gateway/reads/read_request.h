#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "gateway/reads/reads.h"
#include "redis/store/look.h"

namespace freshet::gateway {

/// One request. It takes the first look at its keys on the loop, and leaves the other steps of their reads to workers.
class Reads::Request : public std::enable_shared_from_this<Request> {
 public:
  Request(Reads& reads, std::shared_ptr<Caller> caller, std::vector<Screened> keys, OnScreened then);
  Request(Reads& reads, Call call, RequestPlan plan);
  void begin();

  /// For a GET whose key has been found empty since it came, no earlier than `evidence`.
  void begin_at_miss(WatermarkFetcher::SharedEvidence evidence);

  /// Whatever else is under way for it comes to nothing.
  void do_without_redis();

 private:
  static constexpr std::size_t kNotWanted = SIZE_MAX;

  struct Wanted {
    const rules::Route* route = nullptr;
    model::Level level;
    WatermarkFetcher::SharedEvidence evidence;  ///< Of the first look.
    reader::Read::Result result;

    const rules::Rule& rule() const { return route->rule(); }
  };

  /// Some keys of one rule and level, by their indexes in `wanted_`.
  struct Group {
    std::vector<std::size_t> indexes;
    std::optional<reader::Read> read;
  };
  /// For each key; nothing where the look was redirected.
  using Glances = std::vector<std::optional<model::Seen>>;

  bool can_do_without_redis() const { return !on_screened_ && reads_.can_do_without_redis(call_.caller->login, plan_); }

  /// Returns false if it had better not wait for Redis at all.
  bool watch_redis();
  void loaded_without_redis(std::size_t index, std::string_view error, const model::Value& value);
  void fail(std::string_view error);
  reader::ReaderCounters& tally(const rules::Rule& rule) const { return reads_.services_.tally(rule); }
  redis::ValueType type() const;
  bool is_cluster() const { return reads_.upstreams_.primaries().is_cluster(); }

  void look();
  std::size_t keys_in_a_look() const { return is_cluster() ? 1 : keys_.size(); }

  void looked(std::span<redis::Reply> replies);

  /// It also takes the values of the keys that have overlays.
  Glances glances_in(std::span<redis::Reply> replies);
  void make_groups();
  void begin_reads(Glances glances);

  /// Has the lookers go on with the reads that may yet be hits, and then the loaders with the rest.
  void drive();
  void driven(std::string_view error, bool has_looked);
  std::size_t bytes_held();
  void end_reads();

  /// For a key that is left to the client to load.
  void count_unanswered(const Wanted& key) const;
  void open_misses();
  void misses_opened(const std::vector<std::size_t>& missed, std::span<redis::Reply> replies);
  void end_screening() const;
  void pass_others();
  const model::Value& value_of_key(std::size_t key) const;
  void finish(const std::vector<std::string_view>& others) const;
  void lease();

  Reads& reads_;
  Call call_;
  RequestPlan plan_;
  OnScreened on_screened_;                  ///< Null, unless it only screens.
  std::vector<Wanted> wanted_;              ///< Each key once.
  std::vector<std::string_view> keys_;      ///< Of those.
  std::vector<std::size_t> wanted_of_key_;  ///< For each of the plan's keys.
  std::vector<Group> groups_;
  std::size_t questions_ = 0;
  bool has_overlays_ = false;
  redis::Reply overlays_;
  MemoryCharge charge_{&reads_.services_.memory};  ///< While a worker has the request, only that touches it.
  std::vector<Outages::Watch> watches_;
  bool is_diverted_ = false;
  std::size_t unloaded_ = 0;
};

}  // namespace freshet::gateway
