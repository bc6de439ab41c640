#include "redis/client/topology.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "redis/client/connection.h"
#include "redis/store/commands.h"

namespace freshet::redis {
namespace {

constexpr Duration kAskWithin = Millis(1000);
constexpr Duration kRestBetweenRounds = Millis(50);

// A deposed primary that the sentinels cannot reach goes on taking commands, and only they can say so. A cluster's
// nodes redirect, or stop.
constexpr Duration kAskSentinelsEvery = Millis(500);
constexpr Duration kAskClusterEvery = Millis(5000);

constexpr Duration kAvoidHomeFor = Millis(5000);
constexpr Duration kSearchEvery = Millis(500);

void require_answer(const Reply& reply, const Host& host, std::string_view role) {
  if (reply.type != Reply::Type::error) return;
  throw ConnectionError(fmt::format("Redis at {} does not answer as {}: {}. Check its URL, and the user's ACL.",
                                    host.text(), role, quoted(reply.text)));
}

}  // namespace

std::string Topology::address() const {
  std::vector<std::string> hosts;
  hosts.reserve(seeds_.hosts.size());
  for (const Host& host : seeds_.hosts) hosts.push_back(host.text());
  return join(hosts, ",") + (is_cluster() ? "" : "/" + one_line(seeds_.service));
}

std::shared_ptr<const Layout> Topology::layout(Instant deadline) {
  std::unique_lock lock(mutex_);
  const std::uint64_t ended = rounds_ended_;
  return layout_ ? layout_ : await(lock, deadline, [&] { return layout_ || rounds_ended_ > ended; });
}

std::shared_ptr<const Layout> Topology::fresh_layout(Instant deadline) {
  std::unique_lock lock(mutex_);
  const std::uint64_t begun = rounds_begun_;
  return await(lock, deadline, [&] { return rounds_ended_ > begun; });
}

std::shared_ptr<const Layout> Topology::await(std::unique_lock<std::mutex>& lock, Instant deadline,
                                              const std::function<bool()>& condition) {
  ask_soon();
  changed_.wait_until(lock, deadline, condition);
  if (layout_) return layout_;
  throw ConnectionError(describe_failure());
}

std::shared_ptr<const Layout> Topology::known_layout() {
  const std::lock_guard lock(mutex_);
  if (!layout_) ask_soon();
  return layout_;
}

std::string Topology::failure() {
  const std::lock_guard lock(mutex_);
  return describe_failure();
}

void Topology::ask_soon() {
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { keep_asking(stop); });
  doubted_ = true;
  changed_.notify_all();
}

std::string Topology::describe_failure() const {
  return failure_.empty() ? fmt::format("Redis at {} is not answering.", address()) : failure_;
}

bool Topology::has_answered() {
  const std::lock_guard lock(mutex_);
  return layout_ != nullptr;
}

void Topology::doubt() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(doubted_, true)) changed_.notify_all();
}

void Topology::note_watermark(const std::string& node, std::uint16_t home, std::string_view watermark,
                              bool redirected) {
  if (watermark.find(node) != std::string_view::npos) return;
  const std::lock_guard lock(mutex_);
  // Only the node itself knows that a slot is moving, and the follower then keeps the watermark in the next home.
  if (redirected && avoided_.try_emplace({node, home}, now() + kAvoidHomeFor).second) publish(*layout_);

  // The node may have gained a slot that is a better home. Or there is no follower, which can last.
  if (now() < next_search_) return;
  next_search_ = now() + kSearchEvery;
  doubted_ = true;
  changed_.notify_all();
}

void Topology::keep_asking(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    doubted_ = false;
    ++rounds_begun_;
    lock.unlock();
    try {
      Layout found = is_cluster() ? ask_cluster(stop) : ask_sentinels(stop);
      lock.lock();
      publish(std::move(found));
    } catch (const Error& error) {
      lock.lock();
      failure_ = error.what();
    }
    ++rounds_ended_;
    changed_.notify_all();
    changed_.wait_for(lock, stop, kRestBetweenRounds, [] { return false; });
    changed_.wait_for(lock, stop, is_cluster() ? kAskClusterEvery : kAskSentinelsEvery, [this] { return doubted_; });
  }
}

void Topology::publish(Layout layout) {
  std::erase_if(avoided_, [time = now()](const auto& entry) { return entry.second < time; });
  for (Node& node : layout.nodes) {
    model::SlotSet homes = node.slots;
    for (const auto& [home, until] : avoided_) {
      if (home.first == node.id) homes.reset(home.second);
    }
    node.home = model::home_slot(homes).value_or(node.home);
  }
  if (!layout_ || *layout_ != layout) {
    layout_ = std::make_shared<const Layout>(std::move(layout));
    ++version_;
  }
  changed_.notify_all();
}

// Nodes take turns, so that one that is cut off from the others is not believed for long.
Layout Topology::ask_cluster(const std::stop_token& stop) {
  std::vector<Host> hosts = seeds_.hosts;
  if (const std::lock_guard lock(mutex_); layout_) {
    for (const Node& node : layout_->nodes) {
      if (std::ranges::find(seeds_.hosts, node.host) == seeds_.hosts.end()) hosts.push_back(node.host);
    }
  }
  std::string first_failure;
  for (std::size_t tried = 0; tried < hosts.size() && !stop.stop_requested(); ++tried) {
    try {
      return ask_node(hosts[next_host_++ % hosts.size()]);
    } catch (const Error& error) {
      if (first_failure.empty()) first_failure = error.what();
    }
  }
  throw ConnectionError(first_failure);
}

Layout Topology::ask_node(const Host& host) const {
  const std::vector<Reply> replies =
      Connection(login_.at(host), kAskWithin)
          .exchange(Pipeline().add({"CLUSTER", "SLOTS"}).add({"CLUSTER", "NODES"}), now() + kAskWithin);
  for (const Reply& reply : replies) require_answer(reply, host, "a cluster");
  if (replies[0].elements.empty()) {
    throw ConnectionError(fmt::format("Redis at {} knows of no slots. Create the cluster first.", host.text()));
  }
  return Layout::of_cluster(replies[0], host, Survey::parse(replies[1].text).failed);
}

// All are asked, since one that is cut off together with the old primary goes on naming that.
Layout Topology::ask_sentinels(const std::stop_token& stop) {
  std::optional<std::pair<Layout, std::uint64_t>> latest;
  std::string first_failure;
  for (const Host& host : seeds_.hosts) {
    if (stop.stop_requested()) break;
    try {
      auto answer = ask_sentinel(host);
      if (!latest || answer.second > latest->second) latest = std::move(answer);
      const std::lock_guard lock(mutex_);
      if (!layout_) publish(latest->first);
    } catch (const Error& error) {
      if (first_failure.empty()) first_failure = error.what();
    }
  }
  if (!latest) throw ConnectionError(first_failure);
  return latest->first;
}

std::pair<Layout, std::uint64_t> Topology::ask_sentinel(const Host& host) const {
  const Endpoint endpoint{host.name, host.port, seeds_.user, seeds_.password, 0, login_.tls};
  Pipeline questions;
  questions.add({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", seeds_.service}).add({"SENTINEL", "MASTER", seeds_.service});
  const std::vector<Reply> replies =
      Connection(endpoint, kAskWithin, Connection::Peer::sentinel).exchange(questions, now() + kAskWithin);
  require_answer(replies[0], host, "a sentinel");
  if (replies[0].elements.empty()) {
    throw ConnectionError(fmt::format("Sentinel at {} watches no primary called {}. Check the name in its URL.",
                                      host.text(), quoted(seeds_.service)));
  }
  require_answer(replies[1], host, "a sentinel");
  const std::vector<Reply>& fields = replies[1].elements;
  const auto epoch = static_cast<std::size_t>(std::ranges::find(fields, "config-epoch", &Reply::text) - fields.begin());
  const Host primary{element(replies[0], 0).text, static_cast<std::uint16_t>(number_in(element(replies[0], 1)))};
  return {{.nodes = {{.host = primary}}}, number_in(element(replies[1], epoch + 1))};
}

std::shared_ptr<const Layout> known_layout(const Endpoint& endpoint) {
  if (endpoint.topology) return endpoint.topology->known_layout();
  return std::make_shared<const Layout>(Layout{.nodes = {{.host = {endpoint.host, endpoint.port}}}});
}

}  // namespace freshet::redis
