#include "gateway/cache_aside/change_lists.h"

#include <algorithm>
#include <utility>

#include "model/store/backlog.h"
#include "redis/store/commands.h"

namespace freshet::gateway {

model::WriteCircumstances ChangeLists::Shard::circumstances(std::string_view key, Millis window) const {
  using model::Loss;
  const Micros start = evidence_.time - window;
  const bool is_complete =
      is_listed_ && start >= forgotten_ && evidence_.last && evidence_.last->mark.recorded >= window;
  return {.changed = !is_complete || changes_.changed_since(key, start),
          .window_start = start,
          .loss = evicted_ >= start                                 ? Loss::evictions
                  : reset_ >= start || (has_listed_ && !is_listed_) ? Loss::reset
                                                                    : Loss::none};
}

void ChangeLists::Shard::take_entries(const redis::Reply& entries) {
  for (const redis::Reply& each : entries.elements) {
    cursor_ = redis::element(each, 0).text;
    const redis::Reply& fields = redis::element(each, 1);
    const Micros time = Millis(static_cast<Millis::rep>(model::EntryId::parse(cursor_).millis) + 1);
    const model::ChangeEntry entry = model::ChangeEntry::decode(redis::element(fields, 1).text);
    if (redis::element(fields, 0).text == "begins") {
      if (std::exchange(beginning_, cursor_) == cursor_) continue;
      // Nothing that comes through a gateway was loaded before Freshet first ran.
      if (entry.first_run && !has_listed_) continue;
      if (has_listed_) reset_ = std::max(reset_, time);
    }
    changes_.add(entry, time);
  }
}

void ChangeLists::Shard::take_info(std::string_view info) {
  std::string evictions = redis::info_field(info, "evicted_keys");
  std::string history = redis::info_field(info, "master_replid");
  // At the first look, nobody knows when a loss was.
  const bool has_failed_over = redis::info_field(info, "second_repl_offset") != "-1";
  if (evictions_.empty() ? evictions != "0" : evictions != evictions_ && evictions != "0") evicted_ = evidence_.time;
  if (history_.empty() ? has_failed_over : history != history_) reset_ = evidence_.time;
  evictions_ = std::move(evictions);
  history_ = std::move(history);
}

void ChangeLists::read(const redis::Node& node, std::function<void(const Shard&)> then) {
  std::shared_ptr<Shard>& shard = shards_[node.id];
  if (!shard) shard = std::make_shared<Shard>();
  shard->waiting_.push_back(std::move(then));
  if (!std::exchange(shard->is_asked_, true)) loop_.post([this, node, shard] { look(node, shard, false); });
}

void ChangeLists::look(const redis::Node& node, const std::shared_ptr<Shard>& shard, bool again) {
  const std::shared_ptr<UpstreamConnection>& link = upstreams_.writing().to(node.host);
  const std::string key = redis::changes_key(redis::watermark_key(name_, node));
  // Another server's ids can be lower.
  if (shard->link_.lock() != link || shard->list_key_ != key || !shard->is_listed_) shard->cursor_.clear();
  shard->link_ = link;
  shard->list_key_ = key;

  const WatermarkFetcher::SharedEvidence evidence = watermarks_.ask(link, node);
  redis::Pipeline pipeline;
  // XRANGE does not tell a list that is gone from one that has nothing new.
  pipeline.add({"EXISTS", key}).add({"XRANGE", key, shard->cursor_.empty() ? "-" : "(" + shard->cursor_, "+"});
  pipeline.add({"EXISTS", key}).add({"INFO", "stats", "replication"});
  auto take = [this, node, shard, again, evidence,
               waiting = std::exchange(shard->waiting_, {})](std::span<redis::Reply> replies) {
    shard->evidence_ = *evidence;
    shard->is_listed_ = replies[0].integer == 1 && replies[2].integer == 1 && evidence->time != Micros(0) &&
                        replies[1].type == redis::Reply::Type::array;
    try {
      shard->take_entries(replies[1]);
    } catch (const FormatError&) {
      shard->is_listed_ = false;
    }
    shard->has_listed_ = shard->has_listed_ || shard->is_listed_;
    if (evidence->time != Micros(0)) shard->take_info(replies[3].text);

    // Rules that have changed are fetched by the next look.
    if (!evidence->last && !again) {
      shard->waiting_.insert(shard->waiting_.begin(), waiting.begin(), waiting.end());
      return look(node, shard, true);
    }
    for (const auto& then : waiting) then(*shard);
    shard->is_asked_ = !shard->waiting_.empty();
    if (!shard->is_asked_) return;
    const std::shared_ptr<const redis::Layout> layout = upstreams_.primaries().layout();
    const auto present = std::ranges::find(layout->nodes, node.id, &redis::Node::id);
    look(present == layout->nodes.end() ? node : *present, shard, false);
  };
  link->ask(pipeline, std::move(take));
}

void ChangeLists::keep_up(Millis keep) {
  if (keep == Millis(0)) return;
  const std::shared_ptr<const redis::Layout> layout = upstreams_.primaries().layout();
  std::erase_if(shards_, [&layout](const auto& entry) {
    return std::ranges::find(layout->nodes, entry.first, &redis::Node::id) == layout->nodes.end();
  });
  for (const auto& [id, shard] : shards_) {
    if (shard->evidence_.time == Micros(0)) continue;
    shard->forgotten_ = std::max(shard->forgotten_, shard->evidence_.time - keep);
    shard->changes_.forget_before(shard->evidence_.time - keep);
  }
  for (const redis::Node& node : layout->nodes) {
    if (!shards_.contains(node.id) || !shards_[node.id]->is_asked_) read(node, [](const Shard&) {});
  }
}

}  // namespace freshet::gateway
