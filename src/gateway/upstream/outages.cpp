#include "gateway/upstream/outages.h"

#include <algorithm>
#include <utility>

namespace freshet::gateway {
namespace {

constexpr Duration kTickEvery = Millis(100);
// Silence is counted in ticks, between which the loop reads its sockets. So a pause of this process is not Redis's.
constexpr int kSilentTicks = 4;

}  // namespace

bool Outages::is_down(const redis::Host& host) const {
  const auto found = suspects_.find(host);
  return found != suspects_.end() && found->second.is_down;
}

bool Outages::is_down_for(std::string_view key) const {
  if (suspects_.empty() && !primaries_.is_cluster()) return false;
  const std::shared_ptr<const redis::Layout> layout = primaries_.layout();
  return !layout->serves(key) || is_down(layout->node_for(key).host);
}

bool Outages::is_all_down() const {
  const std::shared_ptr<const redis::Layout> layout = primaries_.layout();
  return std::ranges::all_of(layout->nodes, [this](const redis::Node& node) { return is_down(node.host); });
}

redis::Host Outages::live_host(bool in_turn) {
  const std::shared_ptr<const redis::Layout> layout = primaries_.layout();
  const std::size_t first = in_turn ? turn_++ : 0;
  for (std::size_t tried = 0; tried < layout->nodes.size(); ++tried) {
    const redis::Host& host = layout->nodes[(first + tried) % layout->nodes.size()].host;
    if (!is_down(host)) return host;
  }
  return layout->nodes.front().host;
}

void Outages::note_down(const redis::Host& host) {
  suspects_[host].is_down = true;
  tick_soon();
}

Outages::Watch Outages::watch(const redis::Host& host, std::function<void()> rescue) {
  Watch watcher = std::make_shared<Watcher>(Watcher{host, std::move(rescue)});
  // Nearly all have ended by the time that the next begins.
  while (!young_.empty() && young_.back().expired()) young_.pop_back();
  young_.push_back(watcher);
  tick_soon();
  return watcher;
}

void Outages::tick_soon() {
  if (!std::exchange(is_ticking_, true)) loop_.after(kTickEvery, [this] { tick(); });
}

void Outages::tick() {
  is_ticking_ = false;
  for (const std::weak_ptr<Watcher>& each : old_) {
    if (const Watch watcher = each.lock()) suspects_.try_emplace(watcher->host);
  }
  const std::shared_ptr<const redis::Layout> layout = primaries_.layout();
  std::erase_if(suspects_, [&layout](const auto& entry) { return !layout->has(entry.first); });
  for (auto& [host, suspect] : suspects_) ask(host, suspect);

  std::ranges::move(std::exchange(young_, {}), std::back_inserter(old_));
  for (const std::weak_ptr<Watcher>& each : std::exchange(old_, {})) {
    const Watch watcher = each.lock();
    if (!watcher) continue;
    is_down(watcher->host) || !layout->has(watcher->host) ? watcher->rescue() : old_.push_back(each);
  }
  if (!old_.empty() || !suspects_.empty()) tick_soon();
}

void Outages::ask(const redis::Host& host, Suspect& suspect) {
  UpstreamConnection& link = *links_.to(host);
  const bool is_silent = std::exchange(suspect.bytes_received, link.bytes_received()) == link.bytes_received();
  if (std::exchange(suspect.is_asked, true)) {
    suspect.silent_ticks = is_silent ? suspect.silent_ticks + 1 : 0;
    if (suspect.silent_ticks >= kSilentTicks && !std::exchange(suspect.is_down, true)) primaries_.doubt();
    return;
  }
  link.send(redis::Pipeline().add({"PING"}).bytes(), [this, host](std::string_view reply) {
    const auto found = suspects_.find(host);
    if (found == suspects_.end()) return;
    if (is_outage(reply)) {
      found->second = {.is_down = true};
    } else {
      suspects_.erase(found);
    }
  });
}

}  // namespace freshet::gateway
