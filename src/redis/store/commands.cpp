#include "redis/store/commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/guard.h"
#include "model/recent_changes.h"
#include "model/record.h"
#include "redis/scripts/raise_begun.lua.h"
#include "redis/scripts/record_changes.lua.h"

namespace freshet::redis {
namespace {

// Each command is short enough not to stall other clients, and each round trip is far inside its deadline.
constexpr std::size_t kKeysInOneUnlink = 256;
constexpr std::size_t kUnlinksInOneTrip = 64;

}  // namespace

std::string watermark_key(std::string_view name) {
  return fmt::format("{}{}:watermark", model::kOwnPrefix, name);
}

std::string manifest_key(std::string_view name) {
  return fmt::format("{}{}:rules", model::kOwnPrefix, name);
}

std::string watermark_key(std::string_view name, std::uint16_t slot) {
  return fmt::format("{}{}:{{{}}}:watermark", model::kOwnPrefix, name, model::slot_tag(slot));
}

std::string manifest_key(std::string_view name, std::uint16_t slot) {
  return fmt::format("{}{}:{{{}}}:rules", model::kOwnPrefix, name, model::slot_tag(slot));
}

std::string watermark_key(std::string_view name, const Node& node) {
  return node.id.empty() ? watermark_key(name) : watermark_key(name, node.home);
}

std::string manifest_key(std::string_view name, const Node& node) {
  return node.id.empty() ? manifest_key(name) : manifest_key(name, node.home);
}

std::string changes_key(std::string_view watermark_key) {
  return fmt::format("{}:changes", watermark_key.substr(0, watermark_key.rfind(':')));
}

void add_record_changes(Pipeline& pipeline, std::string_view watermark_key, std::string_view entry, Millis keep,
                        bool broken) {
  pipeline.add({"EVAL", embedded::record_changes_lua, "1", changes_key(watermark_key), entry,
                std::to_string(keep.count()), model::ChangeEntry{.everything = true}.encode(), broken ? "1" : "0"});
}

void add_raise_begun(Pipeline& pipeline, std::string_view watermark_key, const model::Position& begun) {
  pipeline.add({"EVAL", embedded::raise_begun_lua, "1", watermark_key, begun.era, model::fixed_hex(begun.offset)});
}

std::string info_field(std::string_view info, std::string_view field) {
  for (const std::string_view line : split(info, '\n')) {
    if (line.starts_with(field) && line.substr(field.size()).starts_with(':')) {
      return std::string(trim(line.substr(field.size() + 1)));
    }
  }
  return {};
}

const Reply& element(const Reply& reply, std::size_t index) {
  if (index >= reply.elements.size()) throw FormatError("Redis sent a reply of an unexpected form");
  return reply.elements[index];
}

std::uint64_t number_in(const Reply& reply) {
  const auto number = parse_integer<std::uint64_t>(reply.text);
  if (!number) throw FormatError(fmt::format("Redis sent {} in place of a number", quoted(reply.text)));
  return *number;
}

Micros time_in(const Reply& reply) {
  return std::chrono::seconds(number_in(element(reply, 0))) + Micros(number_in(element(reply, 1)));
}

void add_scan(Pipeline& pipeline, std::uint64_t cursor, std::string_view glob, std::size_t count) {
  pipeline.add({"SCAN", std::to_string(cursor), "MATCH", glob, "COUNT", std::to_string(count)});
}

model::ScanPage scan_page_in(const Reply& reply) {
  model::ScanPage page{.cursor = number_in(element(reply, 0))};
  for (const Reply& key : element(reply, 1).elements) page.keys.push_back(key.text);
  return page;
}

void add_unlink(Pipeline& pipeline, std::span<const std::string> keys) {
  const auto reserved = static_cast<std::size_t>(std::ranges::count_if(keys, model::is_reserved));
  if (reserved == keys.size()) return;
  const auto unguarded = static_cast<std::size_t>(std::ranges::count_if(keys, model::is_stamp));
  pipeline.begin(1 + 2 * (keys.size() - reserved) - unguarded);
  pipeline.argument("UNLINK");
  for (const std::string& key : keys) {
    if (model::is_reserved(key)) continue;
    if (!model::is_stamp(key)) pipeline.argument(model::guard_key(key));
    pipeline.argument(key);
  }
}

Pipeline invalidate_all_but_last(Connection& connection, Pipeline pipeline, std::string_view watermark_key,
                                 std::span<const std::string> keys, const std::optional<model::Position>& begun) {
  if (begun) add_raise_begun(pipeline, watermark_key, *begun);
  while (!keys.empty()) {
    const std::size_t count = std::min(keys.size(), kKeysInOneUnlink);
    add_unlink(pipeline, keys.first(count));
    keys = keys.subspan(count);
    if (pipeline.commands() < kUnlinksInOneTrip) continue;
    connection.run(pipeline);
    pipeline.clear();
  }
  return pipeline;
}

void invalidate_keys(Connection& connection, std::string_view watermark_key, std::span<const std::string> keys,
                     const std::optional<model::Position>& begun) {
  const Pipeline last = invalidate_all_but_last(connection, {}, watermark_key, keys, begun);
  if (last.commands() > 0) connection.run(last);
}

}  // namespace freshet::redis
