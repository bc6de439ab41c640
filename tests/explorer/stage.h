#pragma once

#include <boost/container_hash/hash.hpp>
#include <boost/context/fiber.hpp>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::explorer {

/// Picks one of `count` ways to go on.
using Choose = std::function<std::size_t(std::size_t count)>;

/// A 64-bit digest of whatever is added, in order.
class Fingerprint {
 public:
  void add(std::uint64_t number) { boost::hash_combine(value_, number); }
  void add(std::string_view bytes) { add(std::hash<std::string_view>()(bytes)); }
  std::uint64_t value() const { return value_; }

 private:
  std::size_t value_ = 0;
};

/// Runs blocking code as actors, one step at a time and all on one thread. A step lasts from one pause() to the next.
class Stage {
 public:
  enum class Role {
    worker,
    fault  ///< Things can be at rest although it has yet to happen.
  };
  using Ready = std::function<bool()>;

  /// If `steps` is not null, each record() adds a line to it.
  Stage(Choose choose, std::vector<std::string>* steps) : choose_(std::move(choose)), steps_(steps) {}
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  /// Runs `script` up to its first pause.
  void add(std::string name, Role role, std::function<void()> script);
  /// The actors that can take a step.
  std::vector<std::size_t> ready() const;
  Role role(std::size_t actor) const { return actors_[actor].role; }
  void step(std::size_t actor);
  /// Scripts are deterministic, so an actor's state is the sum of what it has recorded.
  void describe(Fingerprint& fingerprint) const;

  // For scripts:

  /// Lets others run, until this actor is picked again, which it can only be while `ready` holds.
  void pause(Ready ready = nullptr);
  /// As pause(), in place of the next one: what the script does until then is a part of that step.
  void pause_early(Ready ready = nullptr);
  /// The script has come to no pause() since pause_early(), and the next one is to be a pause again.
  void end_early_pause() { current_->paused_early = false; }
  std::size_t choose(std::size_t count) { return closing_ ? 0 : choose_(count); }
  /// Says what the actor did. Between them, `line` and `unprinted` must hold all that it has learnt by it.
  void record(std::string_view line, std::string_view unprinted = {});
  /// What the production code gets for a random number. It depends only on the actor, and on how many that has had.
  static std::uint64_t draw();

  /// From now on, this actor draws one number again and again.
  void rig_draws() { current_->draws_alike = true; }

  /// The actor has started again, and remembers nothing.
  void forget() { current_->history = {}; }

 private:
  struct Actor {
    std::string name;
    Role role = Role::worker;
    boost::context::fiber fiber;  ///< Empty once the script has ended.
    Ready ready;
    Fingerprint history;
    bool paused_early = false;
    std::uint64_t draws = 0;
    bool draws_alike = false;
  };

  Choose choose_;
  std::vector<std::string>* steps_;
  std::deque<Actor> actors_;
  static inline Actor* current_ = nullptr;
  boost::context::fiber director_;
  bool closing_ = false;
};

}  // namespace freshet::explorer
