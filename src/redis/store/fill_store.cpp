#include "redis/store/fill_store.h"

#include <utility>

#include "redis/cluster/cluster_fill_store.h"
#include "redis/store/commands.h"
#include "redis/store/fills.h"

namespace freshet::redis {

FillStore::FillStore(Endpoint endpoint, std::string_view name, Duration timeout, ValueType type)
    : client_(std::move(endpoint), timeout),
      waker_(client_.endpoint(), name, timeout),
      type_(type),
      watermark_key_(watermark_key(name)),
      manifest_key_(manifest_key(name)) {}

model::Look FillStore::look(Keys keys, bool with_watermark) {
  Pipeline pipeline;
  add_look(pipeline, keys, type_, with_watermark ? watermark_key_ : std::string_view());
  if (with_watermark) pipeline.add({"TIME"});
  std::vector<Reply> replies = client_.run_unless_down(pipeline);
  model::Look look{.keys = read_look(replies, keys.size(), type_)};
  if (with_watermark) look.reading = {std::move(replies.front().elements.back().text), time_in(replies.back())};
  return look;
}

model::Claims FillStore::lease(Keys keys, std::string_view lease, Millis window, std::optional<Micros> outdated) {
  Pipeline pipeline;
  add_lease(pipeline, keys, lease, window, outdated, type_, watermark_key_);
  pipeline.add({"TIME"});

  const std::vector<Reply> replies = client_.run_unless_down(pipeline);
  model::Claims claims{.reading = {element(replies.front(), keys.size()).text, time_in(replies.back())}};
  for (const Reply& code : std::span(replies.front().elements).first(keys.size()))
    claims.keys.push_back(claim_in(code));
  return claims;
}

std::size_t FillStore::fill(std::span<const model::Fill> fills, std::string_view lease) {
  Pipeline pipeline;
  add_fill(pipeline, fills, lease, type_);

  // Even if another request has just failed: a lease that is left behind makes other readers wait.
  return static_cast<std::size_t>(client_.run(pipeline).front().integer);
}

void FillStore::release(Keys keys, std::string_view lease) {
  Pipeline pipeline;
  add_release(pipeline, keys, lease);
  client_.run(pipeline);
}

void FillStore::invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) {
  client_.use({}, [&](Connection& connection) {
    invalidate_keys(connection, watermark_key_, keys, begun);
    return true;
  });
}

std::string FillStore::read_manifest() {
  return client_.run_unless_down(Pipeline().add({"GET", manifest_key_})).front().text;
}

std::unique_ptr<model::FillStore> open_fill_store(Endpoint endpoint, std::string_view name, Duration timeout,
                                                  ValueType type) {
  if (endpoint.is_cluster()) return std::make_unique<ClusterFillStore>(std::move(endpoint), name, timeout, type);
  return std::make_unique<FillStore>(std::move(endpoint), name, timeout, type);
}

}  // namespace freshet::redis
