#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace freshet::model {

/// Something that another process asks of the leading follower. A leader ignores a kind that it does not know.
struct Request {
  /// Drop now what `max_staleness` has put off, for the commits before an offset. The argument is its fixed_hex().
  static constexpr std::string_view kHurry = "hurry";
  /// Purge a rule by the index of keys, and say so in the watermark's IndexReport. See follower::AskedPurges.
  static constexpr std::string_view kPurge = "purge";

  /// Track a Shape, whose encode() is the argument.
  static constexpr std::string_view kTrack = "track";

  /// Keep some shapes, which are in use. The argument is their ids, with spaces between them.
  static constexpr std::string_view kKeep = "keep";

  std::string kind;
  std::string argument;

  bool operator==(const Request&) const = default;
};

/// The requests that wait for the leader. One can be lost: it expires, Redis fails over, or the leader that took it
/// dies. So the sender repeats it until the watermark shows the effect. Calls throw Error. Thread-safe.
class Requests {
 public:
  virtual ~Requests() = default;

  /// Adds `request`, unless the same one is waiting, or too many are.
  virtual void send(const Request& request) = 0;

  /// Removes all that wait in one atomic step, and returns them, oldest first.
  virtual std::vector<Request> take() = 0;
};

}  // namespace freshet::model
