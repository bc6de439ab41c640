#pragma once

#include <deque>
#include <string>

#include "base/error.h"
#include "protocol/clock.h"
#include "protocol/database.h"
#include "protocol/store.h"

namespace freshet::follower {

/// The database crashed or failed over behind a connection that stayed up, or its crash witness was reset.
class EraChanged : public Error {
 public:
  EraChanged() : Error("the database's history has changed") {}
};

/// Takes the barriers that a follower waits for, and makes sure that the log gets to them.
class Barriers {
 public:
  Barriers(protocol::Database& database, protocol::Store& store, const protocol::Clock& clock, std::string era);

  /// If the log has not got to the barrier within `patience`, step() nudges it. Throws EraChanged.
  protocol::Offset take(Duration patience);

  /// Notes the shard's time, and then a barrier.
  void sample(Duration patience);

  /// The time of the latest sample whose barrier `offset` covers; zero if there is none.
  Micros as_of(protocol::Offset offset);

  /// The log has been read up to `read`.
  void step(protocol::Offset read);
  Instant due() const { return nudge_at_; }

 private:
  struct Sample {
    Micros time;
    protocol::Offset barrier = 0;
  };

  protocol::Database& database_;
  protocol::Store& store_;
  const protocol::Clock& clock_;
  std::string era_;
  std::deque<Sample> samples_;
  Micros as_of_{0};
  protocol::Offset awaited_ = 0;
  Instant nudge_at_ = Instant::max();
};

}  // namespace freshet::follower
