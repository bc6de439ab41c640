#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "gateway/cache_aside/access.h"
#include "gateway/cache_aside/change_lists.h"
#include "gateway/reads/reads.h"

namespace freshet::gateway {

/// Guards the cache-aside keys of one command or transaction, which Redis itself runs. See redis/store/misses.h. The
/// steps are begin(), the erasures, the command, and the endings. Only for the loop's thread.
class KeyGuard : public std::enable_shared_from_this<KeyGuard> {
 public:
  struct Context {
    const Services& services;
    Upstreams& upstreams;
    Workers& lookers;
    Reads& reads;
    ChangeLists& changes;
  };

  /// `error` is a reply, or empty. It may be called before the call that takes it returns.
  using Then = std::function<void(std::string_view error)>;

  /// The caller's user must be known to have the right to these accesses.
  KeyGuard(const Context& context, std::shared_ptr<Caller> caller, std::vector<Access> accesses);

  /// Judges the values that are read, opens their misses, and decides which writes may be kept.
  void begin(Then then);

  /// Whether the key's value is too old, so that the client must be given a miss.
  bool hides(const std::string& key) const;

  /// Whether the write of `key` is not kept, as far as is known yet.
  bool refuses(const std::string& key) const;
  std::vector<std::string> refused_keys() const;

  /// Whether some key's slot is moving, so that no script can be run on it.
  bool has_moving_key() const;
  bool adds() const;

  /// The command is not going to be run, since it has a condition and is to lose.
  void withhold();

  /// Commands for the caller to run itself, in one step with the client's.
  std::vector<redis::Request> erasures() const;
  std::vector<redis::Request> endings() const;

  /// Takes the replies to endings(). Returns false, having done nothing, unless all have run.
  bool take_endings(std::span<const std::string_view> replies);

  /// These run them on the gateway's own links instead.
  void erase(Then then);
  void end(Then then);

 private:
  struct Key {
    Access access;
    redis::WriteEnd end;
    bool hidden = false;
    bool moving = false;
    bool changed = true;
    bool was_forestalled = false;  ///< Another write, which may be old, has been taken for the answer to its miss.
    bool lost = false;
    bool counts = true;  ///< As a write that is not kept, if it is lost.

    bool has_ending() const { return access.effect && access.effect != Access::Effect::erase; }
  };

  void claim(Then then);
  void take_claim(Key& key, const redis::Reply& reply, const ChangeLists::Shard& shard);
  void check_with_database(Then then);
  model::WriteSource ask_database(const Key& key, Instant deadline) const;
  void finish(Key& key, bool kept);
  void run(const std::vector<redis::Request>& commands, UpstreamConnection::OnReplies on_replies) const;
  void unlink(const std::vector<std::string>& keys, Then then) const;

  const Context& context_;
  std::shared_ptr<Caller> caller_;
  std::vector<Key> keys_;
  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace freshet::gateway
