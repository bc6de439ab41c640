#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/memory_budget.h"
#include "gateway/io/event_loop.h"

namespace freshet::gateway {

/// Keeps the gateway to its memory budget, by refusing the clients that hold the most. One that is another loop's is
/// left to that loop, which is told at once. Only for the loop's thread.
class ClientMemory {
 public:
  class Client {
   public:
    virtual ~Client() = default;
    /// What refuse() would free. A request that is running has been let in, and does not count.
    virtual std::size_t freeable() const = 0;
    /// Closes the client, which must then call remove().
    virtual void refuse() = 0;

   protected:
    /// Tells the other loops of freeable(). Call it whenever that may have grown.
    void show(std::size_t bytes) { shown_.store(bytes, std::memory_order_relaxed); }

   private:
    friend class ClientMemory;

    std::atomic<std::size_t> shown_ = 0;
  };

  /// The clients of all loops.
  class Ledger {
    friend class ClientMemory;

    std::mutex mutex_;
    std::unordered_map<Client*, ClientMemory*> keepers_;
  };

  ClientMemory(EventLoop& loop, Ledger& ledger, MemoryBudget& budget, std::size_t most_clients)
      : loop_(loop), ledger_(ledger), budget_(budget), most_clients_(most_clients) {}

  MemoryBudget& budget() const { return budget_; }
  void add(Client* client);
  void remove(Client* client);

  /// For a holder that has just grown to `bytes`: if that is over the budget, it refuses the clients that are larger.
  /// Returns false if the holder must let go itself.
  bool make_room(std::size_t bytes) { return !budget_.is_exceeded() || bytes <= fair_share() || refuse_above(bytes); }

  /// Call it every second, for what other threads have taken.
  void review() { refuse_above(fair_share()); }

  /// The reply to a client that is refused.
  std::string refusal() const;

 private:
  struct Holder {
    std::size_t bytes = 0;
    Client* client = nullptr;  ///< Only its keeper may follow this.
    ClientMemory* keeper = nullptr;
  };

  /// So much is never refused.
  std::size_t fair_share() const;
  /// The largest first.
  std::vector<Holder> holders_above(std::size_t bytes);
  bool refuse_above(std::size_t bytes);
  /// Thread-safe.
  void review_soon();

  EventLoop& loop_;
  Ledger& ledger_;
  MemoryBudget& budget_;
  std::size_t most_clients_;
  std::unordered_set<Client*> clients_;
  std::atomic<bool> is_review_due_ = false;
};

}  // namespace freshet::gateway
