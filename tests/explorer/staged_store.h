#pragma once

#include "explorer/stage.h"
#include "explorer/world.h"
#include "model/guard.h"
#include "model/write_claim.h"

namespace freshet::explorer {

/// One actor's link to the world's Redis. Each command is a step, and may be lost.
class StagedStore final : public model::Store, public model::FillStore {
 public:
  enum class Link {
    single,  ///< The follower's, which a failover can end.
    pooled
  };

  /// `owner` names this actor's leases, which are random, so that equal states compare equal.
  StagedStore(Stage& stage, World& world, Link link, std::string owner = {});

  std::string read_watermark() override { return read_checkpoint().watermark; }
  model::Checkpoint read_checkpoint() override;
  bool replace_checkpoint(std::string_view expected, const model::Checkpoint& next) override;
  void invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) override;
  model::ScanPage scan(std::uint64_t cursor, std::string_view glob, std::size_t count) override;
  void record_changes(std::string_view entry, Millis keep) override;
  Micros time() override;
  std::string server() const override { return server_; }
  std::unique_ptr<model::KeyTracker> track(const std::set<std::string>& prefixes) override;

  /// Whether the follower's index has something to find out, or `on_a_timer` something to do.
  bool index_has_work(bool on_a_timer) const;

  /// Of Breach::begun_raised_after_catch_up.
  void raise_overdue_begun();

  model::Look look(Keys keys, bool with_watermark) override;
  model::Claims lease(Keys keys, std::string_view lease, Millis window, std::optional<Micros> outdated) override;
  std::size_t fill(std::span<const model::Fill> fills, std::string_view lease) override;
  void release(Keys keys, std::string_view lease) override;
  std::string read_manifest() override;

  /// As a gateway does them.
  void open_miss(std::string_view key);
  void set(std::string_view key, std::string_view value, bool follows_hit);

  /// Is called just before each reading of the shard's clock.
  std::function<void()> before_time;

  /// Takes a step in which `command` runs, unless it is lost. One that `writes` can also lose its reply.
  void send(std::string_view name, bool writes, const std::function<void()>& command);

 private:
  void unlink(const std::vector<std::string>& keys);
  void append_changes(std::string_view entry);
  model::WriteCircumstances read_changes(std::string_view key);
  void raise_begun(const model::Position& begun);
  std::string lease_name(std::string_view key, std::string_view given) const {
    return model::is_own_key(key) ? std::string(given) : lease_name();
  }
  std::string lease_name() const { return owner_ + " lease " + std::to_string(leases_); }

  Stage& stage_;
  World& world_;
  Link link_;
  std::string owner_;
  std::string server_;
  std::uint64_t resets_;
  int leases_ = 0;
  std::vector<std::string> put_off_;
  std::string unlisted_;
  std::optional<model::Position> overdue_begun_;
  std::optional<Feed> feed_;
};

}  // namespace freshet::explorer
