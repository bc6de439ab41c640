#include "redis/cluster/shard.h"

#include <fmt/core.h>

#include <utility>

#include "redis/store/commands.h"

namespace freshet::redis {
namespace {

std::optional<model::Watermark> watermark_in(const std::string& text) {
  try {
    model::Watermark mark = model::Watermark::decode(text);
    model::decode_slots(mark.slots);
    return mark;
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

}  // namespace

Shard::Shard(const Endpoint& endpoint, Node node, std::string_view name, Duration timeout)
    : node_(std::move(node)),
      name_(name),
      connection_(endpoint.at(node_.host), timeout),
      checkpointer_(connection_, {}, {}) {}

Survey Shard::take_survey(const Reply& reply) {
  Survey survey = Survey::parse(reply.text);
  if (survey.id != id() || survey.owned.none()) {
    throw ConnectionError(
        fmt::format("Redis at {} is no longer a primary with slots.", connection_.endpoint().address()));
  }
  doubted = false;
  owned_ = survey.owned;
  moving_ = survey.moving;
  give_up(~at_rest());
  wanted_home_ = model::home_slot(owned_ & ~moving_);
  return survey;
}

void Shard::give_up(const model::SlotSet& slots) {
  speak_for(spoken_ & ~slots);
  purging_ &= ~slots;
}

void Shard::disown(const model::SlotSet& slots) {
  if ((owned_ & slots).none()) return;
  owned_ &= ~slots;
  give_up(slots);
  doubted = true;
}

void Shard::speak_for(const model::SlotSet& slots) {
  if (slots == spoken_) return;
  spoken_ = slots;
  spoken_text_ = model::encode_slots(slots);
}

std::size_t Shard::begin_purge() {
  purging_ = at_rest() & ~spoken_;
  return purging_.count();
}

void Shard::use_home(std::uint16_t home) {
  home_ = home;
  checkpointer_.use_keys(watermark_key(name_, home), manifest_key(name_, home));
}

void Shard::add_read() {
  commands.add({"TIME"});
  if (!wanted_home_) return;
  use_home(*wanted_home_);
  checkpointer_.add_read(commands);
}

Shard::Stored Shard::take_read() {
  Stored found{.time = time_in(replies.front())};
  if (replies.size() == 1) return found;
  if (is_about_slot(replies.back())) {
    throw ConnectionError(fmt::format("the slot of the watermark at {} is moving.", connection_.endpoint().address()));
  }
  model::Checkpoint checkpoint = Checkpointer::checkpoint_in(replies.back());
  stored_ = std::move(checkpoint.watermark);
  found.manifest = std::move(checkpoint.manifest);
  std::optional<model::Watermark> mark = watermark_in(stored_);
  if (!mark) return found;
  found.term = mark->term;

  // One that came by replication is true of the keys that came with it. One that came with its slot is another shard's.
  const bool inherited = !mark->server.empty() && mark->server == checkpointer_.former_server();
  if (mark->node != id() && !inherited) return found;
  mark->slots = model::encode_slots(model::decode_slots(mark->slots) & at_rest());
  changes_have_gap_ = false;
  if (!mark->slots.empty()) found.mark = std::move(mark);
  return found;
}

void Shard::resume(const model::SlotSet& slots, Micros as_of) {
  speak_for(slots & at_rest());
  // No replay will add what the list lacks.
  changes_have_gap_ = changes_have_gap_ || slots.none();
  as_of_ = as_of;
}

void Shard::add_raise(const model::Position& begun) {
  if (!home_ || begun.era.empty() || covers(raised_, begun)) return;
  raised_ = begun;
  add_raise_begun(commands, checkpointer_.watermark_key(), begun);
}

void Shard::add_record(std::string_view entry, Millis keep) {
  if (home_) add_record_changes(commands, checkpointer_.watermark_key(), entry, keep, changes_have_gap_);
}

void Shard::take_record() {
  changes_have_gap_ = replies.empty() || is_about_slot(replies.back());
}

bool Shard::move_home(std::uint64_t term) {
  // A list can be there from an earlier time.
  connection_.run_in_cluster(Pipeline().add({"UNLINK", changes_key(watermark_key(name_, *wanted_home_))}));
  if (!left_home_) left_home_ = home_;
  use_home(*wanted_home_);
  stored_ = checkpointer_.read().watermark;
  const std::optional<model::Watermark> there = watermark_in(stored_);
  return !there || there->term <= term;
}

bool Shard::add_write(model::Watermark mark, const std::string& manifest) {
  if (!wanted_home_) return true;
  const bool moves = home_ != wanted_home_;
  if (moves && !move_home(mark.term)) return false;
  mark.node = id();
  mark.slots = spoken_text_;
  mark.server = checkpointer_.server();
  mark.as_of = as_of_;
  writing_ = {mark.encode(), moves || manifest != checkpointer_.manifest() ? manifest : ""};
  checkpointer_.add_replace(commands, stored_, writing_);
  return true;
}

Shard::Written Shard::take_write() {
  if (replies.empty()) return Written::yes;
  if (is_about_slot(replies.back())) {
    doubted = true;
    return Written::try_again;
  }
  if (replies.back().integer != 1 && !checkpointer_.restore(stored_, writing_)) return Written::no;
  stored_ = std::move(writing_.watermark);

  // Readers look for the new home once they find nothing in the old. If the keys have left with the slot, they stay.
  if (const std::optional<std::uint16_t> left = std::exchange(left_home_, std::nullopt); left && left != home_) {
    Pipeline remove;
    const std::string watermark = watermark_key(name_, *left);
    for (const std::string& key : {watermark, manifest_key(name_, *left), changes_key(watermark)})
      remove.add({"UNLINK", key});
    connection_.run_in_cluster(remove);
  }
  return Written::yes;
}

}  // namespace freshet::redis
