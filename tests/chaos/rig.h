#pragma once

#include <freshet/freshet.h>
#include <freshet/sql.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "chaos/database.h"
#include "chaos/proxy.h"
#include "support/base_deployment.h"
#include "support/gateway/http_client.h"
#include "support/servers/redis_cluster.h"
#include "support/servers/redis_sentinel.h"

namespace freshet::chaos {

enum class RedisForm { single, sentinel, cluster };

/// One machine's ways to the servers.
struct Links {
  Proxy redis;                    ///< Only to a single Redis: the other forms hand out addresses of their own.
  std::array<Proxy, 2> database;  ///< The hosts of the source URL. One leads to the primary.
};

/// A machine with a `freshet run`, which serves a gateway and leads or stands by.
struct Node {
  Links links;
  net::ReservedPort gateway;
  std::optional<support::Background> process;
};

/// A database, a Redis, two nodes and an application with the library. The keys are account:ROW, which gateways read
/// and write through; own:ROW, which their clients load; the group page:ROW:PAGE, which they and the library load;
/// entry:ID, which is written behind; and those of Shelves.
class Rig {
 public:
  /// No fault ends this node's process, so that it can show a leak. Its gateway has a near cache.
  static constexpr std::size_t kVeteran = 0;
  static constexpr std::size_t kMortal = 1;

  /// Returns once kVeteran leads and has caught up.
  Rig(Brand brand, RedisForm form);
  ~Rig();

  Database database;
  std::optional<sandbox::RedisServer> redis;
  std::optional<sandbox::RedisSentinel> sentinel;
  std::optional<sandbox::RedisCluster> cluster;
  Links application;
  support::HttpPort veteran_http;
  std::array<Node, 2> nodes;
  std::optional<sql::Database> library_sql;
  std::optional<Cache> library;
  std::optional<Cache> near_library;  ///< With a near cache.
  std::size_t primary_host = 0;       ///< In Links::database.
  std::atomic<Version> last_version = 0;

  Options library_options() const;
  std::array<Links*, 3> all_links() { return {&application, &nodes[0].links, &nodes[1].links}; }
  void open_links();

  /// Returns once its gateway listens.
  void start(std::size_t node);

  /// Gives the node the usual rules and `more`, and returns the log's line for that.
  std::string reload(std::size_t node, const std::string& more);
  /// By its log.
  bool leads(std::size_t node) const;

  /// Waits until there is exactly one.
  std::size_t leader() const;
  void hand_lead_to(std::size_t node);

  /// How many purges the running processes have logged, and how many terms as the leader.
  std::size_t purges() const { return count_in_logs("purging"); }
  std::size_t terms() const { return count_in_logs("as the leader of term"); }

  /// How often they have logged that they sweep for want of tracking.
  std::size_t tracking_losses() const { return count_in_logs("sweeping in place of the index"); }

  /// Runs a command, and returns what it printed. Throws Error unless it succeeds.
  std::string freshet(const support::Keys& arguments) const {
    return support::succeed_in(directory_.path(), arguments);
  }

  redis::Connection connect_to_gateway(std::size_t node) const;
  std::vector<sandbox::RedisServer*> redis_primaries();

 private:
  std::size_t count_in_logs(std::string_view text) const;
  std::string redis_url(const Links& links) const;
  std::string source_url(const Links& links) const;
  void configure(const std::string& file, const Links& links, std::uint16_t gateway,
                 const std::string& more = {}) const;

  os::TempDirectory directory_;
};

/// The keys account:ROW, own:ROW and page:ROW:PAGE that a server has, replica or not, read without any of Freshet's
/// routing.
std::map<std::string, Version> cached_on(const sandbox::RedisServer& server);

/// The same for `keys`.
std::map<std::string, Version> cached_on(const sandbox::RedisServer& server, const std::vector<std::string>& keys);

/// Those that are older than their row in `rows`.
std::vector<std::string> older_than(const Versions& rows, const std::map<std::string, Version>& cached);

inline constexpr unsigned kPages = 3;
std::string page_key(int row, unsigned page);

int row_of(const std::string& key);

}  // namespace freshet::chaos
