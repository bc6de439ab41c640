#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "redis/client/endpoint.h"
#include "redis/resp/request_parser.h"

namespace freshet::gateway {

/// The scripts that one client has run by EVAL on a cluster. It may take it that they are loaded everywhere, as they
/// would be on one server, and go on with EVALSHA.
class ClientScripts {
 public:
  /// Sees a request that is about to go to `host`. Returns an EVAL to send in its place, if it needs one.
  std::optional<redis::Request> see(const redis::Request& request, const redis::Host& host);

 private:
  /// Past this it remembers no more, and a client gets NOSCRIPT, as it must expect to at any time.
  static constexpr std::size_t kMostBytes = std::size_t{1} << 20U;

  struct Script {
    std::string body;
    std::set<redis::Host> loaded;
  };

  std::map<std::string, Script> by_sha_;  ///< In upper case.
  std::size_t bytes_ = 0;
};

}  // namespace freshet::gateway
