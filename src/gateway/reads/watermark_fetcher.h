#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "gateway/upstream/primaries.h"
#include "gateway/upstream/upstream_connection.h"
#include "model/level.h"

namespace freshet::gateway {

/// Reads the watermark and the shard's clock once for each batch of commands that a link sends, ahead of its reads.
class WatermarkFetcher {
 public:
  using SharedEvidence = std::shared_ptr<const model::Evidence>;

  /// `on_new_rules` is called when the leader's rules, or what they mean, have changed.
  WatermarkFetcher(
      const Primaries& primaries, std::string_view name, std::function<void()> on_new_rules = [] {})
      : primaries_(primaries), name_(name), on_new_rules_(std::move(on_new_rules)) {}

  /// By the time that the reply to the next command of `link` comes, the result has been filled in: before that
  /// command, on the same server, and after this call. `link` is to `node`. With `tolerance`, it may have been
  /// read that long before this call.
  SharedEvidence ask(const std::shared_ptr<UpstreamConnection>& link, const redis::Node& node, Duration tolerance = {});

 private:
  struct Asked {
    std::weak_ptr<UpstreamConnection> link;
    std::uint64_t batch = 0;
    Instant time;
    std::shared_ptr<model::Evidence> evidence;
  };

  model::Evidence take(const std::string& node, std::uint16_t home, std::span<redis::Reply> replies);

  const Primaries& primaries_;
  std::string name_;
  std::function<void()> on_new_rules_;
  std::string manifest_;
  std::shared_ptr<const model::Definitions> definitions_;
  bool lacks_manifest_ = true;
  model::WatermarkParser watermarks_{[this] { return manifest_; }};
  std::map<redis::Host, Asked> asked_;
};

}  // namespace freshet::gateway
