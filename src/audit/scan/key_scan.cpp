#include "audit/scan/key_scan.h"

#include <utility>

#include <fmt/core.h>
#include <algorithm>

#include "model/guard.h"
#include "model/key_pattern.h"
#include "redis/client/topology.h"
#include "redis/store/commands.h"

namespace freshet::audit {

namespace {

/// A scan is never redirected, so it would pass off one shard as the whole.
void refuse_a_shard(redis::Connection& connection) {
  const std::vector<redis::Reply> hello =
      connection.exchange(redis::Pipeline().add({"HELLO"}), now() + connection.timeout()).front().elements;
  if (std::ranges::find(hello, "cluster", &redis::Reply::text) == hello.end()) return;
  throw ConfigError(fmt::format("Redis at {} is a node of a cluster. Begin its URL with redis+cluster://.",
                                connection.endpoint().address()));
}

}  // namespace

KeyScan::KeyScan(redis::Endpoint endpoint, std::string_view prefix)
    : endpoint_(std::move(endpoint)),
      // A guard ends in its key, so one pass finds both.
      glob_("*" +
            model::PatternSet(std::set{model::KeyPattern{std::string(prefix), std::string(model::kAnything)}}).glob()),
      nodes_{redis::Node{.host = {endpoint_.host, endpoint_.port}}} {
  endpoint_.no_touch = true;
  if (endpoint_.topology) nodes_ = endpoint_.topology->fresh_layout(now() + std::chrono::seconds(5))->nodes;
}

std::vector<std::string> KeyScan::next() {
  if (!connection_) {
    connection_.emplace(endpoint_.at(nodes_[node_].host));
    if (!endpoint_.is_cluster()) refuse_a_shard(*connection_);
    if (endpoint_.is_cluster()) gauge_.emplace(*connection_);
  }
  redis::Pipeline pipeline;
  add_scan(pipeline, cursor_, glob_, kPageKeys);
  model::ScanPage page = scan_page_in(connection_->run(pipeline).front());
  // When Redis shrinks its table, SCAN gives again the keys that it gave last.
  std::erase_if(page.keys, [this](const std::string& key) { return last_page_.contains(key); });
  last_page_ = {page.keys.begin(), page.keys.end()};
  replace_guards(page.keys);
  cursor_ = page.cursor;
  if (cursor_ == 0) {
    ++node_;
    connection_.reset();
  }
  return std::move(page.keys);
}

void KeyScan::replace_guards(std::vector<std::string>& keys) {
  redis::Pipeline pipeline;
  std::vector<std::string> guarded;
  for (const std::string& key : keys) {
    const std::optional<std::string_view> inner = model::guarded_key(key);
    if (!inner) continue;
    pipeline.add({"GET", key}).add({"EXISTS", *inner});
    guarded.emplace_back(*inner);
  }
  std::erase_if(keys, model::is_own_key);
  if (guarded.empty()) return;
  const std::vector<redis::Reply> replies = connection_->exchange(pipeline, now() + connection_->timeout());
  for (std::size_t index = 0; index < guarded.size(); ++index) {
    if (replies[2 * index].text == model::kNoRow && replies[2 * index + 1].integer == 0)
      keys.push_back(std::move(guarded[index]));
  }
}

double KeyScan::progress() const {
  if (done()) return 1;
  const double within = gauge_ ? gauge_->fraction(cursor_, nodes_[node_].slots) : model::scanned_fraction(cursor_);
  return (static_cast<double>(node_) + within) / static_cast<double>(nodes_.size());
}

}  // namespace freshet::audit
