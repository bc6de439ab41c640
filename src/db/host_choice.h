#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "base/host_list.h"

namespace freshet::db {

/// The part of a connection that knows which of the URL's hosts it has, and whether that is still the primary. With one
/// host, or where a replica will do, its checks always pass.
class HostChoice {
 public:
  /// Its place among the URL's hosts.
  std::size_t host() const { return host_; }

  /// `options`, but for this connection's host and no other.
  template <class ConnectOptions>
  ConnectOptions same_host(ConnectOptions options) const {
    options.host = host_;
    return options;
  }

  /// Whether it must reach the primary, and another host could become that.
  bool can_fail_over() const { return primaries_.has_value(); }

  /// Throws ConnectionError if the server has been made read-only, as a demoted primary is.
  void require_writable() {
    if (primaries_ && is_read_only()) fail("it has been made read-only");
  }

  /// For each use of a connection that has lain idle. It also throws if others have given its host up.
  void require_primary() {
    if (!primaries_ || std::exchange(just_opened_, false)) return;
    if (!primaries_->trusts(host_)) fail("it may no longer be the primary");
    require_writable();
  }

 protected:
  ~HostChoice() = default;

  void chose(const HostList& hosts, std::size_t host, bool replica) {
    host_ = host;
    if (!replica) primaries_ = hosts;
  }

  /// The host has not answered in time.
  void doubt_host() const {
    if (primaries_) primaries_->doubt(host_);
  }

 private:
  virtual bool is_read_only() = 0;

  /// Throws ConnectionError, with the server's name and `cause`.
  virtual void fail(std::string_view cause) const = 0;

  std::size_t host_ = 0;
  std::optional<HostList> primaries_;
  bool just_opened_ = true;
};

}  // namespace freshet::db
