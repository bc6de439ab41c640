#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "redis/client/connection.h"

namespace freshet::cli {

struct PeekedValue {
  enum class Kind {
    unknown,  ///< It has gone, or this user may not read it.
    packed,   ///< By pickle, Marshal, PHP's serialize or Java.
    number,
    json_object,
    other_text,
    hash,
    collection,  ///< A list, a set, a stream or the like.
  };

  Kind kind = Kind::unknown;
  std::string start;                ///< Of a string.
  std::vector<std::string> fields;  ///< Of an object, or of a small hash.
};

/// Looks at the beginnings of values. It writes nothing, and where it can, leaves what eviction goes by as it is.
class ValuePeeker {
 public:
  explicit ValuePeeker(redis::Endpoint endpoint);

  /// Throws ConnectionError.
  PeekedValue peek(std::string_view key);

 private:
  redis::Connection& server_of(std::string_view key);

  redis::Endpoint endpoint_;
  std::map<redis::Host, redis::Connection> servers_;
};

}  // namespace freshet::cli
