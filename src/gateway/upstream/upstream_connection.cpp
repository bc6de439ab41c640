#include "gateway/upstream/upstream_connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "gateway/commands/replies.h"

namespace freshet::gateway {

namespace {

constexpr std::string_view kLost = "ERR the gateway lost Redis";
constexpr std::string_view kLoginRefused = "it refused the login: ";

}  // namespace

std::shared_ptr<UpstreamConnection> UpstreamConnection::open(const Context& context, const redis::Endpoint& endpoint,
                                                             const Login& login) {
  auto link = std::make_shared<UpstreamConnection>(
      context, endpoint.address(), context.loop.connect(endpoint.host, endpoint.port, endpoint.tls.get()));
  link->transport_->start(link);
  link->greet(login);
  return link;
}

std::shared_ptr<UpstreamConnection> UpstreamConnection::unopened(const Context& context, std::string address,
                                                                 std::string_view why) {
  auto link = std::make_shared<UpstreamConnection>(context, std::move(address), context.loop.connect({}, 0, nullptr));
  link->give_up(why);
  return link;
}

UpstreamConnection::UpstreamConnection(const Context& context, std::string address,
                                       std::shared_ptr<Transport> transport)
    : context_(context),
      address_(std::move(address)),
      transport_(std::move(transport)),
      framer_(context.most_bytes),
      charge_(&context.memory.budget()) {}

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
    if (on_ready) on_ready();
  } else if (login.try_spare(error->text) || login.try_selector(error->text, context_.own_login)) {
    greet(login);
  } else if (error->text.starts_with("BUSY ")) {
    end(error->text);
  } else if (!lost()) {
    refused_ = true;
    give_up(std::string(kLoginRefused) + error->text.substr(0, error->text.find(", with args")));
  }
}

void UpstreamConnection::finish() {
  if (!std::exchange(finishing_, true) && !held_) transport_->send_end();
}

void UpstreamConnection::send(std::string_view command, OnFrame on_reply) {
  queue(command, {.on_frame = std::move(on_reply)});
}

void UpstreamConnection::send(const redis::Request& command, OnFrame on_reply) {
  constexpr std::size_t kLongestToGather = std::size_t{16} << 10U;
  queue({}, {.on_frame = std::move(on_reply)});
  std::string gathered;
  redis::append_header(gathered, '*', command.size());
  for (const std::string& word : command) {
    redis::append_header(gathered, '$', word.size());
    if (gathered.size() + word.size() > kLongestToGather) {
      write(std::exchange(gathered, {}));
      write(word);
    } else {
      gathered += word;
    }
    gathered += "\r\n";
  }
  write(gathered);
}

void UpstreamConnection::send_blocking(std::string_view command, OnFrame on_reply,
                                       const std::function<void()>& received) {
  // Redis has yet to take this connection. It will read both commands at once, and HELLO needs no permission.
  const bool is_new = bytes_received_ == 0 || held_;
  if (is_new) send(redis::Pipeline().add({"HELLO"}).bytes(), [received](std::string_view) { received(); });
  send(command, std::move(on_reply));
  flush();
  if (!is_new) received();
}

void UpstreamConnection::ask(const redis::Pipeline& commands, OnReplies on_replies) {
  queue(commands.bytes(), {.on_replies = std::move(on_replies), .count = commands.commands()});
}

void UpstreamConnection::queue(std::string_view commands, Waiting waiting) {
  if (lost())
    return context_.loop.post([self = shared_from_this(), waiting = std::move(waiting)] { self->refuse(waiting); });
  if (waiting_.empty()) heard_ = true;
  waiting_.push_back(std::move(waiting));
  write(commands);
}

void UpstreamConnection::write(std::string_view bytes) {
  if (held_ && !lost()) {
    *held_ += bytes;
  } else {
    transport_->send(bytes);
  }
}

void UpstreamConnection::on_data(std::string_view bytes) {
  heard_ = true;
  bytes_received_ += bytes.size();
  try {
    while (!bytes.empty() && !lost()) take_reply(bytes);
    framer_.release();
    keep_to_memory();
  } catch (const FormatError& error) {
    give_up(fmt::format("it broke the protocol: {}", error.what()));
  }
}

void UpstreamConnection::keep_to_memory() {
  if (lost() || !charge_.set(framer_.held()) || context_.memory.make_room(framer_.held())) return;
  framer_.drop(context_.memory.refusal());
  charge_.set(0);
}

void UpstreamConnection::take_reply(std::string_view& bytes) {
  // The gateway's own questions, such as COMMAND, must get through whatever a client may be sent.
  constexpr std::size_t kLongestAnswer = std::size_t{64} << 20U;
  const bool parses = !waiting_.empty() && waiting_.front().on_replies;
  framer_.set_limit(std::max(context_.most_bytes, parses ? kLongestAnswer : 0));
  std::optional<std::string_view> frame = framer_.next(bytes);
  // Whoever keeps it is charged from here on.
  if (frame) charge_.set(0);
  if (frame && parses) {
    std::optional<redis::Reply> reply = parser_.parse(*frame);
    if (!reply) throw FormatError("a reply ends too soon");
    replies_.push_back(std::move(*reply));
    framer_.release();
    if (replies_.size() < waiting_.front().count) return;
    const Waiting answered = std::move(waiting_.front());
    waiting_.pop_front();
    answered.on_replies(replies_);
    replies_.clear();
    return;
  }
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
  end(fmt::format("{} at {}: {}", kLost, address_, why));
}

void UpstreamConnection::end(std::string failure) {
  if (lost()) return;
  failure_ = std::move(failure);
  transport_->close();
  charge_.set(0);
  context_.loop.post([self = shared_from_this()] {
    for (const Waiting& waiting : std::exchange(self->waiting_, {})) self->refuse(waiting);
    if (self->on_lost) self->on_lost();
  });
}

void UpstreamConnection::refuse(const Waiting& waiting) const {
  if (waiting.on_frame) return waiting.on_frame(error_reply(failure_));
  std::vector<redis::Reply> errors(waiting.count, {.type = redis::Reply::Type::error, .text = failure_});
  waiting.on_replies(errors);
}

bool is_link_loss(std::string_view error) {
  return error.substr(error.starts_with('-') ? 1 : 0).starts_with(kLost);
}

bool is_outage(std::string_view error) {
  if (is_link_loss(error)) return error.find(kLoginRefused) == std::string_view::npos;
  error.remove_prefix(error.starts_with('-') ? 1 : 0);
  const std::string_view code = error.substr(0, error.find(' '));
  return code == "LOADING" || code == "BUSY" || code == "MASTERDOWN" || code == "CLUSTERDOWN";
}

std::string first_error(std::span<const redis::Reply> replies) {
  for (const redis::Reply& reply : replies) {
    if (reply.type == redis::Reply::Type::error) return error_reply(reply.text);
  }
  return {};
}

}  // namespace freshet::gateway
