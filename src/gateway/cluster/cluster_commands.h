#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/commands/commands.h"

namespace freshet::gateway {

// What it takes for a client's command to work on a cluster as on one server.

/// `names` are commands, or commands and subcommands such as "SCRIPT LOAD".
bool is_one_of(const redis::Request& request, std::initializer_list<std::string_view> names);

enum class FanOut {
  one_key,  ///< The only kind that keeps its order in a pipeline, whatever is redirected.
  one_node,
  each_key,  ///< MGET and the like, with keys of several slots.
  every_node,
  scan,
};

FanOut fan_out_of(const Command& command, const redis::Request& request);

/// Whether it can be sent as one command for each key, at the price of atomicity.
bool can_split(const Command& command, const redis::Request& request);
std::vector<redis::Request> split_by_key(const Command& command, const redis::Request& request);

/// The reply to `request`, from those to its parts or from those of all nodes. The first error is the reply.
std::string merge_replies(const redis::Request& request, const std::vector<std::string>& replies);

/// A reply if the request cannot work through the gateway; otherwise empty.
std::string cluster_refusal(const redis::Request& request);

/// The reply to HELLO or INFO without what would make a client look for the other nodes. Others stay as they are.
std::string as_one_server(const redis::Request& request, std::string_view reply);

/// A SCAN's cursor says which node it has got to, and where it is there.
struct ScanCursor {
  static constexpr std::uint64_t kMostNodes = 1024;

  std::uint64_t node = 0;
  std::uint64_t at = 0;

  static ScanCursor of(std::uint64_t number) { return {number % kMostNodes, number / kMostNodes}; }

  /// The reply of this cursor's node, with the cursor to go on from.
  std::string carried_on(std::string_view reply, std::size_t nodes) const;
};

}  // namespace freshet::gateway
