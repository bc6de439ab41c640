#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>

#include "base/memory_budget.h"

namespace freshet::gateway {

/// Keeps the gateway to its memory budget, by refusing the clients that hold the most. Only for the loop's thread.
class ClientMemory {
 public:
  class Client {
   public:
    virtual ~Client() = default;
    /// What refuse() would free. A request that is running has been let in, and does not count.
    virtual std::size_t freeable() const = 0;
    /// Closes the client, which must then call remove().
    virtual void refuse() = 0;
  };

  ClientMemory(MemoryBudget& budget, std::size_t most_clients) : budget_(budget), most_clients_(most_clients) {}

  MemoryBudget& budget() const { return budget_; }
  void add(Client* client) { clients_.insert(client); }
  void remove(Client* client) { clients_.erase(client); }

  /// For a holder that has just grown to `bytes`: if that is over the budget, it refuses the clients that are larger.
  /// Returns false if the holder must let go itself.
  bool make_room(std::size_t bytes) { return !budget_.is_exceeded() || bytes <= fair_share() || refuse_above(bytes); }

  /// Call it every second, for what other threads have taken.
  void review() { refuse_above(fair_share()); }

  /// The reply to a client that is refused.
  std::string refusal() const;

 private:
  /// So much is never refused.
  std::size_t fair_share() const;
  bool refuse_above(std::size_t bytes);

  MemoryBudget& budget_;
  std::size_t most_clients_;
  std::unordered_set<Client*> clients_;
};

}  // namespace freshet::gateway
