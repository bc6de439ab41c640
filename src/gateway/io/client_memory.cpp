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

bool ClientMemory::refuse_above(std::size_t bytes) {
  std::vector<std::pair<std::size_t, Client*>> larger;
  for (Client* client : clients_) {
    if (client->freeable() > bytes) larger.emplace_back(client->freeable(), client);
  }
  std::ranges::sort(larger, std::greater());
  auto next = larger.begin();
  for (; next != larger.end() && budget_.is_exceeded(); ++next) {
    if (clients_.contains(next->second)) next->second->refuse();
  }
  budget_.note_largest(next == larger.end() ? bytes : next->first);
  return !budget_.is_exceeded();
}

std::string ClientMemory::refusal() const {
  return fmt::format("-OOM the gateway is at its max_memory of {}, and this client needs the most\r\n",
                     format_bytes(budget_.limit()));
}

}  // namespace freshet::gateway
