#include "redis/store.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "protocol/guard.h"
#include "protocol/record.h"
#include "redis/scripts/raise_begun.lua.h"
#include "redis/scripts/replace_checkpoint.lua.h"

namespace freshet::redis {
namespace {

// Each command is short enough not to stall other clients, and each round trip is far inside its deadline.
constexpr std::size_t kKeysInOneUnlink = 256;
constexpr std::size_t kUnlinksInOneTrip = 64;

const Reply& element(const Reply& reply, std::size_t index) {
  if (index >= reply.elements.size()) throw FormatError("Redis sent a reply of an unexpected form");
  return reply.elements[index];
}

std::uint64_t number_in(const Reply& reply) {
  const auto number = parse_integer<std::uint64_t>(reply.text);
  if (!number) throw FormatError(fmt::format("Redis sent {} in place of a number", quoted(reply.text)));
  return *number;
}

void add_unlink(Pipeline& pipeline, std::span<const std::string> keys) {
  const auto own = static_cast<std::size_t>(std::ranges::count_if(keys, protocol::is_own_key));
  if (own == keys.size()) return;
  pipeline.begin(1 + 2 * (keys.size() - own));
  pipeline.argument("UNLINK");
  for (const std::string& key : keys) {
    if (protocol::is_own_key(key)) continue;
    pipeline.argument(protocol::guard_key(key));
    pipeline.argument(key);
  }
}

}  // namespace

std::string watermark_key(std::string_view name) {
  return fmt::format("{}{}:watermark", protocol::kOwnPrefix, name);
}

std::string manifest_key(std::string_view name) {
  return fmt::format("{}{}:rules", protocol::kOwnPrefix, name);
}

std::string info_field(std::string_view info, std::string_view field) {
  for (const std::string_view line : split(info, '\n')) {
    if (line.starts_with(field) && line.substr(field.size()).starts_with(':')) {
      return std::string(trim(line.substr(field.size() + 1)));
    }
  }
  return {};
}

Store::Store(const Endpoint& endpoint, std::string_view name)
    : connection_(endpoint), watermark_key_(watermark_key(name)), manifest_key_(manifest_key(name)) {
  // Asked from a script, as it will be later. Where an ACL forbids that, the reply is an error with no such field.
  Pipeline ask;
  ask.add({"EVAL", "return redis.call('INFO', 'replication')", "0"});
  server_ = info_field(connection_.exchange(ask, now() + std::chrono::seconds(5)).front().text, "master_replid");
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
  Pipeline pipeline;
  if (begun) {
    pipeline.add(
        {"EVAL", embedded::raise_begun_lua, "1", watermark_key_, begun->era, protocol::fixed_hex(begun->offset)});
  }
  while (!keys.empty()) {
    const std::size_t count = std::min(keys.size(), kKeysInOneUnlink);
    add_unlink(pipeline, keys.first(count));
    keys = keys.subspan(count);
    if (pipeline.commands() < kUnlinksInOneTrip) continue;
    connection_.run(pipeline);
    pipeline.clear();
  }
  if (pipeline.commands() > 0) connection_.run(pipeline);
}

protocol::ScanPage Store::scan(std::uint64_t cursor, std::string_view glob, std::size_t count) {
  const Reply reply = connection_.call({"SCAN", std::to_string(cursor), "MATCH", glob, "COUNT", std::to_string(count)});
  protocol::ScanPage page{.cursor = number_in(element(reply, 0))};
  for (const Reply& key : element(reply, 1).elements) page.keys.push_back(key.text);
  return page;
}

Micros Store::time() {
  const Reply reply = connection_.call({"TIME"});
  return std::chrono::seconds(number_in(element(reply, 0))) + Micros(number_in(element(reply, 1)));
}

}  // namespace freshet::redis
