#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "model/store/store.h"
#include "redis/client/client.h"
#include "redis/cluster/absent_shards.h"
#include "redis/cluster/shard.h"
#include "redis/cluster/slotless_primaries.h"

namespace freshet::redis {

/// Which of a cluster's primaries must answer.
enum class Attendance { all, any };

/// A cluster as one Store. Slots may move between its primaries while it is in use; if the primaries change, a call
/// throws ConnectionError.
///
/// With Attendance::any it goes on without a primary that fails, whose watermark then ages with its keys. Once that is
/// back, time() throws ConnectionError, and the next store finds a watermark to replay from, or slots to purge.
///
/// Its time() is a clock of this process. It notes each shard's own at every call, and a shard's watermark gets the
/// reading that goes with `as_of`.
class ClusterStore final : public model::Store, public model::StraySlots {
 public:
  /// Throws ConnectionError.
  ClusterStore(const Endpoint& endpoint, std::string_view name, Duration timeout = std::chrono::seconds(5),
               Attendance attendance = Attendance::all);

  std::string read_watermark() override { return read_checkpoint().watermark; }
  model::Checkpoint read_checkpoint() override;
  bool replace_checkpoint(std::string_view expected, const model::Checkpoint& next) override;
  void invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) override;
  void record_changes(std::string_view entry, Millis keep) override;
  Micros time() override;
  std::string server() const override { return {}; }
  std::unique_ptr<model::KeyTracker> track(const std::set<std::string>& prefixes) override;
  model::StraySlots* strays() override { return this; }

  /// A page has `count` keys of each of several shards. One scan can be under way at a time, and one of strays.
  model::ScanPage scan(std::uint64_t cursor, std::string_view glob, std::size_t count) override;
  model::ScanPage scan_strays(std::uint64_t cursor, std::string_view glob, std::size_t count) override;
  std::size_t begin_purge() override;
  void end_purge() override;
  std::map<std::string, std::string> absences() const override;
  bool leave_behind(model::Offset start) override;

  struct Report {
    std::string address;
    std::optional<model::Watermark> mark;  ///< Its `as_of` is by time().
    std::size_t stray_slots = 0;
    std::string failure;  ///< Why it is absent, if it is.
  };

  /// Of each shard, at the last read_checkpoint().
  const std::vector<Report>& reports() const { return reports_; }

 private:
  struct Reading {
    Micros time;
    std::vector<std::pair<Shard*, Micros>> shards;
  };

  struct Cursor {
    Shard* shard = nullptr;
    std::uint64_t at = 0;
    double progress = 0;
  };

  struct Scan {
    std::deque<Cursor> cursors;  ///< Of the shards that are not done.
    std::size_t shards = 0;      ///< That it began with.
  };

  void exchange();
  template <class Work>
  void attempt(Shard& shard, const Work& work);
  void remove_failed();
  void leave_laggards(std::span<std::optional<model::Watermark>> marks) const;
  void survey();
  void take_survey(Shard& shard, const Reply& reply);
  void tell_of_moves();
  void unlink(std::span<const std::string> keys);
  std::vector<Reply> exists(std::span<const std::string> keys);
  void settle_as_of(Micros as_of);
  model::ScanPage scan_page(Scan& scan, std::string_view glob, std::size_t count, bool strays);

  Client detours_;  ///< For the deletes that are redirected. No watermark speaks for those.
  Attendance attendance_;
  std::vector<std::unique_ptr<Shard>> shards_;
  std::vector<std::unique_ptr<Shard>> failed_;  ///< Cursors and readings may still point to them.
  AbsentShards absent_;
  std::map<Host, model::SlotSet> orphaned_;  ///< See Survey.
  model::Offset log_start_ = 0;
  SlotlessPrimaries slotless_primaries_;
  std::vector<Shard*> routes_;  ///< By slot. Null where its shard is absent.
  std::size_t next_surveyed_ = 0;
  std::string watermark_;  ///< The merged one, as last read or written.
  std::string manifest_;
  model::Position begun_;
  std::deque<Reading> readings_;
  Scan scan_;
  Scan stray_scan_;
  std::vector<Report> reports_;
};

}  // namespace freshet::redis
