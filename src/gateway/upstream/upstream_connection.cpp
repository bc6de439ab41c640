#include "gateway/upstream/upstream_connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "gateway/commands/replies.h"

namespace freshet::gateway {

std::shared_ptr<UpstreamConnection> UpstreamConnection::open(EventLoop& loop, const redis::Endpoint& endpoint,
                                                             const Login& login, std::size_t most_bytes) {
  auto link = std::make_shared<UpstreamConnection>(loop, endpoint, most_bytes);
  link->transport_->start(link);
  link->greet(login);
  return link;
}

UpstreamConnection::UpstreamConnection(EventLoop& loop, const redis::Endpoint& endpoint, std::size_t most_bytes)
    : loop_(loop),
      address_(endpoint.address()),
      transport_(loop.connect(endpoint.host, endpoint.port, endpoint.tls.get())),
      framer_(most_bytes) {}

UpstreamConnection::~UpstreamConnection() {
  transport_->close();
}

void UpstreamConnection::greet(const Login& login) {
  const redis::Pipeline greeting = login.greeting();
  if (greeting.commands() == 0) return;
  if (!held_) held_.emplace();
  transport_->send(greeting.bytes());
  waiting_.push_front({.on_replies = [this, login](std::span<redis::Reply> replies) { greeted(login, replies); },
                       .count = greeting.commands()});
}

void UpstreamConnection::greeted(Login login, std::span<const redis::Reply> replies) {
  const auto error = std::ranges::find(replies, redis::Reply::Type::error, &redis::Reply::type);
  if (error == replies.end()) {
    transport_->send(std::exchange(held_, std::nullopt).value());
    if (finishing_) transport_->send_end();
  } else if (login.try_spare(error->text)) {
    greet(login);
  } else if (!lost()) {
    refused_ = true;
    give_up("it refused the login: " + error->text.substr(0, error->text.find(", with args")));
  }
}

void UpstreamConnection::finish() {
  if (!std::exchange(finishing_, true) && !held_) transport_->send_end();
}

void UpstreamConnection::send(std::string_view command, OnFrame on_reply) {
  queue(command, {.on_frame = std::move(on_reply)});
}

void UpstreamConnection::ask(const redis::Pipeline& commands, OnReplies on_replies) {
  queue(commands.bytes(), {.on_replies = std::move(on_replies), .count = commands.commands()});
}

void UpstreamConnection::queue(std::string_view commands, Waiting waiting) {
  if (lost()) return loop_.post([self = shared_from_this(), waiting = std::move(waiting)] { self->refuse(waiting); });
  if (waiting_.empty()) heard_ = true;
  waiting_.push_back(std::move(waiting));
  if (held_) {
    *held_ += commands;
  } else {
    transport_->send(commands);
  }
}

void UpstreamConnection::on_data(std::string_view bytes) {
  heard_ = true;
  try {
    while (!bytes.empty() && !lost()) take_reply(bytes);
    framer_.release();
  } catch (const FormatError& error) {
    give_up(fmt::format("it broke the protocol: {}", error.what()));
  }
}

void UpstreamConnection::take_reply(std::string_view& bytes) {
  if (!waiting_.empty() && waiting_.front().on_replies) {
    std::optional<redis::Reply> reply = parser_.parse(bytes);
    if (reply) replies_.push_back(std::move(*reply));
    if (replies_.size() < waiting_.front().count) return;
    const Waiting answered = std::move(waiting_.front());
    waiting_.pop_front();
    answered.on_replies(replies_);
    replies_.clear();
    return;
  }
  const std::optional<std::string_view> frame = framer_.next(bytes);
  if (!frame || (on_push && on_push(*frame))) return;
  if (waiting_.empty()) throw FormatError(fmt::format("it sent {} unasked", quoted(*frame)));
  const Waiting answered = std::move(waiting_.front());
  waiting_.pop_front();
  answered.on_frame(*frame);
}

void UpstreamConnection::watch(Duration patience) {
  if (std::exchange(heard_, false) || waiting_.empty()) last_heard_ = now();
  if (now() > last_heard_ + patience) give_up("it has gone silent");
}

void UpstreamConnection::keep_alive(std::function<void()> then) {
  if (!idle() || now() < last_ping_ + Millis(500)) return;
  last_ping_ = now();
  send(redis::Pipeline().add({"PING"}).bytes(), [then = std::move(then)](std::string_view) {
    if (then) then();
  });
}

void UpstreamConnection::give_up(std::string_view why) {
  if (lost()) return;
  failure_ = fmt::format("ERR the gateway lost Redis at {}: {}", address_, why);
  transport_->close();
  loop_.post([self = shared_from_this()] {
    for (const Waiting& waiting : std::exchange(self->waiting_, {})) self->refuse(waiting);
    if (self->on_lost) self->on_lost();
  });
}

void UpstreamConnection::refuse(const Waiting& waiting) const {
  if (waiting.on_frame) return waiting.on_frame(error_reply(failure_));
  std::vector<redis::Reply> errors(waiting.count, {.type = redis::Reply::Type::error, .text = failure_});
  waiting.on_replies(errors);
}

std::string first_error(std::span<const redis::Reply> replies) {
  for (const redis::Reply& reply : replies) {
    if (reply.type == redis::Reply::Type::error) return error_reply(reply.text);
  }
  return {};
}

}  // namespace freshet::gateway
