#pragma once

#include <span>
#include <string_view>

#include "model/store/fill_store.h"
#include "redis/resp/resp.h"
#include "redis/store/look.h"

namespace freshet::redis {

// The scripts behind model::FillStore, one command each.

/// The reply has a code for each key, and then the watermark if its key is given.
void add_lease(Pipeline& pipeline, model::FillStore::Keys keys, std::string_view lease, Millis window,
               std::optional<Micros> outdated, ValueType type, std::string_view watermark_key = {});
model::Claim claim_in(const Reply& code);

/// The reply is how many were stored.
void add_fill(Pipeline& pipeline, std::span<const model::Fill> fills, std::string_view lease, ValueType type);

void add_release(Pipeline& pipeline, model::FillStore::Keys keys, std::string_view lease);

}  // namespace freshet::redis
