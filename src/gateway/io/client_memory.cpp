#include "gateway/io/client_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "base/text.h"

namespace freshet::gateway {

std::size_t ClientMemory::fair_share() const {
  constexpr std::size_t kLeast = std::size_t{16} << 10U;
  return std::clamp(budget_.limit() / most_clients_, kLeast, 4 * kLeast);
}

void ClientMemory::add(Client* client) {
  clients_.insert(client);
  const std::lock_guard lock(ledger_.mutex_);
  ledger_.keepers_.emplace(client, this);
}

void ClientMemory::remove(Client* client) {
  clients_.erase(client);
  const std::lock_guard lock(ledger_.mutex_);
  ledger_.keepers_.erase(client);
}

std::vector<ClientMemory::Holder> ClientMemory::holders_above(std::size_t bytes) {
  // A client is not told when its replies leave, so what it shows can be too much.
  for (Client* client : clients_) client->show(client->freeable());
  std::vector<Holder> holders;
  std::unique_lock lock(ledger_.mutex_);
  for (const auto& [client, keeper] : ledger_.keepers_) {
    if (const std::size_t shown = client->shown_; shown > bytes) holders.push_back({shown, client, keeper});
  }
  lock.unlock();
  std::ranges::sort(holders, std::greater(), &Holder::bytes);
  return holders;
}

bool ClientMemory::refuse_above(std::size_t bytes) {
  const std::vector<Holder> larger = holders_above(bytes);
  std::size_t left_to_others = 0;
  const auto lacks_room = [&] { return budget_.used() > budget_.limit() + left_to_others; };
  auto next = larger.begin();
  for (; next != larger.end() && lacks_room(); ++next) {
    if (next->keeper != this) {
      left_to_others += next->bytes;
      next->keeper->review_soon();
    } else if (clients_.contains(next->client)) {
      next->client->refuse();
    }
  }
  budget_.note_largest(next == larger.end() ? bytes : next->bytes);
  return !lacks_room();
}

void ClientMemory::review_soon() {
  if (is_review_due_.exchange(true)) return;
  loop_.post([this] {
    is_review_due_ = false;
    review();
  });
}

std::string ClientMemory::refusal() const {
  return fmt::format("-OOM the gateway is at its max_memory of {}, and this client needs the most\r\n",
                     format_bytes(budget_.limit()));
}

}  // namespace freshet::gateway
