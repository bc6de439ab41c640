#pragma once

#include <optional>
#include <span>

#include "model/watermark.h"

namespace freshet::model {

/// The watermark that is true of a whole cluster, in the slots that it lists: replaying the log from it is enough for
/// each shard. The shards' `as_of` must have been put on one clock. Those of `shards` that are of another era or
/// manifest than the latest leader's are emptied, and their slots left out. Nothing if none is left.
std::optional<Watermark> merge_watermarks(std::span<std::optional<Watermark>> shards);

/// Whether `mark` is of a single server, or speaks for all of a cluster.
bool speaks_for_every_slot(const Watermark& mark);

}  // namespace freshet::model
