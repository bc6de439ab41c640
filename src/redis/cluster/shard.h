#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/slots.h"
#include "model/watermark.h"
#include "redis/client/layout.h"
#include "redis/store/checkpointer.h"
#include "redis/store/scan_gauge.h"

namespace freshet::redis {

/// One primary of a cluster, as a ClusterStore knows it: which slots it has, and which its watermark can speak for.
///
/// It can speak for a slot while every delete and every page of a sweep for that slot has run on this connection, with
/// the slot at rest here. So a slot is given up at the first sign of a move, and taken on only by a purge.
class Shard {
 public:
  Shard(const Endpoint& endpoint, Node node, std::string_view name, Duration timeout);

  Pipeline commands;  ///< For the next exchange.
  std::vector<Reply> replies;
  std::optional<ScanGauge> gauge;  ///< From its first scan on.
  bool doubted = true;             ///< It should be surveyed soon.
  std::string failure;             ///< Once it has one, it has no replies and must get no commands.

  Connection& connection() { return connection_; }
  const Node& node() const { return node_; }  ///< As it was when this was made.
  const std::string& id() const { return node_.id; }
  const model::SlotSet& owned() const { return owned_; }

  /// Takes the reply to CLUSTER NODES. Throws ConnectionError if this is no longer a primary with slots.
  Survey take_survey(const Reply& reply);

  const model::SlotSet& moving() const { return moving_; }

  /// Some node says that `slots` are moving. It may hold their keys although this one has forgotten of the move, as
  /// after a failover, and they may come back.
  void hear_of_moves(const model::SlotSet& slots) { give_up(moving_anywhere_ = slots); }

  /// Another node has answered for `slots`, or claims them.
  void give_up(const model::SlotSet& slots);
  void disown(const model::SlotSet& slots);

  /// See model::StraySlots.
  std::size_t begin_purge();
  const model::SlotSet& purging() const { return purging_; }
  void end_purge() { speak_for(spoken_ | std::exchange(purging_, {})); }

  /// Adds the commands that read the checkpoint and the clock.
  void add_read();

  struct Stored {
    std::optional<model::Watermark> mark;  ///< Narrowed to the slots that it still speaks for, if there are any.
    std::string manifest;
    std::uint64_t term = 0;  ///< Of whatever watermark is there.
    Micros time{0};
  };

  /// Takes the replies to those. Throws ConfigError for a watermark of a later release.
  Stored take_read();

  /// Goes on from what was read: `slots` are spoken for, as of `as_of` by this node's clock.
  void resume(const model::SlotSet& slots, Micros as_of);
  void advance(Micros as_of) { as_of_ = as_of; }

  /// Adds the command that raises `begun`, unless that has been done.
  void add_raise(const model::Position& begun);

  /// Adds the command that appends to the list of recent changes, and takes its reply.
  void add_record(std::string_view entry, Millis keep);
  void take_record();

  /// Adds the command that stores this node's form of `mark`, and `manifest` if that is new here. Returns false if a
  /// later leader is in the way.
  bool add_write(model::Watermark mark, const std::string& manifest);

  enum class Written { yes, no, try_again };

  /// Takes the replies to that.
  Written take_write();

 private:
  model::SlotSet at_rest() const { return owned_ & ~moving_ & ~moving_anywhere_; }
  void speak_for(const model::SlotSet& slots);
  void use_home(std::uint16_t home);
  bool move_home(std::uint64_t term);

  Node node_;
  std::string name_;
  Connection connection_;
  Checkpointer checkpointer_;
  model::SlotSet owned_;
  model::SlotSet moving_;
  model::SlotSet moving_anywhere_;
  model::SlotSet spoken_;
  model::SlotSet purging_;
  std::string spoken_text_;
  std::optional<std::uint16_t> wanted_home_;
  std::optional<std::uint16_t> home_;       ///< Where `stored_` is.
  std::optional<std::uint16_t> left_home_;  ///< Its keys are yet to be removed.
  bool changes_have_gap_ = true;            ///< The list of recent changes at `home_`, if there is one.
  std::string stored_;
  model::Checkpoint writing_;
  model::Position raised_;
  Micros as_of_{0};
};

}  // namespace freshet::redis
