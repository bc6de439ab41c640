#pragma once

#include <deque>
#include <map>
#include <string>

#include "base/clock.h"
#include "follower/schema_watch.h"
#include "model/store/requests.h"

namespace freshet::follower {

/// Decides which shapes a leader follows: it takes on those that gateways ask for, a few at a time, and lets go of
/// those that nobody uses.
class ShapeRegistry {
 public:
  static constexpr Duration kForgetAfter = std::chrono::hours(1);

  /// When there is no room, a new shape takes the place of one that has been unused for so long.
  static constexpr Duration kYieldAfter = std::chrono::minutes(1);

  ShapeRegistry(SchemaWatch& watch, const Clock& clock) : watch_(watch), clock_(clock), began_(clock.now()) {}

  /// It ignores the kinds that are not about shapes.
  void take(const model::Request& request);

  std::size_t waiting() const { return waiting_.size(); }
  Instant due() const { return waiting_.empty() ? next_expiry_ : Instant(); }

  /// Does what is due. Returns the purges of the rules, whose schema is reviewed on the way.
  Purges step();

 private:
  struct Idle {
    Instant since;
    std::string id;

    auto operator<=>(const Idle&) const = default;
  };

  void ask(model::Shape shape);
  std::deque<Idle> idle_shapes() const;
  Purges follow(const std::set<std::string>& leaving, std::vector<model::Shape> coming);

  SchemaWatch& watch_;
  const Clock& clock_;
  Instant began_;
  Instant next_expiry_ = began_ + kYieldAfter;
  std::map<std::string, model::Shape> waiting_;  ///< By id, as are the next.
  std::map<std::string, Instant, std::less<>> used_;
  std::size_t suspects_ = 0;  ///< So many of those that wait are tried alone, since one of them has failed.
};

}  // namespace freshet::follower
