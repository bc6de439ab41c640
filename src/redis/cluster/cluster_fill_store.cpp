#include "redis/cluster/cluster_fill_store.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "redis/client/topology.h"
#include "redis/store/commands.h"
#include "redis/store/fills.h"

namespace freshet::redis {

/// Reads the watermark and the clock of each node that some keys are on.
class ClusterFillStore::Watermarks {
 public:
  Watermarks(const ClusterFillStore& store, const Layout& layout, Keys keys) : store_(store), layout_(layout) {
    for (std::size_t place = 0; place < keys.size(); ++place) {
      places_[layout.owner(model::key_slot(keys[place]))].push_back(place);
    }
  }

  void add_to(Pipeline& pipeline) {
    first_reply_ = pipeline.commands();
    for (const auto& [node, places] : places_) {
      pipeline.add({"GET", watermark_key(store_.name_, layout_.nodes[node].home)}).add({"TIME"});
    }
  }

  /// `stayed(place)` says whether a key's own node has answered for it.
  template <class Stayed>
  std::vector<model::ShardReading> take(Client::Routed& routed, const Stayed& stayed) {
    std::vector<model::ShardReading> readings;
    std::size_t next = first_reply_;
    for (auto& [index, places] : places_) {
      const std::size_t at = std::exchange(next, next + 2);
      const Node& node = layout_.nodes[index];
      std::string watermark = routed.strayed[at] ? "" : std::move(routed.replies[at].text);
      store_.client_.endpoint().topology->note_watermark(node.id, node.home, watermark, routed.strayed[at]);
      std::erase_if(places, std::not_fn(stayed));
      readings.push_back({{std::move(watermark), time_in(routed.replies[at + 1]), node.id}, std::move(places)});
    }
    return readings;
  }

 private:
  const ClusterFillStore& store_;
  const Layout& layout_;
  std::map<std::size_t, std::vector<std::size_t>> places_;  ///< Of the keys, by node.
  std::size_t first_reply_ = 0;
};

ClusterFillStore::ClusterFillStore(Endpoint endpoint, std::string_view name, Duration timeout, ValueType type)
    : client_(std::move(endpoint), timeout), waker_(client_.endpoint(), name, timeout), name_(name), type_(type) {}

model::Look ClusterFillStore::look(Keys keys, bool with_watermark) {
  const std::shared_ptr<const Layout> layout = client_.layout();
  Pipeline pipeline;
  Watermarks watermarks(*this, *layout, with_watermark ? keys : Keys());
  watermarks.add_to(pipeline);
  const std::size_t first = pipeline.commands();
  for (const std::string_view& key : keys) add_look(pipeline, {&key, 1}, type_);

  Client::Routed routed = client_.route(*layout, pipeline, Client::IfDown::give_up);
  const std::size_t each = commands_in_look(1, type_);
  model::Look look;
  for (std::size_t at = first; at < routed.replies.size(); at += each) {
    const std::span<Reply> replies = std::span(routed.replies).subspan(at, each);
    const bool moving = std::ranges::any_of(replies, is_about_slot);
    look.keys.push_back(moving ? model::Seen() : std::move(read_look(replies, 1, type_).front()));
  }
  look.shards = watermarks.take(routed, [&](std::size_t place) {
    return !routed.strayed[first + place * each] && !routed.strayed[first + place * each + each - 1];
  });
  return look;
}

model::Claims ClusterFillStore::lease(Keys keys, std::string_view lease, Millis window,
                                      std::optional<Micros> outdated) {
  const std::shared_ptr<const Layout> layout = client_.layout();
  Pipeline pipeline;
  for (const std::string_view& key : keys) add_lease(pipeline, {&key, 1}, lease, window, outdated, type_);
  Watermarks watermarks(*this, *layout, keys);
  watermarks.add_to(pipeline);

  Client::Routed routed = client_.route(*layout, pipeline, Client::IfDown::give_up);
  model::Claims claims;
  for (const Reply& reply : std::span(routed.replies).first(keys.size())) {
    claims.keys.push_back(is_about_slot(reply) ? model::Claim::moving : claim_in(element(reply, 0)));
  }
  claims.shards = watermarks.take(routed, [&](std::size_t place) { return !routed.strayed[place]; });
  return claims;
}

std::size_t ClusterFillStore::fill(std::span<const model::Fill> fills, std::string_view lease) {
  Pipeline pipeline;
  for (const model::Fill& fill : fills) add_fill(pipeline, {&fill, 1}, lease, type_);
  std::size_t stored = 0;
  for (const Reply& reply : client_.route(*client_.layout(), pipeline, Client::IfDown::try_it).replies) {
    stored += static_cast<std::size_t>(reply.integer);
  }
  return stored;
}

void ClusterFillStore::release(Keys keys, std::string_view lease) {
  Pipeline pipeline;
  for (const std::string_view& key : keys) add_release(pipeline, {&key, 1}, lease);
  client_.run(pipeline);
}

void ClusterFillStore::invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) {
  const std::shared_ptr<const Layout> layout = client_.layout();
  std::vector<bool> raises(layout->nodes.size(), keys.empty());
  for (const std::string& key : keys) raises[layout->owner(model::key_slot(key))] = true;

  Pipeline pipeline;
  for (std::size_t node = 0; begun && node < raises.size(); ++node) {
    if (raises[node]) add_raise_begun(pipeline, watermark_key(name_, layout->nodes[node].home), *begun);
  }
  for (const std::string& key : keys) add_unlink(pipeline, {&key, 1});
  client_.run(pipeline);
}

// All shards have the same one, and the caller checks its digest. They take turns, in case one is down or has lost it.
std::string ClusterFillStore::read_manifest() {
  const std::shared_ptr<const Layout> layout = client_.layout();
  const Node& node = layout->nodes[next_manifest_++ % layout->nodes.size()];
  return client_.run_unless_down(Pipeline().add({"GET", manifest_key(name_, node.home)})).front().text;
}

}  // namespace freshet::redis
