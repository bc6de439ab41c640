#include "redis/store/fills.h"

#include "model/guard.h"
#include "redis/scripts/fill.lua.h"
#include "redis/scripts/lease.lua.h"
#include "redis/scripts/release.lua.h"

namespace freshet::redis {
namespace {

void add_key_and_guard(Pipeline& pipeline, std::string_view key) {
  pipeline.argument(key);
  pipeline.argument(model::guard_key(key));
}

}  // namespace

void add_lease(Pipeline& pipeline, model::FillStore::Keys keys, std::string_view lease, Millis window,
               std::optional<Micros> outdated, ValueType type, std::string_view watermark_key) {
  pipeline.begin_script(embedded::lease_lua, 2 * keys.size() + (watermark_key.empty() ? 0 : 1), 4);
  for (const std::string_view key : keys) add_key_and_guard(pipeline, key);
  if (!watermark_key.empty()) pipeline.argument(watermark_key);
  pipeline.argument(lease);
  pipeline.argument(std::to_string(window.count()));
  pipeline.argument(type == ValueType::hash ? "hash" : "string");
  pipeline.argument(outdated ? std::to_string(outdated->count()) : "");
}

model::Claim claim_in(const Reply& code) {
  using model::Claim;
  return code.integer == 1 ? Claim::taken : code.integer == 0 ? Claim::busy : Claim::unusable;
}

void add_fill(Pipeline& pipeline, std::span<const model::Fill> fills, std::string_view lease, ValueType type) {
  pipeline.begin_script(embedded::fill_lua, 2 * fills.size(), 1 + 5 * fills.size());
  for (const model::Fill& fill : fills) add_key_and_guard(pipeline, fill.key);
  pipeline.argument(lease);
  for (const auto& [key, value, ttl, origin, origin_ttl] : fills) {
    pipeline.argument(!*value ? "guard" : type == ValueType::hash ? "hash" : "string");
    pipeline.argument(*value ? std::string_view(**value) : model::kNoRow);
    pipeline.argument(std::to_string(ttl.count()));
    pipeline.argument(origin.kind == model::Origin::Kind::unknown ? "" : origin.guard(lease));
    pipeline.argument(std::to_string(origin_ttl.count()));
  }
}

void add_release(Pipeline& pipeline, model::FillStore::Keys keys, std::string_view lease) {
  pipeline.begin_script(embedded::release_lua, keys.size(), 1);
  for (const std::string_view key : keys) pipeline.argument(model::guard_key(key));
  pipeline.argument(lease);
}

}  // namespace freshet::redis
