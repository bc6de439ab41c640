#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/position.h"
#include "model/store/store.h"
#include "redis/client/connection.h"
#include "redis/client/layout.h"

namespace freshet::redis {

// What the follower's Store and the readers' FillStore have in common.

/// Where the follower called `name` keeps its Watermark and its Manifest.
std::string watermark_key(std::string_view name);
std::string manifest_key(std::string_view name);

/// The same, on the node of a cluster whose home is `slot`.
std::string watermark_key(std::string_view name, std::uint16_t slot);
std::string manifest_key(std::string_view name, std::uint16_t slot);

/// The same, on a primary that may or may not be of a cluster.
std::string watermark_key(std::string_view name, const Node& node);
std::string manifest_key(std::string_view name, const Node& node);

/// The list of recent changes, which lies beside the watermark that has this key.
std::string changes_key(std::string_view watermark_key);

/// Adds the command for model::Store::record_changes(). If the list is `broken`, it is begun anew.
void add_record_changes(Pipeline& pipeline, std::string_view watermark_key, std::string_view entry, Millis keep,
                        bool broken = false);

/// Adds the command that raises a watermark's `begun`.
void add_raise_begun(Pipeline& pipeline, std::string_view watermark_key, const model::Position& begun);

/// These throw FormatError for a reply of another form.
const Reply& element(const Reply& reply, std::size_t index);
std::uint64_t number_in(const Reply& reply);
Micros time_in(const Reply& reply);

/// The value of `field` in a reply to INFO; empty if it is not there.
std::string info_field(std::string_view info, std::string_view field);

void add_scan(Pipeline& pipeline, std::uint64_t cursor, std::string_view glob, std::size_t count);
model::ScanPage scan_page_in(const Reply& reply);

/// Adds one command that deletes `keys` with their guards. Those that are reserved are left out.
void add_unlink(Pipeline& pipeline, std::span<const std::string> keys);

/// As invalidate_keys(), after the commands of `pipeline`, but it leaves the last trip to the caller.
Pipeline invalidate_all_but_last(Connection& connection, Pipeline pipeline, std::string_view watermark_key,
                                 std::span<const std::string> keys, const std::optional<model::Position>& begun);

/// See model::Store::invalidate().
void invalidate_keys(Connection& connection, std::string_view watermark_key, std::span<const std::string> keys,
                     const std::optional<model::Position>& begun);

}  // namespace freshet::redis
