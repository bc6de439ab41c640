#include "redis/store.h"

#include "redis/scripts/replace_checkpoint.lua.h"

namespace freshet::redis {

Store::Store(const Endpoint& endpoint, std::string_view name, Duration timeout)
    : connection_(endpoint, timeout), watermark_key_(watermark_key(name)), manifest_key_(manifest_key(name)) {
  // Asked from a script, as it will be later. Where an ACL forbids that, the reply is an error with no such field.
  Pipeline ask;
  ask.add({"EVAL", "return redis.call('INFO', 'replication')", "0"});
  server_ = info_field(connection_.exchange(ask, now() + timeout).front().text, "master_replid");
}

std::string Store::read_watermark() {
  return connection_.call({"GET", watermark_key_}).text;
}

protocol::Checkpoint Store::read_checkpoint() {
  const Reply reply = connection_.call({"MGET", watermark_key_, manifest_key_});
  return {element(reply, 0).text, element(reply, 1).text};
}

bool Store::replace_checkpoint(std::string_view expected, const protocol::Checkpoint& next) {
  return connection_
             .call({"EVAL", embedded::replace_checkpoint_lua, "2", watermark_key_, manifest_key_, expected,
                    next.watermark, next.manifest, server_})
             .integer == 1;
}

void Store::invalidate(std::span<const std::string> keys, const std::optional<protocol::Position>& begun) {
  invalidate_keys(connection_, watermark_key_, keys, begun);
}

protocol::ScanPage Store::scan(std::uint64_t cursor, std::string_view glob, std::size_t count) {
  const Reply reply = connection_.call({"SCAN", std::to_string(cursor), "MATCH", glob, "COUNT", std::to_string(count)});
  protocol::ScanPage page{.cursor = number_in(element(reply, 0))};
  for (const Reply& key : element(reply, 1).elements) page.keys.push_back(key.text);
  return page;
}

Micros Store::time() {
  return time_in(connection_.call({"TIME"}));
}

}  // namespace freshet::redis
