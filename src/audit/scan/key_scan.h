#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "redis/client/connection.h"
#include "redis/client/layout.h"
#include "redis/store/scan_gauge.h"

namespace freshet::audit {

/// One pass over the keys of every primary. It writes nothing. Calls throw Error.
///
/// A key that exists all the while is given, unless its slot moves meanwhile.
class KeyScan {
 public:
  /// How many keys a page has Redis look at.
  static constexpr std::size_t kPageKeys = 1000;

  /// It gives at least the keys that begin with `prefix`.
  KeyScan(redis::Endpoint endpoint, std::string_view prefix);

  bool done() const { return node_ == nodes_.size(); }

  /// The next page, which may be empty. Among them are the keys whose guard says "no such row".
  std::vector<std::string> next();

  /// From 0 to 1.
  double progress() const;

 private:
  void replace_guards(std::vector<std::string>& keys);

  redis::Endpoint endpoint_;
  std::string glob_;
  std::vector<redis::Node> nodes_;
  std::size_t node_ = 0;
  std::optional<redis::Connection> connection_;
  std::optional<redis::ScanGauge> gauge_;  ///< Only in a cluster.
  std::uint64_t cursor_ = 0;
  std::unordered_set<std::string> last_page_;
};

}  // namespace freshet::audit
