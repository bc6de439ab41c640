#include "gateway/session/reply_queue.h"

#include <algorithm>
#include <utility>

#include "redis/resp/resp.h"

namespace freshet::gateway {

void ReplyQueue::add(redis::Request request) {
  const std::size_t bytes = redis::size_of(request);
  request_bytes_ += bytes;
  waiting_bytes_ += bytes;
  slots_.push_back({std::move(request), bytes});
}

const redis::Request* ReplyQueue::next() {
  next_ = std::max(next_, first_);
  while (next_ - first_ < slots_.size() && slots_[next_ - first_].answered) ++next_;
  return next_ - first_ < slots_.size() ? &slots_[next_ - first_].request : nullptr;
}

std::uint64_t ReplyQueue::start(redis::Request& request, bool muted) {
  Slot& slot = slots_[next_ - first_];
  request = std::move(slot.request);
  waiting_bytes_ -= slot.request_bytes;
  if (!slot.in_array) slot.muted = muted;
  ++running_;
  return next_++;
}

std::uint64_t ReplyQueue::start_new(std::size_t bytes) {
  request_bytes_ += bytes;
  slots_.emplace_back().request_bytes = bytes;
  ++running_;
  return next_++;
}

void ReplyQueue::answer(std::uint64_t number, std::string_view reply) {
  --running_;
  if (number != first_) {
    Slot& slot = slots_[number - first_];
    slot.reply = reply;
    slot.answered = true;
    reply_bytes_ += reply.size();
    return;
  }
  send_first(reply);
  while (!slots_.empty() && slots_.front().answered) {
    reply_bytes_ -= slots_.front().reply.size();
    send_first(slots_.front().reply);
  }
  if (!held_pushes_.empty()) push(std::exchange(held_pushes_, {}));
}

void ReplyQueue::send_first(std::string_view reply) {
  if (!slots_.front().muted) transport_.send(reply);
  request_bytes_ -= slots_.front().request_bytes;
  slots_.pop_front();
  ++first_;
}

void ReplyQueue::answer_with(std::uint64_t number, std::vector<Element> elements) {
  std::vector<Slot> parts;
  for (Element& element : elements) {
    Slot& part = parts.emplace_back(Slot{.muted = slots_.front().muted, .in_array = true});
    if (auto* request = std::get_if<redis::Request>(&element)) {
      part.request = std::move(*request);
    } else {
      part.reply = std::move(std::get<std::string>(element));
      part.answered = true;
      reply_bytes_ += part.reply.size();
    }
  }
  // Inserting nothing has libstdc++ 12 move elements onto themselves, which empties them.
  if (!parts.empty())
    slots_.insert(slots_.begin() + 1, std::make_move_iterator(parts.begin()), std::make_move_iterator(parts.end()));
  std::string header;
  redis::append_header(header, '*', elements.size());
  answer(number, header);
}

void ReplyQueue::discard() {
  for (Slot& slot : slots_) {
    redis::Request().swap(slot.request);
    std::string().swap(slot.reply);
  }
  std::string().swap(held_pushes_);
  request_bytes_ -= std::exchange(waiting_bytes_, 0);
  reply_bytes_ = 0;
}

void ReplyQueue::push(std::string_view frame) {
  if (!slots_.empty() && slots_.front().in_array) {
    held_pushes_ += frame;
  } else {
    transport_.send(frame);
  }
}

}  // namespace freshet::gateway
