#pragma once

#include <string_view>
#include <utility>

#include "redis/client/topology.h"

namespace freshet::redis {

/// Where one command is to be sent in a cluster, as the redirects that it has met say. It does no I/O.
class Destination {
 public:
  enum class Next {
    deliver,    ///< The error is the command's own.
    resend,     ///< At once, to host().
    try_later,  ///< Its keys are on two nodes, while their slot moves.
    unsettled,  ///< Two nodes can point at each other until gossip has settled who owns a slot.
  };

  /// The error that stands in for the redirects of an unsettled slot.
  static constexpr std::string_view kUnsettled = "TRYAGAIN the nodes disagree about who has a slot";

  explicit Destination(Host host) : host_(std::move(host)) {}

  const Host& host() const { return host_; }

  /// Whether ASKING must go before the command.
  bool needs_asking() const { return needs_asking_; }

  /// Takes the error that host() has answered with, without its "-". If a slot has moved, it has `topology`, which
  /// must have answered once, ask again.
  Next follow(std::string_view error, Topology& topology);

  /// What to send to host() for `command`, which is in wire form. The last reply is the command's.
  Pipeline wrap(std::string_view command) const;

 private:
  Host host_;
  bool needs_asking_ = false;
  int hops_ = 0;
};

/// A node's MOVED or ASK.
struct Redirect {
  Host host;
  std::uint16_t slot = 0;
  bool is_ask = false;

  /// Nothing if `error`, which `from` has sent, is another.
  static std::optional<Redirect> parse(std::string_view error, const Host& from);
};

}  // namespace freshet::redis
