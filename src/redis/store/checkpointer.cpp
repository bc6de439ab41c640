#include "redis/store/checkpointer.h"

#include <utility>

#include "base/log.h"
#include "redis/scripts/replace_checkpoint.lua.h"
#include "redis/store/commands.h"

namespace freshet::redis {

Checkpointer::Checkpointer(Connection& connection, std::string watermark_key, std::string manifest_key)
    : connection_(connection), watermark_key_(std::move(watermark_key)), manifest_key_(std::move(manifest_key)) {
  const std::string info = ask_about_server();
  server_ = info_field(info, "master_replid");
  former_server_ = info_field(info, "master_replid2");
  evictions_ = info_field(info, "evicted_keys");
  swaps_ = info_field(info, "cmdstat_swapdb");
}

// From a script, as it will be asked later. Where an ACL forbids that, the reply is an error with none of the fields.
std::string Checkpointer::ask_about_server() {
  Pipeline ask;
  ask.add({"EVAL", "return redis.call('INFO', 'replication', 'stats', 'commandstats')", "0"});
  return connection_.exchange(ask, now() + connection_.timeout()).front().text;
}

void Checkpointer::use_keys(std::string watermark_key, std::string manifest_key) {
  watermark_key_ = std::move(watermark_key);
  manifest_key_ = std::move(manifest_key);
}

void Checkpointer::add_read(Pipeline& pipeline) const {
  pipeline.add({"MGET", watermark_key_, manifest_key_});
}

model::Checkpoint Checkpointer::checkpoint_in(const Reply& reply) {
  return {element(reply, 0).text, element(reply, 1).text};
}

model::Checkpoint Checkpointer::read() {
  Pipeline pipeline;
  add_read(pipeline);
  return checkpoint_in(connection_.run(pipeline).front());
}

void Checkpointer::add_replace(Pipeline& pipeline, std::string_view expected, const model::Checkpoint& next) {
  if (!next.manifest.empty()) manifest_ = next.manifest;
  pipeline.add({"EVAL", embedded::replace_checkpoint_lua, "2", watermark_key_, manifest_key_, expected, next.watermark,
                next.manifest, server_});
}

bool Checkpointer::restore(std::string_view expected, const model::Checkpoint& next) {
  // Otherwise it was removed or swapped away, and nothing is known of the keys that are there now.
  const std::string info = ask_about_server();
  const std::string evictions = info_field(info, "evicted_keys");
  if (info_field(info, "cmdstat_swapdb") != swaps_) return false;
  if (server_.empty() || manifest_.empty() || std::exchange(evictions_, evictions) == evictions) return false;

  // If only the manifest has gone, the watermark may follow it between the look and the write.
  for (int tries = 0; tries < 2; ++tries) {
    const model::Checkpoint stored = read();
    Pipeline pipeline;
    add_replace(pipeline, stored.watermark.empty() ? "" : expected, {next.watermark, manifest_});
    if (connection_.run(pipeline).front().integer != 1) continue;
    log::debug("Redis at {} evicted the watermark, which is back", connection_.endpoint().address());
    return true;
  }
  return false;
}

}  // namespace freshet::redis
