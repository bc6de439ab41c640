#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/slots.h"
#include "redis/client/endpoint.h"
#include "redis/resp/resp.h"

namespace freshet::redis {

/// A primary. Outside a cluster it has only a host.
struct Node {
  Host host;
  std::string id;
  model::SlotSet slots;
  std::uint16_t home = 0;  ///< See model::home_slot().

  bool operator==(const Node&) const = default;
};

/// Where the primaries were at some moment.
struct Layout {
  std::vector<Node> nodes;  ///< Never empty. A failover keeps their order.
  std::vector<std::uint16_t>
      owners;  ///< In a cluster, an index for each slot. The first node is asked about unowned ones.

  /// Reads the reply of `asked` to CLUSTER SLOTS, without the nodes that have `failed`. Throws FormatError.
  static Layout of_cluster(const Reply& slots, const Host& asked, const std::set<std::string>& failed);

  std::size_t owner(std::uint16_t slot) const { return owners.empty() ? 0 : owners[slot]; }
  const Node& node_for(std::string_view key) const { return nodes[owners.empty() ? 0 : owners[model::key_slot(key)]]; }
  bool has(const Host& host) const;
  /// False if the owner of the key's slot has failed, or there is none.
  bool serves(std::string_view key) const { return owners.empty() || node_for(key).slots[model::key_slot(key)]; }

  bool operator==(const Layout&) const = default;
};

/// What a node says in CLUSTER NODES. Only it knows which of its slots are moving.
struct Survey {
  std::string id;
  model::SlotSet owned;
  model::SlotSet moving;                         ///< In or out.
  std::map<std::string, model::SlotSet> others;  ///< The other live nodes that have slots, by id.
  std::set<Host> slotless;  ///< The live primaries that have none, and may be importing their first.

  /// By id. A node that was importing from one goes on calling it the owner, even after a failover.
  std::set<std::string> failed;
  std::map<Host, model::SlotSet> orphaned;  ///< The slots of those.

  /// Throws FormatError.
  static Survey parse(std::string_view text);
};

/// The node that `from` calls "HOST:PORT"; nothing for another text.
std::optional<Host> host_in(std::string_view address, const Host& from);

/// Whether `reply` says that the command was not run because its slot is moving or has moved.
bool is_about_slot(const Reply& reply);

}  // namespace freshet::redis
