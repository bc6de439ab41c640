#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "gateway/io/event_loop.h"
#include "redis/resp/request_parser.h"

namespace freshet::gateway {

/// One client's requests, from their arrival to their replies, which it sends in order.
class ReplyQueue {
 public:
  /// An element of an array: a reply, or a request that will give one.
  using Element = std::variant<std::string, redis::Request>;

  explicit ReplyQueue(Transport& transport) : transport_(transport) {}

  void add(redis::Request request);

  /// The first request that has not been started; null if there is none.
  const redis::Request* next();

  /// Starts that request, and returns its number. Whether it is `muted` is ignored for an element of an array.
  std::uint64_t start(redis::Request& request, bool muted);

  /// Adds a request of `bytes` that the caller keeps, and starts it. There must be no next().
  std::uint64_t start_new(std::size_t bytes);

  /// Adds a request that has its reply already. There must be no next().
  void add_answered(std::string_view reply) { slots_.empty() ? transport_.send(reply) : answer(start_new(0), reply); }
  void answer(std::uint64_t number, std::string_view reply);

  /// Answers the only running request with an array. Its requests become the next ones.
  void answer_with(std::uint64_t number, std::vector<Element> elements);

  /// Sends what answers no request, as soon as no reply is half sent.
  void push(std::string_view frame);

  /// Frees all but the running requests. Nothing may be started or answered after that.
  void discard();

  std::size_t size() const { return slots_.size(); }
  std::uint64_t answered() const { return first_; }
  std::size_t running() const { return running_; }
  std::size_t request_bytes() const { return request_bytes_; }
  std::size_t waiting_bytes() const { return waiting_bytes_; }  ///< Of those, the ones that have not been started.
  std::size_t held_reply_bytes() const { return reply_bytes_ + held_pushes_.size(); }
  std::size_t reply_bytes() const { return held_reply_bytes() + transport_.unsent(); }

 private:
  struct Slot {
    redis::Request request;
    std::size_t request_bytes = 0;
    std::string reply;
    bool answered = false;
    bool muted = false;
    bool in_array = false;
  };

  void send_first(std::string_view reply);

  Transport& transport_;
  std::deque<Slot> slots_;
  std::uint64_t first_ = 0;  ///< The number of the first slot.
  std::uint64_t next_ = 0;
  std::size_t running_ = 0;
  std::size_t request_bytes_ = 0;
  std::size_t waiting_bytes_ = 0;
  std::size_t reply_bytes_ = 0;
  std::string held_pushes_;
};

}  // namespace freshet::gateway
