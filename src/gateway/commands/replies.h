#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "base/text.h"
#include "model/store/fill_store.h"
#include "redis/resp/framer.h"
#include "redis/resp/resp.h"

namespace freshet::gateway {

// Replies in wire form.

inline constexpr std::string_view kOk = "+OK\r\n";
inline constexpr std::string_view kQueued = "+QUEUED\r\n";
inline constexpr std::string_view kWrongType = "-WRONGTYPE Operation against a key holding the wrong kind of value\r\n";

inline bool is_error(std::string_view reply) {
  return reply.starts_with('-');
}

/// `text` begins with a code such as ERR.
inline std::string error_reply(std::string_view text) {
  return "-" + one_line(text) + "\r\n";
}

inline std::string error_reply(const std::exception& error) {
  return error_reply(std::string("ERR ") + error.what());
}

inline std::string integer_reply(std::int64_t number) {
  return ":" + std::to_string(number) + "\r\n";
}

/// Between the tries of a client that nothing wakes, while another has the lease.
inline constexpr Millis kPauseOfWaiters{10};

inline std::string wait_reply() {
  return "*2\r\n$4\r\nwait\r\n" + integer_reply(kPauseOfWaiters.count());
}

inline void append_value(std::string& reply, const model::Value& value, bool resp3) {
  if (value) {
    redis::append_bulk(reply, *value);
  } else {
    reply += resp3 ? "_\r\n" : "$-1\r\n";
  }
}

inline std::string value_reply(const model::Value& value, bool resp3) {
  std::string reply;
  append_value(reply, value, resp3);
  return reply;
}

}  // namespace freshet::gateway
